/* A correct program for cuDNN 9.20. scripts/demo runs it on 9.10, which has the same soname but no fused attention,
 * and which reports that as a failed allocation. */
#include <cudnn.h>
#include <stdio.h>

int main(void) {
    cudnnHandle_t handle = NULL;
    cudnnStatus_t status = cudnnCreate(&handle);
    cudnnBackendDescriptor_t attention = NULL;
    if (status == CUDNN_STATUS_SUCCESS) {
        status = cudnnBackendCreateDescriptor(CUDNN_BACKEND_OPERATION_SDPA_FWD_DESCRIPTOR, &attention);
    }
    if (status != CUDNN_STATUS_SUCCESS) {
        fprintf(stderr, "cuDNN error: %s\n", cudnnGetErrorString(status));
        return 1;
    }
    return 0;
}
