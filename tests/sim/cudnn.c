/* A cuDNN that gives its version and makes handles, and no more. SIMULATED_CUDNN sets the version, as in 8.9.7. */
#include <cudnn.h>
#include <stdbool.h>
#include <stdlib.h>

/* Version 9 changed how versions are encoded, and renumbered the statuses. */
enum {
    FIRST_RENUMBERED_MAJOR = 9,
    OLD_NOT_INITIALIZED = 1,
    OLD_INTERNAL_ERROR = 4
};
enum {
    WORKSPACE_SIZE = 64 << 20,
    LAST_DESCRIPTOR_OF_9_10 = 40
};

static int version_part(libraryPropertyType part) {
    const char *configured = getenv("SIMULATED_CUDNN");
    char *rest = NULL;
    long value = strtol(configured ? configured : DEFAULT_VERSION, &rest, 10);
    for (unsigned i = 0; i < part; i++) {
        value = *rest ? strtol(rest + 1, &rest, 10) : 0;
    }
    return (int)value;
}

static bool is_renumbered(void) {
    return version_part(MAJOR_VERSION) >= FIRST_RENUMBERED_MAJOR;
}

size_t cudnnGetVersion(void) {
    return version_part(MAJOR_VERSION) * (is_renumbered() ? 10000 : 1000) + version_part(MINOR_VERSION) * 100 +
           version_part(PATCH_LEVEL);
}

cudnnStatus_t cudnnGetProperty(libraryPropertyType part, int *value) {
    *value = version_part(part);
    return CUDNN_STATUS_SUCCESS;
}

size_t cudnnGetCudartVersion(void) {
    int version = 0;
    cudaRuntimeGetVersion(&version);
    return version;
}

const char *cudnnGetErrorString(cudnnStatus_t status) {
    if (status == CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED) {
        return "CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED";
    }
    return status == CUDNN_STATUS_SUCCESS ? "CUDNN_STATUS_SUCCESS" : "simulated cuDNN error";
}

/* As the real 9.10 does, it calls a kind of descriptor that it has never heard of a failed allocation. */
cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t type, cudnnBackendDescriptor_t *descriptor) {
    static char any_descriptor;
    *descriptor = &any_descriptor;
    bool known = (int)type <= LAST_DESCRIPTOR_OF_9_10 || cudnnGetVersion() >= 91100;
    return known ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED;
}

cudnnStatus_t cudnnCreate(cudnnHandle_t *handle) {
    int count = 0;
    if (cudaGetDeviceCount(&count) != cudaSuccess) {
        return is_renumbered() ? CUDNN_STATUS_NOT_INITIALIZED : (cudnnStatus_t)OLD_NOT_INITIALIZED;
    }
    if (cudaMalloc((void **)handle, WORKSPACE_SIZE) != cudaSuccess) {
        return is_renumbered() ? CUDNN_STATUS_INTERNAL_ERROR : (cudnnStatus_t)OLD_INTERNAL_ERROR;
    }
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
    cudaFree(handle);
    return CUDNN_STATUS_SUCCESS;
}
