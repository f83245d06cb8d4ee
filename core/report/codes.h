/* The stable code of each finding. Add a code when a cause needs a different fix; never rename one. */
#pragma once

#include "core/base/text.h"

#define FINDING_CODES(X)                                                                                               \
    X(NO_KERNEL_IMAGE, "no-kernel-image")                                                                              \
    X(PTX_TOO_NEW, "ptx-too-new")                                                                                      \
    X(PTX_REJECTED, "ptx-rejected")                                                                                    \
    X(JIT_UNAVAILABLE, "jit-unavailable")                                                                              \
    X(PTX_JIT, "ptx-jit")                                                                                              \
    X(PTX_FALLBACK, "ptx-fallback")                                                                                    \
    X(BAD_MODULE, "bad-module")                                                                                        \
    X(KERNEL_NOT_FOUND, "kernel-not-found")                                                                            \
    X(BAD_LAUNCH, "bad-launch")                                                                                        \
    X(KERNEL_FAULT, "kernel-fault")                                                                                    \
    X(HARDWARE_FAULT, "hardware-fault")                                                                                \
    X(DUMP_UNAVAILABLE, "dump-unavailable")                                                                            \
    X(OUT_OF_MEMORY, "out-of-memory")                                                                                  \
    X(BAD_ORDINAL, "bad-ordinal")                                                                                      \
    X(FORK_AFTER_INIT, "fork-after-init")                                                                              \
    X(NO_CONTEXT, "no-context")                                                                                        \
    X(CAPTURE_BROKEN, "capture-broken")                                                                                \
    X(LEFTOVER_ERROR, "leftover-error")                                                                                \
    X(BAD_POINTER, "bad-pointer")                                                                                      \
    X(FEATURE_MISSING, "feature-missing")                                                                              \
    X(BAD_ARGUMENT, "bad-argument")                                                                                    \
    X(LIBRARY_REFUSED, "library-refused")                                                                              \
    X(NCCL_SHARED_GPU, "nccl-shared-gpu")                                                                              \
    X(NCCL_NETWORK, "nccl-network")                                                                                    \
    X(LONG_WAIT, "long-wait")                                                                                          \
    X(RANK_BEHIND, "rank-behind")                                                                                      \
    X(RANK_MISSING, "rank-missing")                                                                                    \
    X(RANKS_DISAGREE, "ranks-disagree")                                                                                \
    X(UNEXPLAINED, "unexplained")                                                                                      \
    X(LIBRARY_WRONG_VERSION, "library-wrong-version")                                                                  \
    X(LIBRARY_OFF_PATH, "library-off-path")                                                                            \
    X(LIBRARY_MISSING, "library-missing")                                                                              \
    X(LIBRARY_MIXED, "library-mixed")                                                                                  \
    X(HOST_ABI, "host-abi")                                                                                            \
    X(CUDNN_VERSION, "cudnn-version")                                                                                  \
    X(CUDNN_GPU_UNSUPPORTED, "cudnn-gpu-unsupported")                                                                  \
    X(CUDNN_CUDA_MISMATCH, "cudnn-cuda-mismatch")                                                                      \
    X(NCCL_VERSION, "nccl-version")                                                                                    \
    X(SHM_TOO_SMALL, "shm-too-small")                                                                                  \
    X(NVRTC_ARCH, "nvrtc-arch")                                                                                        \
    X(COMPILER_TOO_OLD, "compiler-too-old")                                                                            \
    X(GPU_UNUSED, "gpu-unused")                                                                                        \
    X(DRIVER_MISSING, "driver-missing")                                                                                \
    X(DRIVER_NOT_MOUNTED, "driver-not-mounted")                                                                        \
    X(DRIVER_OFF_PATH, "driver-off-path")                                                                              \
    X(DRIVER_STUB, "driver-stub")                                                                                      \
    X(DRIVER_TOO_OLD, "driver-too-old")                                                                                \
    X(DRIVER_MISMATCH, "driver-mismatch")                                                                              \
    X(COMPAT_UNSUPPORTED, "compat-unsupported")                                                                        \
    X(DEVICE_ACCESS, "device-access")                                                                                  \
    X(UVM_UNAVAILABLE, "uvm-unavailable")                                                                              \
    X(VISIBLE_DEVICES, "visible-devices")                                                                              \
    X(GPU_BUSY, "gpu-busy")                                                                                            \
    X(FABRIC_NOT_READY, "fabric-not-ready")                                                                            \
    X(SANDBOX, "sandbox")                                                                                              \
    X(DRIVER_UNRESPONSIVE, "driver-unresponsive")                                                                      \
    X(BAD_SETTING, "bad-setting")                                                                                      \
    X(LATE_START, "late-start")

typedef enum {
#define X(constant, name) CODE_##constant,
    FINDING_CODES(X)
#undef X
    CODE_COUNT
} Code;

const char *code_name(Code code);
bool code_parse(const char *name, Code *code);

/* What to write in place of a name that is no code. */
const char *codes_near(Arena *arena, const char *name);
