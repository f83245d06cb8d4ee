#include "shim/deliver/deliver.h"

#include "core/report/log.h"
#include "core/report/settings.h"
#include "shim/deliver/handing_over.h"
#include "shim/deliver/output.h"
#include "shim/deliver/refusals.h"
#include "shim/record/record.h"

#include <cuda.h>
#include <errno.h>
#include <poll.h>
#include <unistd.h>

enum {
    MILLISECONDS_TO_REACH_A_CELL = 1000
};

static atomic_bool is_a_notebook;

void deliver(Diagnosis *diagnosis, const Finding *finding, Occasion occasion) {
    Fate fate = finding ? policy_fate(finding, &occasion) : FATE_DROP;
    if (fate == FATE_SAY) {
        output_say(diagnosis, finding, &occasion);
    } else if (fate != FATE_DROP) {
        output_hold(diagnosis, finding, &occasion, fate == FATE_PROBE ? FATE_SUSPECT : fate);
    }
}

bool deliver_failure(Diagnosis *diagnosis, const Finding *finding, const Call *call) {
    const Object *caller = diagnosis_object_at(diagnosis, call->caller);
    Occasion occasion = policy_occasion(call, caller ? caller->path : NULL);
    occasion.gpu = finding->when == WHEN_GPU_IS_WANTED ? gpu_intent(diagnosis->arena) : GPU_INTENT_UNKNOWN;
    deliver(diagnosis, finding, occasion);
    return policy_lapses(finding, &occasion) && !identity_was_said(identity_of(finding));
}

const char *deliver_load(Diagnosis *diagnosis, FindingList findings, Open open) {
    const char *headline = NULL;
    Occasion occasion = {.caller = open.caller};
    FOR_EACH (finding, findings) {
        deliver(diagnosis, *finding, occasion);
        const char *own = policy_fate(*finding, &occasion) == FATE_PROBE ? probe_follow(diagnosis, *finding, open)
                                                                         : said_headline(*finding);
        headline = headline ? headline : own;
    }
    return headline;
}

void deliver_as_reason(const Finding *finding) {
    handover_note_reason(finding);
}

void deliver_for_parent(Diagnosis *diagnosis, const Finding *finding) {
    if (finding) {
        handover_note_reason(finding);
        output_say_for_parent(diagnosis, finding);
    }
}

void deliver_note_cuda_started(void) {
    static const Code moot[] = {CODE_DRIVER_MISSING, CODE_DRIVER_NOT_MOUNTED, CODE_DRIVER_OFF_PATH, CODE_DRIVER_STUB,
                                CODE_DRIVER_TOO_OLD};
    for (size_t i = 0; i < COUNT_OF(moot); i++) {
        held_drop(BY_CODE, moot[i]);
    }
}

bool deliver_note_library_failure(const Call *call) {
    static const Code codes[] = {CODE_LIBRARY_MISSING, CODE_LIBRARY_OFF_PATH, CODE_LIBRARY_WRONG_VERSION};
    Api api = call->function->api;
    bool explained = !api_is_cudas(api) && said_breaks_library(api);
    for (size_t i = 0; i < COUNT_OF(codes) && status_means_missing_file(api, call->result); i++) {
        held_release(BY_CODE, codes[i]);
        explained |= claims_of_code(codes[i]) > 0;
    }
    if (api == API_CUDNN) {
        held_release(BY_CODE, CODE_CUDNN_CUDA_MISMATCH);
    }
    return explained;
}

const char *deliver_note_error_read(Api api, int result, const char *text, bool is_description) {
    Ticket refusal = api_is_cudas(api) && result == CUDA_ERROR_OUT_OF_MEMORY ? refusal_text_is_read() : 0;
    held_release(BY_STATUS, status_key(api, result));
    if (!is_description) {
        return text;
    }
    const char *of_held = held_annotate(refusal, status_key(api, result), text);
    return of_held != text ? of_held : annotated(text, said_headline_of_result(api, result));
}

const char *deliver_last_finding(void) {
    refusal_is_final();
    return said_newest_text();
}

static void release_at_an_end(bool in_failure) {
    held_release(BY_DUE_TIME, UINT64_MAX);
    /* A program that never got its graph, and did no more, has not done its work. */
    held_release(BY_CODE, CODE_CAPTURE_BROKEN);
    /* With the cause known, what was only suspected would be noise. */
    if (in_failure && !claims_explain_failure()) {
        for (Code code = 0; code < CODE_COUNT; code++) {
            if (code != CODE_UNEXPLAINED) {
                held_release(BY_CODE, code);
            }
        }
        if (!claims_explain_failure()) {
            held_release(BY_CODE, CODE_UNEXPLAINED);
        }
    }
}

void deliver_end_of_cell(bool in_failure) {
    is_a_notebook = true;
    refusal_is_final();
    if (in_failure) {
        release_at_an_end(true);
        held_drop(ANY_SUSPECT, 0);
        probes_forget();
    }
}

void deliver_linger_for_cell(void) {
    if (is_a_notebook && said_has_new_texts()) {
        poll(NULL, 0, MILLISECONDS_TO_REACH_A_CELL);
    }
}

void deliver_end(bool in_failure) {
    if (!in_failure) {
        handover_note_good_end();
    }
    if (!in_failure || claims_explain_failure()) {
        record_note_calm_end();
    }
    const char *of_descendant = in_failure ? handover_take_descendants() : NULL;
    if (of_descendant) {
        log_write(of_descendant);
    }
    if (!output_claim_end()) {
        return;
    }
    release_at_an_end(in_failure);
    if (settings.level >= LEVEL_NOTE) {
        output_summary();
    }
}

void deliver_debug(Diagnosis *diagnosis, const char *format, ...) {
    if (settings.level >= LEVEL_DEBUG) {
        log_write(log_remark(diagnosis->arena, "debug", TEXT_OF_ARGUMENTS(diagnosis->arena, format)));
    }
}

void deliver_note_settings(Diagnosis *diagnosis) {
    static atomic_flag is_announced = ATOMIC_FLAG_INIT;
    if (settings.level >= LEVEL_NOTE && !atomic_flag_test_and_set(&is_announced)) {
        output_begin();
        log_write(log_remark(diagnosis->arena, "active",
                             text_format(diagnosis->arena, "release " CUDAWHY_VERSION " is watching %s (process %d)",
                                         program_invocation_short_name, getpid())));
    }
}

void deliver_start(Diagnosis *diagnosis) {
    log_start();
    handover_start();
    deliver_note_settings(diagnosis);
}

void deliver_forget(void) {
    output_begin();
    probes_forget();
    refusal_forget();
    handover_forget();
    claims_forget();
    held_forget();
    said_forget();
}
