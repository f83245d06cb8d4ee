#include "core/knowledge/calls.h"

#include "core/base/text.h"

/* Of cuSOLVER and cuSPARSE only the handles are watched. */
static const CallFamily families[] = {
    {"cu", "libcuda.so", API_DRIVER},
    {"cuda", "libcudart", API_RUNTIME},
    {"cublas", "libcublas", API_CUBLAS},
    {"cudnn", "libcudnn", API_CUDNN},
    {"cufft", "libcufft", API_CUFFT},
    {"cusolverDn", "libcusolver", API_CUSOLVER},
    {"cusolverSp", "libcusolver", API_CUSOLVER},
    {"cusparse", "libcusparse", API_CUSPARSE},
    {"nccl", "libnccl.", API_NCCL},
    {"nvJitLink", "libnvJitLink", API_NVJITLINK},
    {"__nvJitLink", "libnvJitLink", API_NVJITLINK},
};

/* How their names start, after the prefix. */
static const char *const routine_questions[] = {
    "CtxGetApiVersion",         "CtxGetDevice",      "CtxGetId",
    "DevicePrimaryCtxGetState", "GetExportTable",    "PointerGetAttribute",
    "StreamGetCaptureInfo",     "StreamIsCapturing", "ThreadExchangeStreamCaptureMode"};

const CallFamily *call_family(const char *name) {
    for (const CallFamily *family = families; family < families + COUNT_OF(families); family++) {
        const char *rest = text_starts_with(name, family->prefix) ? name + strlen(family->prefix) : "";
        if (*rest < 'A' || *rest > 'Z') {
            continue;
        }
        bool has_only_handles = family->api == API_CUSOLVER || family->api == API_CUSPARSE;
        bool is_left_alone = has_only_handles
                                 ? strcmp(rest, "Create") != 0
                                 : ARRAY_FIND(start, routine_questions, text_starts_with(rest, *start)) != NULL;
        return is_left_alone ? NULL : family;
    }
    return NULL;
}

bool file_is_a_watched_library(const char *path) {
    return ARRAY_FIND(family, families, !api_is_cudas(family->api) && text_starts_with(path_name(path), family->file));
}

/* In both tables the first row that matches wins. */
/* clang-format off */
static const struct {
    const char *names;
    CallRole role;
} roles[] = {
    {"*GetError* *GetLastError* *GetStatus[NS]* cublasLt*Version cu[bd]*GetCudartVersion cudnn*Version *Backdoor* "
     "*Internal cublasLtDisable* cublasXerbla cudaCreateChannelDesc cudaRegister* ncclResetDebugInit",
     ROLE_UNWATCHED},
    {"cusolver??Create cusparseCreate ncclGetUniqueId ncclCommInit* ncclCommShrink", ROLE_HANDLE},
    {"cublasLtMatmulAlgo* cudnnBackend* cudnnConvolution* cudnnFind* cudnnGetConvolution* cudnn*Fused* "
     "*nvJitLink*", ROLE_TRY},
    {"cufftPlan* cufft*MakePlan* cufft*Exec* ncclAll* ncclSend ncclRecv", ROLE_OPERATION},
    {"cublasLtMatmul cublas[GS]etVector* cublas[GS]etMatrix*", ROLE_OPERATION},
    {"cublasLt* cublas[GS]et* cublasDestroy_v2", ROLE_OTHER},
    {"cublas*_v2 cublas*_64 cublas*Ex cublas*Batched cublasHgemm cublas?gemm3m cublas?geam cublas?dgmm cublas????kx "
     "cublas?t[pr]tt[pr] cublasXt*", ROLE_OPERATION},
    {"ncclComm* ncclGroup* ncclMem* ncclRedOp* ncclWin* nccl*Signal", ROLE_OTHER},
    {"cublas* nccl*", ROLE_UNWATCHED}, /* the first cuBLAS interface and NCCL's helpers return their answers */
    {"cuMemcpy* cudaMemcpy* cuMemset* cudaMemset*", ROLE_WORK},
    {"cuIpcGet* cudaIpcGet* cuMemGet* cu*GetDefaultMemPool", ROLE_OTHER},
    {"cu[A-Z]*Get* cuGet* cuda*Get* cu*Query* cu*CanAccessPeer cu*Occupancy*", ROLE_QUERY},
};

#define PRODUCT "_ transa transb m n k _ "

static const struct {
    const char *names;
    const char *parameters;
} signatures[] = {
    {"cudaMemcpy cudaMemcpyAsync cuMemcpy cuMemcpyAsync", "to from size"},
    {"cuMemcpyHtoD*", "gpu_to from size"},
    {"cuMemcpyDtoH*", "to gpu_from size"},
    {"cuMemcpyDtoD*", "gpu_to gpu_from size"},
    {"cudaMemcpyPeer cudaMemcpyPeerAsync cuMemcpyPeer cuMemcpyPeerAsync", "gpu_to _ gpu_from _ size"},
    {"cudaMemset cudaMemsetAsync cuMemsetD8*", "filled _ size"},
    {"cuMemsetD16*", "filled _ size_in_2"},
    {"cuMemsetD32*", "filled _ size_in_4"},
    {"cudaFreeHost cuMemFreeHost", "freed_pinned"},
    {"cudaFree cudaFreeAsync cuMemFree*", "freed"},
    {"cudaHostRegister cuMemHostRegister*", "registered size flags"},
    {"cudaHostUnregister cuMemHostUnregister", "unregistered"},
    {"cudaIpcGetMemHandle cuIpcGetMemHandle", "_ shared"},
    {"cuCtxEnablePeerAccess", "peer"},
    {"ncclCommInitAll", "_ count devices_pointer"},
    {"cuMemCreate", "_ size properties"},
    {"cuMemPoolCreate cudaMemPoolCreate", "_ properties"},

    {"cublasGemmEx*", PRODUCT "_ Atype lda _ Btype ldb _ _ Ctype ldc computeType algo"},
    {"cublasGemmBatchedEx*", PRODUCT "_ Atype lda _ Btype ldb _ _ Ctype ldc batchCount computeType algo"},
    {"cublasGemmStridedBatchedEx*", PRODUCT "_ Atype lda _ _ Btype ldb _ _ _ Ctype ldc _ batchCount computeType algo"},
    {"cublas?gemmEx* cublas?gemm3mEx*", PRODUCT "_ Atype lda _ Btype ldb _ _ Ctype ldc"},
    {"cublas?gemmStridedBatched* cublas?gemm3mStridedBatched*", PRODUCT "_ lda _ _ ldb _ _ _ ldc _ batchCount"},
    {"cublas?gemmBatched* cublas?gemm3mBatched*", PRODUCT "_ lda _ ldb _ _ ldc batchCount"},
    {"cublas?gemm_* cublasHgemm cublas?gemm3m cublas?gemm3m_64", PRODUCT "_ lda _ ldb _ _ ldc"},
    {"cublas?gemv_*", "_ trans m n _ _ lda"},
    {"cublasLtMatmul", "_ computeDesc _ _ Alayout _ Blayout _ _ Clayout _ Dlayout algo_pointer"},
    {"cublasLtMatmulAlgoGetHeuristic", "_ computeDesc Alayout Blayout Clayout Dlayout"},

    {"cudnnSetTensor4dDescriptor", "_ _ dataType n c h w"},
    {"cudnnSetTensorNdDescriptor", "_ dataType rank dims[] strides[]"},
    {"cudnnConvolutionForward cudnnConvolutionBiasActivationForward", "_ _ xDesc _ wDesc _ _ algo _ _ _ yDesc"},
    {"cudnnConvolutionBackwardData", "_ _ wDesc _ dyDesc _ _ algo _ _ _ dxDesc"},
    {"cudnnConvolutionBackwardFilter", "_ _ xDesc _ dyDesc _ _ algo _ _ _ dwDesc"},
    {"cudnnBatchNormalizationForwardInference cudnnBatchNormalizationForwardTraining", "_ _ _ _ xDesc _ yDesc _ scaleDesc"},
    {"cudnnBatchNormalizationForwardTrainingEx", "_ _ _ _ _ xDesc _ _ _ yDesc _ scaleDesc"},
    {"cudnnBatchNormalizationBackward", "_ _ _ _ _ _ xDesc _ dyDesc _ dxDesc"},
    {"cudnnBatchNormalizationBackwardEx", "_ _ _ _ _ _ _ xDesc _ _ _ dyDesc"},
    {"cudnnActivationForward cudnnPoolingForward", "_ _ _ xDesc _ _ yDesc"},
    {"cudnnSoftmaxForward", "_ _ _ _ xDesc _ _ yDesc"},
    {"cudnnSpatialTfSamplerForward", "_ _ _ xDesc _ _ _ yDesc"},
    {"cudnnAddTensor cudnnTransformTensor", "_ _ xDesc _ _ yDesc"},

    {"cufftPlan1d cufftMakePlan1d", "_ nx transform batch"},
    {"cufftPlan2d cufftMakePlan2d", "_ nx ny transform"},
    {"cufftPlan3d cufftMakePlan3d", "_ nx ny nz transform"},
    {"cufftPlanMany cufftMakePlanMany", "_ rank n[] _ _ _ _ _ _ transform batch"},
    {"cufftMakePlanMany64", "_ rank n[] _ _ _ _ _ _ transform batch"},
    {"cufftXtMakePlanMany", "_ rank n[] _ _ _ inputtype _ _ _ outputtype batch"},

    {"*nvJitLinkCreate*", "link_pointer"},
    {"*nvJitLinkAdd* *nvJitLinkComplete*", "link"},
};
/* clang-format on */

CallRole call_role(const char *name) {
    const __typeof__(*roles) *row = ARRAY_FIND(known, roles, text_matches(known->names, name));
    return row ? row->role : ROLE_OTHER;
}

const char *call_parameters(const char *name) {
    const __typeof__(*signatures) *row = ARRAY_FIND(known, signatures, text_matches(known->names, name));
    return row ? row->parameters : "";
}
