/* What the simulated GPUs cannot do. Their attributes say so too. */
#include "log.h"

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size, const CUmemAllocationProp *kind,
                     unsigned long long flags) {
    (void)size, (void)kind, (void)flags;
    *handle = 0;
    return REFUSE(CUDA_ERROR_NOT_SUPPORTED, NULL);
}

CUresult cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer) {
    (void)device, (void)peer;
    *can = 0;
    return driver_state();
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
    (void)peer, (void)flags;
    return REFUSE(CUDA_ERROR_PEER_ACCESS_UNSUPPORTED, NULL);
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value) {
    (void)limit, (void)value;
    return REFUSE(CUDA_ERROR_INVALID_VALUE, "No limit can be changed");
}
