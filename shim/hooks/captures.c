/* The end of a stream capture, which counts even when the call fails. */
#include "shim/record/captures.h"

#include "shim/hooks/call.h"
#include "shim/hooks/hooks.h"

int hook_cuStreamEndCapture(CUstream stream, CUgraph *out) {
    HookEntry entry = call_enter();
    int result = REAL(entry, cuStreamEndCapture)(stream, out);
    /* The diagnosis needs the capture as it was. */
    result = CALL_LEAVE(entry, result);
    captures_note_end(call_stream(entry, stream), result);
    return result;
}
