/* A dump of the driver's, with the names and source lines that it leads to. */
#pragma once

#include "core/facts/user_line.h"
#include "core/formats/dump.h"

typedef struct {
    bool was_asked_for; /* CUDAWHY_CRASH=exact */
    bool was_expected;  /* the driver had agreed to write one */
    bool is_read_later; /* by `cudawhy inspect`, which has no record of the process */
    const Dump *dump;   /* NULL if there is none; it may be damaged */
    const char *kept_at;
    const char *kernel;  /* demangled */
    UserLine source;     /* of the instruction at fault */
    UserLine called_at;  /* in the kernel itself, if that instruction was inlined */
    UserLine stopped_at; /* after a trap */
} DumpFacts;

/* Sets the lines from the dump's own code. Source that has changed since `made` is not quoted. */
void dump_add_lines(Arena *arena, DumpFacts *exact, time_t made);
