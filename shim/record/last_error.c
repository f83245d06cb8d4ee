#include "shim/record/last_error.h"

#include "core/rules/crash.h"
#include "shim/record/record.h"

static __thread LastError last;

static bool is_the_last(const Call *call) {
    return last.function == call->function && last.site == call->site && last.result == call->result;
}

void last_error_follow(const Call *call) {
    const Function *function = call->function;
    if (function->api != API_RUNTIME) {
        return;
    }
    if (function->role == ROLE_LAST_ERROR) {
        last.result = text_starts_with(function->name, "cudaPeek") ? last.result : 0;
    } else if (call->result) {
        last = (LastError){function, call->site, is_the_last(call) ? last.reason : 0, call->result, false};
    } else if (function->role != ROLE_ERROR_TEXT) {
        last.was_ignored = true;
    }
    this_thread.follows_failure = last.result && !last.was_ignored;
}

void last_error_note_reason(const Call *call, const Finding *finding) {
    if (the_record && is_the_last(call)) {
        last.reason = finding->names_its_call ? 0 : record_intern_text(finding->summary);
    }
}

LastError last_error_left_for(const Call *call) {
    /* A launch has no result but the last error, so reading that later is no oversight. */
    bool is_left = call->function->role == ROLE_LAST_ERROR && the_record && last.was_ignored &&
                   last.result == call->result && !result_is_crash(last.result) && last.function->role != ROLE_LAUNCH &&
                   !text_starts_with(last.function->name, "__cuda");
    return is_left ? last : (LastError){0};
}
