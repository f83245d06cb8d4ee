/* The record of another process. It is copied and never mapped: a mapping would give its holes memory, and would fault
 * if the file shrank. An open one can still be read after the process has ended. */
#pragma once

#include "core/facts/record.h"

typedef struct {
    uint64_t since;        /* as at the last look */
    uint64_t launches;     /* when it was first seen in the launch that it is in */
    uint64_t launching_at; /* 0 if it is in none */
    bool is_steady;        /* two looks agree on the start of its wait, so that was not read while it was written */
} ThreadSighting;

/* Times are by the clock of the record's process. */
typedef struct {
    int descriptor;
    const char *trouble; /* NULL, or the rest of a sentence that starts with "its record"; then nothing else is set */
    int64_t clock_ahead;
    uint64_t now; /* of the last look */
    uint64_t progress;
    bool has_moved; /* since the look before */
    bool needs_no_last_word;
    size_t thread_count;
    ThreadSlot threads[RECORD_THREADS];
    ThreadSighting sightings[RECORD_THREADS];
} RecordFile;

/* It takes a first look. The arena owns it, and closes it. */
RecordFile *record_file_open(Arena *arena, int pid, int descriptor, int64_t clock_ahead);

/* Reads only the threads, which takes microseconds. */
void record_file_look(RecordFile *file);

/* As of the last look. WAIT_NONE if it is in none. */
WaitKind record_file_wait(const RecordFile *file, size_t thread, uint64_t *length);

/* NULL, and sets the trouble, if it is not sound. */
const ProcessRecord *record_file_copy(Arena *arena, RecordFile *file);
