#include "shim/gather/dispatch.h"

#include "core/base/clock.h"
#include "core/rules/calls.h"
#include "shim/deliver/deliver.h"
#include "shim/deliver/refusals.h"
#include "shim/gather/catching_up.h"
#include "shim/gather/diagnosers.h"
#include "shim/process/thread.h"
#include "shim/record/captures.h"
#include "shim/record/last_error.h"
#include "shim/record/repeats.h"
#include "shim/record/runtimes.h"
#include "shim/record/sites.h"
#include "shim/record/words.h"

static Diagnoser *const diagnosers[] = {
    diagnose_crash,   diagnose_capture, diagnose_fork,     diagnose_failed_start, diagnose_no_context,
    diagnose_ordinal, diagnose_memory,  diagnose_gpu_code, diagnose_launch,       diagnose_pointer,
    diagnose_feature, diagnose_nccl,    diagnose_nvrtc,    diagnose_library,
};

/* A runtime tries the driver first, and makes a context only when told that there is none. */
static bool is_a_runtime_starting(Diagnosis *diagnosis, const Call *call) {
    bool lacks_context = call->result == CUDA_ERROR_INVALID_CONTEXT || call->result == CUDA_ERROR_CONTEXT_IS_DESTROYED;
    return lacks_context && call->function->api == API_DRIVER && !call->binding->imported &&
           runtime_inside(diagnosis_object_at(diagnosis, call->caller));
}

static const Finding *find_cause(Diagnosis *diagnosis, const Call *call) {
    const Finding *finding = NULL;
    for (size_t i = 0; i < COUNT_OF(diagnosers) && !finding; i++) {
        finding = diagnosers[i](diagnosis, call);
    }
    deliver_debug(diagnosis, "%s returned %d%s: %s", call->function->name, call->result,
                  call->outermost ? "" : " inside another call", finding ? code_name(finding->code) : "no cause found");
    return finding;
}

static void diagnose_inner(Diagnosis *diagnosis, void *context) {
    const Call *call = context;
    uint64_t began = clock_milliseconds();
    if (is_a_runtime_starting(diagnosis, call)) {
        return;
    }
    const Finding *finding = find_cause(diagnosis, call);
    policy_park(&diagnosis->inner, finding, call->result);
    diagnosis->inner.latest = call_as_failed(call);
    diagnosis->inner.words = call_is_cudas(call) ? driver_words(diagnosis, call) : NULL;
    if (!finding || finding->may_be_a_probe) {
        repeats_note_lapsing(call, began);
    }
}

static const Finding *describe_call(Diagnosis *diagnosis, const Call *call) {
    if (!call_is_cudas(call)) {
        return describe_library_call(diagnosis, call);
    }
    return rule_unexplained(diagnosis->arena, call_as_failed(call), driver_words(diagnosis, call));
}

static void diagnose_outermost(Diagnosis *diagnosis, void *context) {
    const Call *call = context;
    uint64_t began = clock_milliseconds();
    if (is_a_runtime_starting(diagnosis, call)) {
        return;
    }
    const Finding *finding = policy_passed_on(diagnosis->inner, call);
    finding = finding ? finding : find_cause(diagnosis, call);
    finding = finding ? finding : policy_last_resort(diagnosis->inner, call);
    if (!finding && deliver_note_library_failure(call)) {
        return;
    }
    finding = finding ? finding : describe_call(diagnosis, call);
    last_error_note_reason(call, finding);
    if (deliver_failure(diagnosis, finding, call)) {
        repeats_note_lapsing(call, began);
    }
}

typedef struct {
    const Call *reader;
    LastError error;
} Leftover;

static void diagnose_leftover(Diagnosis *diagnosis, void *context) {
    const Leftover *leftover = context;
    uint64_t began = clock_milliseconds();
    LeftoverFacts facts = {.reader = call_as_failed(leftover->reader),
                           .function = leftover->error.function->name,
                           .line = site_line(diagnosis, leftover->error.site, NULL),
                           .reason = record_text(diagnosis->arena, the_record, leftover->error.reason)};
    if (deliver_failure(diagnosis, rule_leftover_error(diagnosis->arena, &facts), leftover->reader)) {
        repeats_note_lapsing(leftover->reader, began);
    }
}

void dispatch_failure(const Call *call) {
    catch_up_with_cuda();
    captures_note_failure(call);
    if (!call->outermost) {
        this_thread.inner_failed = true;
        if (call_is_refusal(call) && role_asks_for_memory(this_thread.outermost->function->role)) {
            return;
        }
        if (repeats_is_new(call)) {
            diagnosis_continue(&this_thread.parked, diagnose_inner, (void *)call);
        } else if (call->result != CUDA_ERROR_INVALID_CONTEXT) {
            this_thread.inner_failure_is_old = true;
        }
        return;
    }
    Leftover leftover = {call, last_error_left_for(call)};
    last_error_follow(call);
    if (leftover.error.function) {
        if (repeats_is_new(call)) {
            diagnosis_run(diagnose_leftover, &leftover);
        }
        return;
    }
    /* Programs read the last error also just to clear it after a probe. */
    bool read_again = call->function->role == ROLE_LAST_ERROR && call->result == this_thread.last_failure;
    bool nothing_new = this_thread.inner_failure_is_old && !this_thread.parked && call_is_cudas(call);
    this_thread.last_failure = call->result;
    /* Programs enable peer access without asking whether they have it. */
    bool is_done_already =
        call_is_cudas(call) &&
        (call->result == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED ||
         (call->result == CUDA_ERROR_PEER_ACCESS_NOT_ENABLED && strstr(call->function->name, "Disable")));
    if (read_again || nothing_new || is_done_already) {
        return;
    }
    /* If an inner step ran out of memory, such as making the context, asking again will not help: say it now. */
    if (call_is_refusal(call) && !(this_thread.parked && policy_passed_on(this_thread.parked->inner, call))) {
        refusal_note(call, diagnose_refusal);
    } else if (repeats_is_new(call)) {
        diagnosis_continue(&this_thread.parked, diagnose_outermost, (void *)call);
    }
}

void dispatch_end_of_call(void) {
    if (!this_thread.diagnosing) {
        if (this_thread.inner_failed) {
            driver_words_forget();
        }
        diagnosis_free(this_thread.parked);
        this_thread.parked = NULL;
        this_thread.inner_failed = false;
        this_thread.inner_failure_is_old = false;
    }
}
