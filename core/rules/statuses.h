/* The result codes of NVIDIA's libraries. */
#pragma once

typedef enum {
    API_RUNTIME,
    API_DRIVER,
    API_CUDNN,
    API_CUBLAS,
    API_NVRTC,
    API_NCCL,
    API_COUNT
} Api;

/* What the library's own error-string function says of this result, or its name; NULL if unknown.
 * cuDNN's two numberings do not overlap. The text is static. */
const char *status_meaning(Api api, int result);
