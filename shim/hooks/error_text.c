/* A program that reads an error's text has shown that the error mattered. */
#include "shim/hooks/call.h"
#include "shim/hooks/hooks.h"
#include "shim/report/report.h"

/* Inside another wrapped call it is only a library that looks, perhaps to log a probe. */
static void release_held(Entry entry, int result) {
    if (entry.outermost && !this_thread.diagnosing) {
        report_release_result(result);
    }
}

const char *hook_cudaGetErrorString(int result) {
    Entry entry = call_enter();
    const char *text = REAL(entry, cudaGetErrorString)(result);
    release_held(entry, result);
    CALL_LEAVE(entry, 0);
    return text;
}

const char *hook_cudaGetErrorName(int result) __attribute__((alias("hook_cudaGetErrorString")));

int hook_cuGetErrorString(int result, const char **out) {
    Entry entry = call_enter();
    int own_result = REAL(entry, cuGetErrorString)(result, out);
    release_held(entry, result);
    CALL_LEAVE(entry, 0);
    return own_result;
}

int hook_cuGetErrorName(int result, const char **out) __attribute__((alias("hook_cuGetErrorString")));
