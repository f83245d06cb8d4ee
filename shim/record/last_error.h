/* The failure that a shared runtime keeps as this thread's last error, and whether the program has gone on since. */
#pragma once

#include "shim/record/call.h"

typedef struct {
    const Function *function; /* NULL if there is none */
    EntryId site;
    EntryId reason; /* the headline of its finding, or 0 */
    int result;
    bool was_ignored; /* a later call has succeeded */
} LastError;

/* The program's own call has returned, with a failure or while this_thread.follows_failure. */
void last_error_follow(const Call *call);

void last_error_note_reason(const Call *call, const Finding *finding);

/* Its function is NULL unless this call has read an error that the program ignored at the time. */
LastError last_error_left_for(const Call *call);
