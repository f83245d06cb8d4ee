/* A service that makes its cuDNN handle at start-up, and puts cudawhy's explanation of any trouble into its own log.
 *
 *     cc -I include examples/api/startup_check.c -lcudnn -o startup_check && cudawhy run ./startup_check
 */
#include <cudnn.h>

#include <cudawhy/cudawhy.h>
#include <stdio.h>

int main(void) {
    cudawhy_expect_headers();

    cudnnHandle_t handle = NULL;
    cudnnStatus_t status = cudnnCreate(&handle);

    char finding[4096];
    if (cudawhy_last_finding(finding, sizeof finding) > 0) {
        printf("start-up check: %s", finding);
    }
    printf("cuDNN: %s\n", cudnnGetErrorString(status));
    return status == CUDNN_STATUS_SUCCESS ? (int)cudnnDestroy(handle) : 1;
}
