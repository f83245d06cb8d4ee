/* The call that each thread is blocked in, and since when. */
#pragma once

#include "shim/record/record.h"

/* Before a call that may block. False if it is not noted, as inside another such call; then it gets no waits_end. */
bool waits_begin(WaitKind kind);
void waits_end(void);

/* The thread's present wait turns out to be for the driver's compiler. */
void waits_note_compiling(void);

/* The thread has asked whether some work is done. `kind` is what it waits for if it is told no. */
void waits_note_answer(WaitKind kind, bool is_done);

static inline void waits_note_launching(bool is_launching) {
    ThreadSlot *slot = this_thread.slot;
    if (__builtin_expect(slot != NULL, 1)) {
        RELAXED_STORE(slot->is_launching, is_launching);
    }
}
