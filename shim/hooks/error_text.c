/* A program that reads an error's text has shown that the error mattered, and may want the text annotated. */
#include "shim/deliver/deliver.h"
#include "shim/hooks/call.h"
#include "shim/hooks/hooks.h"

#include <stdio.h>

static const char *leave_with_text(HookEntry entry, int result, const char *text) {
    const Function *function = entry.binding->function;
    /* Inside another wrapped call it is only a library that looks, perhaps to log a probe. */
    if (entry.outermost && !this_thread.diagnosing) {
        text = deliver_note_error_read(function->api, result, text, text_ends_with(function->name, "String"));
    }
    CALL_LEAVE(entry, 0);
    return text;
}

const char *hook_cudaGetErrorString(int result) {
    HookEntry entry = call_enter();
    return leave_with_text(entry, result, REAL(entry, cudaGetErrorString)(result));
}

const char *hook_cudaGetErrorName(int result) __attribute__((alias("hook_cudaGetErrorString")));
const char *hook_cudnnGetErrorString(int result) __attribute__((alias("hook_cudaGetErrorString")));
const char *hook_ncclGetErrorString(int result) __attribute__((alias("hook_cudaGetErrorString")));
const char *hook_cublasGetStatusString(int result) __attribute__((alias("hook_cudaGetErrorString")));
const char *hook_cublasGetStatusName(int result) __attribute__((alias("hook_cudaGetErrorString")));

int hook_cuGetErrorString(int result, const char **out) {
    HookEntry entry = call_enter();
    int own_result = REAL(entry, cuGetErrorString)(result, out);
    const char *text = leave_with_text(entry, result, own_result == 0 ? *out : NULL);
    if (own_result == 0) {
        *out = text;
    }
    return own_result;
}

int hook_cuGetErrorName(int result, const char **out) __attribute__((alias("hook_cuGetErrorString")));

EXPORTED size_t cudawhy_shim_last_finding(char *buffer, size_t size);
size_t cudawhy_shim_last_finding(char *buffer, size_t size) {
    return (size_t)snprintf(buffer, size, "%s", deliver_last_finding());
}
