#include "core/knowledge/statuses.h"

#include "core/base/text.h"

typedef struct {
    int number;
    const char *name;
    const char *text;
    const char *driver_name; /* only among CUDA's rows, where `name` is the runtime's */
} Row;

/* The runtime and the driver share numbers and texts. Results that no supported release returns are left out. */
static const Row cuda[] = {
    {1, "cudaErrorInvalidValue", "invalid argument", "CUDA_ERROR_INVALID_VALUE"},
    {2, "cudaErrorMemoryAllocation", "out of memory", "CUDA_ERROR_OUT_OF_MEMORY"},
    {3, "cudaErrorInitializationError", "initialization error", "CUDA_ERROR_NOT_INITIALIZED"},
    {4, "cudaErrorCudartUnloading", "driver shutting down", "CUDA_ERROR_DEINITIALIZED"},
    {5, "cudaErrorProfilerDisabled", "profiler disabled while using external profiling tool",
     "CUDA_ERROR_PROFILER_DISABLED"},
    {9, "cudaErrorInvalidConfiguration", "invalid configuration argument", NULL},
    {10, "cudaErrorVersionTranslation",
     "Driver is newer than runtime and returned parameters the runtime cannot process", NULL},
    {12, "cudaErrorInvalidPitchValue", "invalid pitch argument", NULL},
    {13, "cudaErrorInvalidSymbol", "invalid device symbol", NULL},
    {17, "cudaErrorInvalidDevicePointer", "invalid device pointer", NULL},
    {18, "cudaErrorInvalidTexture", "invalid texture reference", NULL},
    {19, "cudaErrorInvalidTextureBinding", "texture is not bound to a pointer", NULL},
    {20, "cudaErrorInvalidChannelDescriptor", "invalid channel descriptor", NULL},
    {21, "cudaErrorInvalidMemcpyDirection", "invalid copy direction for memcpy", NULL},
    {26, "cudaErrorInvalidFilterSetting", "linear filtering not supported for non-float type", NULL},
    {27, "cudaErrorInvalidNormSetting", "read as normalized float not supported for data type", NULL},
    {34, "cudaErrorStubLibrary", "CUDA driver is a stub library", "CUDA_ERROR_STUB_LIBRARY"},
    {35, "cudaErrorInsufficientDriver", "CUDA driver version is insufficient for CUDA runtime version", NULL},
    {36, "cudaErrorCallRequiresNewerDriver", "API call is not supported in the installed CUDA driver",
     "CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER"},
    {37, "cudaErrorInvalidSurface", "invalid surface reference", NULL},
    {43, "cudaErrorDuplicateVariableName", "duplicate global variable looked up by string name", NULL},
    {44, "cudaErrorDuplicateTextureName", "duplicate texture looked up by string name", NULL},
    {45, "cudaErrorDuplicateSurfaceName", "duplicate surface looked up by string name", NULL},
    {46, "cudaErrorDevicesUnavailable", "CUDA-capable device(s) is/are busy or unavailable",
     "CUDA_ERROR_DEVICE_UNAVAILABLE"},
    {49, "cudaErrorIncompatibleDriverContext", "incompatible driver context", NULL},
    {52, "cudaErrorMissingConfiguration", "__global__ function call is not configured", NULL},
    {65, "cudaErrorLaunchMaxDepthExceeded", "launch would exceed maximum depth of nested launches", NULL},
    {66, "cudaErrorLaunchFileScopedTex",
     "launch failed because kernel uses unsupported, file-scoped textures (texture objects are supported)", NULL},
    {67, "cudaErrorLaunchFileScopedSurf",
     "launch failed because kernel uses unsupported, file-scoped surfaces (surface objects are supported)", NULL},
    {68, "cudaErrorSyncDepthExceeded",
     "cudaDeviceSynchronize failed because caller's grid depth exceeds cudaLimitDevRuntimeSyncDepth", NULL},
    {69, "cudaErrorLaunchPendingCountExceeded",
     "launch failed because launch would exceed cudaLimitDevRuntimePendingLaunchCount", NULL},
    {98, "cudaErrorInvalidDeviceFunction", "invalid device function", NULL},
    {100, "cudaErrorNoDevice", "no CUDA-capable device is detected", "CUDA_ERROR_NO_DEVICE"},
    {101, "cudaErrorInvalidDevice", "invalid device ordinal", "CUDA_ERROR_INVALID_DEVICE"},
    {102, "cudaErrorDeviceNotLicensed", "device doesn't have valid Grid license", "CUDA_ERROR_DEVICE_NOT_LICENSED"},
    {103, "cudaErrorSoftwareValidityNotEstablished", "integrity checks failed", NULL},
    {127, "cudaErrorStartupFailure", "startup failure in cuda runtime", NULL},
    {200, "cudaErrorInvalidKernelImage", "device kernel image is invalid", "CUDA_ERROR_INVALID_IMAGE"},
    {201, "cudaErrorDeviceUninitialized", "invalid device context", "CUDA_ERROR_INVALID_CONTEXT"},
    {202, NULL, "context already current", "CUDA_ERROR_CONTEXT_ALREADY_CURRENT"},
    {205, "cudaErrorMapBufferObjectFailed", "mapping of buffer object failed", "CUDA_ERROR_MAP_FAILED"},
    {206, "cudaErrorUnmapBufferObjectFailed", "unmapping of buffer object failed", "CUDA_ERROR_UNMAP_FAILED"},
    {207, "cudaErrorArrayIsMapped", "array is mapped", "CUDA_ERROR_ARRAY_IS_MAPPED"},
    {208, "cudaErrorAlreadyMapped", "resource already mapped", "CUDA_ERROR_ALREADY_MAPPED"},
    {209, "cudaErrorNoKernelImageForDevice", "no kernel image is available for execution on the device",
     "CUDA_ERROR_NO_BINARY_FOR_GPU"},
    {210, "cudaErrorAlreadyAcquired", "resource already acquired", "CUDA_ERROR_ALREADY_ACQUIRED"},
    {211, "cudaErrorNotMapped", "resource not mapped", "CUDA_ERROR_NOT_MAPPED"},
    {212, "cudaErrorNotMappedAsArray", "resource not mapped as array", "CUDA_ERROR_NOT_MAPPED_AS_ARRAY"},
    {213, "cudaErrorNotMappedAsPointer", "resource not mapped as pointer", "CUDA_ERROR_NOT_MAPPED_AS_POINTER"},
    {214, "cudaErrorECCUncorrectable", "uncorrectable ECC error encountered", "CUDA_ERROR_ECC_UNCORRECTABLE"},
    {215, "cudaErrorUnsupportedLimit", "limit is not supported on this architecture", "CUDA_ERROR_UNSUPPORTED_LIMIT"},
    {216, "cudaErrorDeviceAlreadyInUse", "exclusive-thread device already in use by a different thread",
     "CUDA_ERROR_CONTEXT_ALREADY_IN_USE"},
    {217, "cudaErrorPeerAccessUnsupported", "peer access is not supported between these two devices",
     "CUDA_ERROR_PEER_ACCESS_UNSUPPORTED"},
    {218, "cudaErrorInvalidPtx", "a PTX JIT compilation failed", "CUDA_ERROR_INVALID_PTX"},
    {219, "cudaErrorInvalidGraphicsContext", "invalid OpenGL or DirectX context",
     "CUDA_ERROR_INVALID_GRAPHICS_CONTEXT"},
    {220, "cudaErrorNvlinkUncorrectable", "uncorrectable NVLink error detected during the execution",
     "CUDA_ERROR_NVLINK_UNCORRECTABLE"},
    {221, "cudaErrorJitCompilerNotFound", "PTX JIT compiler library not found", "CUDA_ERROR_JIT_COMPILER_NOT_FOUND"},
    {222, "cudaErrorUnsupportedPtxVersion", "the provided PTX was compiled with an unsupported toolchain",
     "CUDA_ERROR_UNSUPPORTED_PTX_VERSION"},
    {223, "cudaErrorJitCompilationDisabled", "PTX JIT compilation was disabled", "CUDA_ERROR_JIT_COMPILATION_DISABLED"},
    {224, "cudaErrorUnsupportedExecAffinity", "the provided execution affinity is not supported",
     "CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY"},
    {225, "cudaErrorUnsupportedDevSideSync", "the provided PTX contains unsupported call to cudaDeviceSynchronize",
     "CUDA_ERROR_UNSUPPORTED_DEVSIDE_SYNC"},
    {226, "cudaErrorContained", "Invalid access of peer GPU memory over nvlink or a hardware error",
     "CUDA_ERROR_CONTAINED"},
    {300, "cudaErrorInvalidSource", "device kernel image is invalid", "CUDA_ERROR_INVALID_SOURCE"},
    {301, "cudaErrorFileNotFound", "file not found", "CUDA_ERROR_FILE_NOT_FOUND"},
    {302, "cudaErrorSharedObjectSymbolNotFound", "shared object symbol not found",
     "CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND"},
    {303, "cudaErrorSharedObjectInitFailed", "shared object initialization failed",
     "CUDA_ERROR_SHARED_OBJECT_INIT_FAILED"},
    {304, "cudaErrorOperatingSystem", "OS call failed or operation not supported on this OS",
     "CUDA_ERROR_OPERATING_SYSTEM"},
    {400, "cudaErrorInvalidResourceHandle", "invalid resource handle", "CUDA_ERROR_INVALID_HANDLE"},
    {401, "cudaErrorIllegalState", "the operation cannot be performed in the present state",
     "CUDA_ERROR_ILLEGAL_STATE"},
    {402, "cudaErrorLossyQuery", "attempted introspection would be semantically lossy", "CUDA_ERROR_LOSSY_QUERY"},
    {500, "cudaErrorSymbolNotFound", "named symbol not found", "CUDA_ERROR_NOT_FOUND"},
    {600, "cudaErrorNotReady", "device not ready", "CUDA_ERROR_NOT_READY"},
    {700, "cudaErrorIllegalAddress", "an illegal memory access was encountered", "CUDA_ERROR_ILLEGAL_ADDRESS"},
    {701, "cudaErrorLaunchOutOfResources", "too many resources requested for launch",
     "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES"},
    {702, "cudaErrorLaunchTimeout", "the launch timed out and was terminated", "CUDA_ERROR_LAUNCH_TIMEOUT"},
    {703, "cudaErrorLaunchIncompatibleTexturing", "launch uses incompatible texturing mode",
     "CUDA_ERROR_LAUNCH_INCOMPATIBLE_TEXTURING"},
    {704, "cudaErrorPeerAccessAlreadyEnabled", "peer access is already enabled",
     "CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED"},
    {705, "cudaErrorPeerAccessNotEnabled", "peer access has not been enabled", "CUDA_ERROR_PEER_ACCESS_NOT_ENABLED"},
    {708, "cudaErrorSetOnActiveProcess", "cannot set while device is active in this process",
     "CUDA_ERROR_PRIMARY_CONTEXT_ACTIVE"},
    {709, "cudaErrorContextIsDestroyed", "context is destroyed", "CUDA_ERROR_CONTEXT_IS_DESTROYED"},
    {710, "cudaErrorAssert", "device-side assert triggered", "CUDA_ERROR_ASSERT"},
    {711, "cudaErrorTooManyPeers", "peer mapping resources exhausted", "CUDA_ERROR_TOO_MANY_PEERS"},
    {712, "cudaErrorHostMemoryAlreadyRegistered", "part or all of the requested memory range is already mapped",
     "CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED"},
    {713, "cudaErrorHostMemoryNotRegistered", "pointer does not correspond to a registered memory region",
     "CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED"},
    {714, "cudaErrorHardwareStackError", "hardware stack error", "CUDA_ERROR_HARDWARE_STACK_ERROR"},
    {715, "cudaErrorIllegalInstruction", "an illegal instruction was encountered", "CUDA_ERROR_ILLEGAL_INSTRUCTION"},
    {716, "cudaErrorMisalignedAddress", "misaligned address", "CUDA_ERROR_MISALIGNED_ADDRESS"},
    {717, "cudaErrorInvalidAddressSpace", "operation not supported on global/shared address space",
     "CUDA_ERROR_INVALID_ADDRESS_SPACE"},
    {718, "cudaErrorInvalidPc", "invalid program counter", "CUDA_ERROR_INVALID_PC"},
    {719, "cudaErrorLaunchFailure", "unspecified launch failure", "CUDA_ERROR_LAUNCH_FAILED"},
    {720, "cudaErrorCooperativeLaunchTooLarge", "too many blocks in cooperative launch",
     "CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE"},
    {721, "cudaErrorTensorMemoryLeak", "tensor memory not completely freed", "CUDA_ERROR_TENSOR_MEMORY_LEAK"},
    {800, "cudaErrorNotPermitted", "operation not permitted", "CUDA_ERROR_NOT_PERMITTED"},
    {801, "cudaErrorNotSupported", "operation not supported", "CUDA_ERROR_NOT_SUPPORTED"},
    {802, "cudaErrorSystemNotReady", "system not yet initialized", "CUDA_ERROR_SYSTEM_NOT_READY"},
    {803, "cudaErrorSystemDriverMismatch", "system has unsupported display driver / cuda driver combination",
     "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"},
    {804, "cudaErrorCompatNotSupportedOnDevice", "forward compatibility was attempted on non supported HW",
     "CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE"},
    {805, "cudaErrorMpsConnectionFailed", "MPS client failed to connect to the MPS control daemon or the MPS server",
     "CUDA_ERROR_MPS_CONNECTION_FAILED"},
    {806, "cudaErrorMpsRpcFailure", "the remote procedural call between the MPS server and the MPS client failed",
     "CUDA_ERROR_MPS_RPC_FAILURE"},
    {807, "cudaErrorMpsServerNotReady", "MPS server is not ready to accept new MPS client requests",
     "CUDA_ERROR_MPS_SERVER_NOT_READY"},
    {808, "cudaErrorMpsMaxClientsReached", "the hardware resources required to create MPS client have been exhausted",
     "CUDA_ERROR_MPS_MAX_CLIENTS_REACHED"},
    {809, "cudaErrorMpsMaxConnectionsReached",
     "the hardware resources required to support device connections have been exhausted",
     "CUDA_ERROR_MPS_MAX_CONNECTIONS_REACHED"},
    {810, "cudaErrorMpsClientTerminated", "the MPS client has been terminated by the server",
     "CUDA_ERROR_MPS_CLIENT_TERMINATED"},
    {811, "cudaErrorCdpNotSupported",
     "is using CUDA Dynamic Parallelism, but the current configuration, like MPS, does not support it",
     "CUDA_ERROR_CDP_NOT_SUPPORTED"},
    {812, "cudaErrorCdpVersionMismatch",
     "unsupported interaction between different versions of CUDA Dynamic Parallelism",
     "CUDA_ERROR_CDP_VERSION_MISMATCH"},
    {900, "cudaErrorStreamCaptureUnsupported", "operation not permitted when stream is capturing",
     "CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED"},
    {901, "cudaErrorStreamCaptureInvalidated", "operation failed due to a previous error during capture",
     "CUDA_ERROR_STREAM_CAPTURE_INVALIDATED"},
    {902, "cudaErrorStreamCaptureMerge", "operation would result in a merge of separate capture sequences",
     "CUDA_ERROR_STREAM_CAPTURE_MERGE"},
    {903, "cudaErrorStreamCaptureUnmatched", "capture was not ended in the same stream as it began",
     "CUDA_ERROR_STREAM_CAPTURE_UNMATCHED"},
    {904, "cudaErrorStreamCaptureUnjoined", "capturing stream has unjoined work", "CUDA_ERROR_STREAM_CAPTURE_UNJOINED"},
    {905, "cudaErrorStreamCaptureIsolation", "dependency created on uncaptured work in another stream",
     "CUDA_ERROR_STREAM_CAPTURE_ISOLATION"},
    {906, "cudaErrorStreamCaptureImplicit",
     "operation would make the legacy stream depend on a capturing blocking stream",
     "CUDA_ERROR_STREAM_CAPTURE_IMPLICIT"},
    {907, "cudaErrorCapturedEvent", "operation not permitted on an event last recorded in a capturing stream",
     "CUDA_ERROR_CAPTURED_EVENT"},
    {908, "cudaErrorStreamCaptureWrongThread",
     "attempt to terminate a thread-local capture sequence from another thread",
     "CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD"},
    {909, "cudaErrorTimeout", "wait operation timed out", "CUDA_ERROR_TIMEOUT"},
    {910, "cudaErrorGraphExecUpdateFailure", "the graph update was not performed",
     "CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE"},
    {911, "cudaErrorExternalDevice", "an async error has occured in external entity outside of CUDA",
     "CUDA_ERROR_EXTERNAL_DEVICE"},
    {912, "cudaErrorInvalidClusterSize", "a kernel launch error has occurred due to cluster misconfiguration",
     "CUDA_ERROR_INVALID_CLUSTER_SIZE"},
    {913, "cudaErrorFunctionNotLoaded",
     "the function handle is not loaded when calling an API that requires a loaded function",
     "CUDA_ERROR_FUNCTION_NOT_LOADED"},
    {914, "cudaErrorInvalidResourceType",
     "one or more resources passed in are not valid resource types for the operation",
     "CUDA_ERROR_INVALID_RESOURCE_TYPE"},
    {915, "cudaErrorInvalidResourceConfiguration",
     "one or more resources are insufficient or non-applicable for the operation",
     "CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION"},
    {916, NULL, "an error happened during the key rotation sequence", "CUDA_ERROR_KEY_ROTATION"},
    {917, "cudaErrorStreamDetached",
     "API call not permitted since the green context associated with the stream has been destroyed",
     "CUDA_ERROR_STREAM_DETACHED"},
    {999, "cudaErrorUnknown", "unknown error", "CUDA_ERROR_UNKNOWN"},
};

#define CUDNN(number, name) {number, "CUDNN_STATUS_" #name, NULL, NULL}

/* Below 1000 are the numbers of cuDNN 7 and 8; the others are those of 9. */
static const Row cudnn[] = {
    CUDNN(1, NOT_INITIALIZED),
    CUDNN(2, ALLOC_FAILED),
    CUDNN(3, BAD_PARAM),
    CUDNN(4, INTERNAL_ERROR),
    CUDNN(5, INVALID_VALUE),
    CUDNN(6, ARCH_MISMATCH),
    CUDNN(7, MAPPING_ERROR),
    CUDNN(8, EXECUTION_FAILED),
    CUDNN(9, NOT_SUPPORTED),
    CUDNN(10, LICENSE_ERROR),
    CUDNN(11, RUNTIME_PREREQUISITE_MISSING),
    CUDNN(12, RUNTIME_IN_PROGRESS),
    CUDNN(13, RUNTIME_FP_OVERFLOW),
    CUDNN(14, VERSION_MISMATCH),
    CUDNN(1001, NOT_INITIALIZED),
    CUDNN(1002, SUBLIBRARY_VERSION_MISMATCH),
    CUDNN(1003, SERIALIZATION_VERSION_MISMATCH),
    CUDNN(1004, DEPRECATED),
    CUDNN(1005, LICENSE_ERROR),
    CUDNN(1006, RUNTIME_IN_PROGRESS),
    CUDNN(1007, RUNTIME_FP_OVERFLOW),
    CUDNN(1008, SUBLIBRARY_LOADING_FAILED),
    CUDNN(2000, BAD_PARAM),
    CUDNN(2001, INVALID_VALUE),
    CUDNN(2002, BAD_PARAM_NULL_POINTER),
    CUDNN(2003, BAD_PARAM_MISALIGNED_POINTER),
    CUDNN(2004, BAD_PARAM_NOT_FINALIZED),
    CUDNN(2005, BAD_PARAM_OUT_OF_BOUND),
    CUDNN(2006, BAD_PARAM_SIZE_INSUFFICIENT),
    CUDNN(2007, BAD_PARAM_STREAM_MISMATCH),
    CUDNN(2008, BAD_PARAM_SHAPE_MISMATCH),
    CUDNN(2009, BAD_PARAM_DUPLICATED_ENTRIES),
    CUDNN(2010, BAD_PARAM_ATTRIBUTE_TYPE),
    CUDNN(2011, BAD_PARAM_CUDA_GRAPH_MISMATCH),
    CUDNN(2012, BAD_PARAM_DESCRIPTOR_TYPE),
    CUDNN(3000, NOT_SUPPORTED),
    CUDNN(3001, NOT_SUPPORTED_GRAPH_PATTERN),
    CUDNN(3002, NOT_SUPPORTED_SHAPE),
    CUDNN(3003, NOT_SUPPORTED_DATA_TYPE),
    CUDNN(3004, NOT_SUPPORTED_LAYOUT),
    CUDNN(3005, NOT_SUPPORTED_INCOMPATIBLE_CUDA_DRIVER),
    CUDNN(3006, NOT_SUPPORTED_INCOMPATIBLE_CUDART),
    CUDNN(3007, NOT_SUPPORTED_ARCH_MISMATCH),
    CUDNN(3008, NOT_SUPPORTED_RUNTIME_PREREQUISITE_MISSING),
    CUDNN(3009, NOT_SUPPORTED_SUBLIBRARY_UNAVAILABLE),
    CUDNN(3010, NOT_SUPPORTED_SHARED_MEMORY_INSUFFICIENT),
    CUDNN(3011, NOT_SUPPORTED_PADDING),
    CUDNN(3012, NOT_SUPPORTED_BAD_LAUNCH_PARAM),
    CUDNN(3013, NOT_SUPPORTED_CUDA_GRAPH_NATIVE_API),
    CUDNN(3014, NOT_SUPPORTED_INVALID_DYNAMIC_SHAPE),
    CUDNN(4000, INTERNAL_ERROR),
    CUDNN(4001, INTERNAL_ERROR_COMPILATION_FAILED),
    CUDNN(4002, INTERNAL_ERROR_UNEXPECTED_VALUE),
    CUDNN(4003, INTERNAL_ERROR_HOST_ALLOCATION_FAILED),
    CUDNN(4004, INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED),
    CUDNN(4005, INTERNAL_ERROR_BAD_LAUNCH_PARAM),
    CUDNN(4006, INTERNAL_ERROR_TEXTURE_CREATION_FAILED),
    CUDNN(5000, EXECUTION_FAILED),
    CUDNN(5001, EXECUTION_FAILED_CUDA_DRIVER),
    CUDNN(5002, EXECUTION_FAILED_CUBLAS),
    CUDNN(5003, EXECUTION_FAILED_CUDART),
    CUDNN(5004, EXECUTION_FAILED_CURAND),
};

static const Row cublas[] = {
    {1, "CUBLAS_STATUS_NOT_INITIALIZED", "the library was not initialized", NULL},
    {3, "CUBLAS_STATUS_ALLOC_FAILED", "the resource allocation failed", NULL},
    {7, "CUBLAS_STATUS_INVALID_VALUE", "an unsupported value or parameter was passed to the function", NULL},
    {8, "CUBLAS_STATUS_ARCH_MISMATCH", "the function requires an architectural feature absent from the device", NULL},
    {11, "CUBLAS_STATUS_MAPPING_ERROR", "an access to GPU memory space failed", NULL},
    {13, "CUBLAS_STATUS_EXECUTION_FAILED", "the function failed to launch on the GPU", NULL},
    {14, "CUBLAS_STATUS_INTERNAL_ERROR", "an internal operation failed", NULL},
    {15, "CUBLAS_STATUS_NOT_SUPPORTED", "the requested functionality is not supported", NULL},
    {16, "CUBLAS_STATUS_LICENSE_ERROR", "the license check failed", NULL},
};

#define NVRTC(number, name) {number, "NVRTC_ERROR_" #name, NULL, NULL}

static const Row nvrtc[] = {
    NVRTC(1, OUT_OF_MEMORY),
    NVRTC(2, PROGRAM_CREATION_FAILURE),
    NVRTC(3, INVALID_INPUT),
    NVRTC(4, INVALID_PROGRAM),
    NVRTC(5, INVALID_OPTION),
    NVRTC(6, COMPILATION),
    NVRTC(7, BUILTIN_OPERATION_FAILURE),
    NVRTC(8, NO_NAME_EXPRESSIONS_AFTER_COMPILATION),
    NVRTC(9, NO_LOWERED_NAMES_BEFORE_COMPILATION),
    NVRTC(10, NAME_EXPRESSION_NOT_VALID),
    NVRTC(11, INTERNAL_ERROR),
};

static const Row nccl[] = {
    {1, "ncclUnhandledCudaError", "unhandled cuda error", NULL},
    {2, "ncclSystemError", "unhandled system error", NULL},
    {3, "ncclInternalError", "internal error", NULL},
    {4, "ncclInvalidArgument", "invalid argument", NULL},
    {5, "ncclInvalidUsage", "invalid usage", NULL},
    {6, "ncclRemoteError", "remote process exited or there was a network error", NULL},
    {7, "ncclInProgress", "NCCL operation in progress", NULL},
};

#define CUFFT(number, name) {number, "CUFFT_" #name, NULL, NULL}

/* CUDA 13 dropped 10, 12 and 15. */
static const Row cufft[] = {
    CUFFT(1, INVALID_PLAN),        CUFFT(2, ALLOC_FAILED),
    CUFFT(3, INVALID_TYPE),        CUFFT(4, INVALID_VALUE),
    CUFFT(5, INTERNAL_ERROR),      CUFFT(6, EXEC_FAILED),
    CUFFT(7, SETUP_FAILED),        CUFFT(8, INVALID_SIZE),
    CUFFT(9, UNALIGNED_DATA),      CUFFT(10, INCOMPLETE_PARAMETER_LIST),
    CUFFT(11, INVALID_DEVICE),     CUFFT(12, PARSE_ERROR),
    CUFFT(13, NO_WORKSPACE),       CUFFT(14, NOT_IMPLEMENTED),
    CUFFT(15, LICENSE_ERROR),      CUFFT(16, NOT_SUPPORTED),
    CUFFT(17, MISSING_DEPENDENCY), CUFFT(18, NVRTC_FAILURE),
    CUFFT(19, NVJITLINK_FAILURE),  CUFFT(20, NVSHMEM_FAILURE),
};

#define CUSOLVER(number, name) {number, "CUSOLVER_STATUS_" #name, NULL, NULL}

static const Row cusolver[] = {
    CUSOLVER(1, NOT_INITIALIZED),
    CUSOLVER(2, ALLOC_FAILED),
    CUSOLVER(3, INVALID_VALUE),
    CUSOLVER(4, ARCH_MISMATCH),
    CUSOLVER(5, MAPPING_ERROR),
    CUSOLVER(6, EXECUTION_FAILED),
    CUSOLVER(7, INTERNAL_ERROR),
    CUSOLVER(8, MATRIX_TYPE_NOT_SUPPORTED),
    CUSOLVER(9, NOT_SUPPORTED),
    CUSOLVER(10, ZERO_PIVOT),
    CUSOLVER(11, INVALID_LICENSE),
    CUSOLVER(12, IRS_PARAMS_NOT_INITIALIZED),
    CUSOLVER(13, IRS_PARAMS_INVALID),
    CUSOLVER(14, IRS_PARAMS_INVALID_PREC),
    CUSOLVER(15, IRS_PARAMS_INVALID_REFINE),
    CUSOLVER(16, IRS_PARAMS_INVALID_MAXITER),
    CUSOLVER(20, IRS_INTERNAL_ERROR),
    CUSOLVER(21, IRS_NOT_SUPPORTED),
    CUSOLVER(22, IRS_OUT_OF_RANGE),
    CUSOLVER(23, IRS_NRHS_NOT_SUPPORTED_FOR_REFINE_GMRES),
    CUSOLVER(25, IRS_INFOS_NOT_INITIALIZED),
    CUSOLVER(26, IRS_INFOS_NOT_DESTROYED),
    CUSOLVER(30, IRS_MATRIX_SINGULAR),
    CUSOLVER(31, INVALID_WORKSPACE),
};

#define CUSPARSE(number, name) {number, "CUSPARSE_STATUS_" #name, NULL, NULL}

static const Row cusparse[] = {
    CUSPARSE(1, NOT_INITIALIZED),
    CUSPARSE(2, ALLOC_FAILED),
    CUSPARSE(3, INVALID_VALUE),
    CUSPARSE(4, ARCH_MISMATCH),
    CUSPARSE(5, MAPPING_ERROR),
    CUSPARSE(6, EXECUTION_FAILED),
    CUSPARSE(7, INTERNAL_ERROR),
    CUSPARSE(8, MATRIX_TYPE_NOT_SUPPORTED),
    CUSPARSE(9, ZERO_PIVOT),
    CUSPARSE(10, NOT_SUPPORTED),
    CUSPARSE(11, INSUFFICIENT_RESOURCES),
};

#define NVJITLINK(number, name) {number, "NVJITLINK_ERROR_" #name, NULL, NULL}

static const Row nvjitlink[] = {
    NVJITLINK(1, UNRECOGNIZED_OPTION), NVJITLINK(2, MISSING_ARCH),          NVJITLINK(3, INVALID_INPUT),
    NVJITLINK(4, PTX_COMPILE),         NVJITLINK(5, NVVM_COMPILE),          NVJITLINK(6, INTERNAL),
    NVJITLINK(7, THREADPOOL),          NVJITLINK(8, UNRECOGNIZED_INPUT),    NVJITLINK(9, FINALIZE),
    NVJITLINK(10, NULL_INPUT),         NVJITLINK(11, INCOMPATIBLE_OPTIONS), NVJITLINK(12, INCORRECT_INPUT_TYPE),
    NVJITLINK(13, ARCH_MISMATCH),      NVJITLINK(14, OUTDATED_LIBRARY),     NVJITLINK(15, MISSING_FATBIN),
    NVJITLINK(16, UNRECOGNIZED_ARCH),  NVJITLINK(17, UNSUPPORTED_ARCH),     NVJITLINK(18, LTO_NOT_ENABLED),
};

static const struct {
    const char *name;
    const Row *rows;
    size_t count;
} apis[API_COUNT] = {
    [API_RUNTIME] = {"CUDA runtime", cuda, COUNT_OF(cuda)},
    [API_DRIVER] = {"CUDA driver", cuda, COUNT_OF(cuda)},
    [API_CUDNN] = {"cuDNN", cudnn, COUNT_OF(cudnn)},
    [API_CUBLAS] = {"cuBLAS", cublas, COUNT_OF(cublas)},
    [API_NVRTC] = {"NVRTC", nvrtc, COUNT_OF(nvrtc)},
    [API_NCCL] = {"NCCL", nccl, COUNT_OF(nccl)},
    [API_CUFFT] = {"cuFFT", cufft, COUNT_OF(cufft)},
    [API_CUSOLVER] = {"cuSOLVER", cusolver, COUNT_OF(cusolver)},
    [API_CUSPARSE] = {"cuSPARSE", cusparse, COUNT_OF(cusparse)},
    [API_NVJITLINK] = {"nvJitLink", nvjitlink, COUNT_OF(nvjitlink)},
};

/* Its name is NULL if only the other of runtime and driver has this row. */
static Status status_at(Api api, size_t index) {
    const Row *row = &apis[api].rows[index];
    return (Status){api, row->number, api == API_DRIVER ? row->driver_name : row->name, row->text};
}

/* Its name is NULL if it is unknown. */
static Status status_of(Api api, int result) {
    for (size_t i = 0; i < apis[api].count; i++) {
        if (apis[api].rows[i].number == result) {
            return status_at(api, i);
        }
    }
    return (Status){0};
}

const char *status_meaning(Api api, int result) {
    Status status = status_of(api, result);
    return status.name && status.text ? status.text : status.name;
}

StatusBlame status_blame(Api api, int result) {
    static const char *const names[] = {
        [BLAMES_ARGUMENTS] = "*_BAD_PARAM* *_INVALID_VALUE CUFFT_INVALID_* *_UNALIGNED_DATA ncclInvalid*",
        [BLAMES_SUPPORT] = "*_NOT_SUPPORTED* *_NOT_IMPLEMENTED *_ARCH_MISMATCH",
        [BLAMES_MEMORY] = "*_ALLOC_FAILED *_DEVICE_ALLOCATION_FAILED"};
    const char *name = status_of(api, result).name;
    const char *const *found = name ? ARRAY_FIND(patterns, names, text_matches(*patterns, name)) : NULL;
    return found ? (StatusBlame)(found - names) : BLAMES_NOTHING;
}

StatusList statuses_known(Arena *arena) {
    StatusList statuses = {0};
    for (Api api = 0; api < API_COUNT; api++) {
        for (size_t i = 0; i < apis[api].count; i++) {
            if (status_at(api, i).name) {
                LIST_PUSH(arena, &statuses, status_at(api, i));
            }
        }
    }
    return statuses;
}

const char *api_name(Api api) {
    return apis[api].name;
}

bool status_means_missing_file(Api api, int result) {
    static const int of_cudnn[] = {11, 1008, 3008, 3009};
    return (api == API_CUDNN && ARRAY_FIND(status, of_cudnn, *status == result)) ||
           (api == API_NVRTC && result == 7); /* NVRTC_ERROR_BUILTIN_OPERATION_FAILURE */
}
