/* Stream captures: where each began, the streams that it forked into, and the first call that broke it. */
#pragma once

#include "shim/record/call.h"
#include "shim/record/record.h"

#include <cuda.h>

extern unsigned captures_open;

static inline bool captures_may_be_open(void) {
    return __builtin_expect(RELAXED_LOAD(captures_open) != 0, 0);
}

typedef struct {
    bool is_open;
    bool is_broken;
    CUgraph graph;
    CUgraphNode newest; /* NULL unless the stream ends in one node */
} Capture;

/* As the driver has it. */
Capture capture_of(CUstream stream);

void captures_note_beginning(CUstream stream, CUstreamCaptureMode mode);

/* Also if that call failed, as it mostly ends the capture even then. */
void captures_note_end(CUstream stream, int result);

/* The stream has waited for an event, or recorded one. */
void captures_note_wait(CUstream stream);
void captures_note_mark(CUstream stream);

/* A context has gone, and its streams with it. NULL is the thread's. */
void captures_forget(CUcontext context);

/* This call has failed. If it has broken a capture, it is noted as that capture's cause. */
void captures_note_failure(const Call *call);

CallMark call_mark(const Call *call);

/* A copy of the capture that this thread's failure most likely concerns; its serial is 0 if there is none. One that is
 * known to be broken comes first. One that has ended counts only if it was broken and `may_have_ended`. */
CaptureSlot capture_concerned(bool may_have_ended);
