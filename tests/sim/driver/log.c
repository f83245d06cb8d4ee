#include "log.h"

#include <stdio.h>
#include <string.h>

enum {
    FIRST_WITH_A_LOG = 12090
};

static _Atomic CUlogsCallback listener;

CUresult cuLogsRegisterCallback(CUlogsCallback callback, void *data, CUlogsCallbackHandle *handle) {
    (void)data;
    *handle = NULL;
    if (driver_version() < FIRST_WITH_A_LOG) {
        return CUDA_ERROR_NOT_SUPPORTED;
    }
    listener = callback;
    return CUDA_SUCCESS;
}

CUresult logged_failure(CUresult error, const char *function, const char *reason) {
    CUlogsCallback callback = listener;
    char line[256];
    if (callback && reason) {
        snprintf(line, sizeof line, "%s", reason);
        callback(NULL, CU_LOG_LEVEL_ERROR, line, strlen(line));
    }
    if (callback) {
        snprintf(line, sizeof line, "Returning %d (simulated error) from %s", error, function);
        callback(NULL, CU_LOG_LEVEL_ERROR, line, strlen(line));
    }
    return error;
}
