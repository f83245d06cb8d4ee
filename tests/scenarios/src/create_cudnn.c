/* Makes a cuDNN handle, the first thing that any user of cuDNN does. */
#include "steps.h"

#include <cudnn.h>
#include <stdio.h>

int main(void) {
    cudnnHandle_t handle = NULL;
    cudnnStatus_t status = cudnnCreate(&handle);
    if (status != CUDNN_STATUS_SUCCESS) {
        report_failure("cudnnCreate", (int)status);
        return 1;
    }
    puts("made a cuDNN handle");
    return (int)cudnnDestroy(handle);
}
