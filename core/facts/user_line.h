/* A place in the user's program, as a finding shows it. The arena owns the strings. */
#pragma once

#include "core/base/text.h"
#include "core/facts/root.h"

#include <time.h>

/* Any field may be NULL. A zeroed one is unknown. */
typedef struct {
    const char *file; /* of source; relative if it is in the current folder */
    uint32_t line;
    const char *statement;
    const char *function; /* without its types */
    const char *object;   /* the name of the program or library, for native code */
} UserLine;

/* Reads the statement too, unless the file has changed since `made`, when its code was compiled. `root` is as in
 * core/facts/root.h. */
UserLine user_line_in_source(Arena *arena, const Root *root, const char *file, uint32_t line, time_t made);

static inline bool user_line_known(UserLine line) {
    return line.file || line.object;
}

/* "src/train.py:41, loss = f(x)" or "main (app)". NULL if it is unknown. */
const char *user_line_text(Arena *arena, UserLine line);

/* The same after "at" or "in". The brief form is "at train.py:41". */
const char *user_line_phrase(Arena *arena, UserLine line);
const char *user_line_brief(Arena *arena, UserLine line);

/* `lead`, a space and the brief form; empty if the line is unknown. */
const char *user_line_after(Arena *arena, const char *lead, UserLine line);
