/* Calls that break a stream capture, and the later ones that only report it. */
#include "shim/record/captures.h"

#include "core/rules/captures.h"
#include "shim/gather/diagnosers.h"
#include "shim/record/sites.h"

const Finding *diagnose_capture(Diagnosis *diagnosis, const Call *call) {
    bool is_refusal = call_is_cudas(call) && result_is_about_capture(call->result);
    /* A library that finds the capture broken fails without making a call that fails. */
    bool may_be_echo = !call_is_cudas(call) && captures_may_be_open();
    if (!the_record || (!is_refusal && !may_be_echo)) {
        return NULL;
    }
    Arena *arena = diagnosis->arena;
    bool is_echo =
        may_be_echo || call->result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED || call->function->role == ROLE_LAST_ERROR;
    CaptureSlot slot = capture_concerned(is_echo && !may_be_echo);
    CallMark own = call_mark(call);
    if (may_be_echo && (!slot.broken_by.function || slot.began.thread != own.thread)) {
        return NULL;
    }
    CallMark culprit = slot.broken_by.function || is_echo ? slot.broken_by : own;
    CaptureFacts facts = {.has_capture = slot.serial,
                          .began = site_line(diagnosis, slot.began.site, NULL),
                          .capturing_thread = slot.began.thread,
                          .is_global = slot.mode == CU_STREAM_CAPTURE_MODE_GLOBAL,
                          .is_broken = slot.broken_by.function ||
                                       call->result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
                                       call->result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED,
                          .function = record_text(arena, the_record, culprit.function),
                          .result = culprit.result,
                          .line = site_line(diagnosis, culprit.site, NULL),
                          .thread = culprit.thread,
                          .in_pytorch = object_named(diagnosis_objects(diagnosis), "libc10_cuda.so")};
    for (size_t i = 0; i < RECORD_FORKS; i++) {
        UserLine line = slot.forks[i].has_event ? (UserLine){0} : site_line(diagnosis, slot.forks[i].site, NULL);
        if (user_line_known(line)) {
            LIST_PUSH(arena, &facts.loose_forks, line);
        }
    }
    return facts.function || facts.is_broken ? rule_capture(arena, &facts) : NULL;
}
