/* Calls of cuDNN that tell its version or its errors. A framework may ask for the version, dislike it,
 * and never make a handle. */
#include "shim/gather/library_versions.h"
#include "shim/hooks/call.h"
#include "shim/hooks/hooks.h"
#include "shim/hooks/start.h"
#include "shim/record/words.h"

#include <stdio.h>

EXPORTED int cudawhy_shim_expect(const char *versions);
int cudawhy_shim_expect(const char *versions) {
    if (!shim_start()) {
        return 0;
    }
    return versions && versions_declare(versions) ? 1 : -1;
}

int hook_cudnnCreate(cudnnHandle_t *out) {
    HookEntry entry = call_enter();
    int result = REAL(entry, cudnnCreate)(out);
    cudnn_answered(entry.binding, CALLER, result);
    return CALL_LEAVE(entry, result);
}

size_t hook_cudnnGetVersion(void) {
    HookEntry entry = call_enter();
    size_t version = REAL(entry, cudnnGetVersion)();
    cudnn_answered(entry.binding, CALLER, 0);
    CALL_LEAVE(entry, 0);
    return version;
}

int hook_cudnnGetProperty(libraryPropertyType property, int *out) {
    HookEntry entry = call_enter();
    int result = REAL(entry, cudnnGetProperty)(property, out);
    cudnn_answered(entry.binding, CALLER, result);
    return CALL_LEAVE(entry, result);
}

void hook_cudnnGetLastErrorString(char *out, size_t size) {
    HookEntry entry = call_enter();
    REAL(entry, cudnnGetLastErrorString)(out, size);
    if (!this_thread.diagnosing && *cudnn_words_kept()) {
        if (out && size && !*out) {
            snprintf(out, size, "%s", cudnn_words_kept());
        }
        cudnn_words_keep("");
    }
    CALL_LEAVE(entry, 0);
}
