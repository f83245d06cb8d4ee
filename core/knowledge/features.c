#include "core/knowledge/features.h"

#include "core/base/text.h"

#include <cuda.h>

#define ATTRIBUTE(name) CU_DEVICE_ATTRIBUTE_##name, #name
#define FEATURE(id, ...) [FEATURE_##id] = {FEATURE_##id, __VA_ARGS__}

/* The first whose functions match wins. */
/* clang-format off */
static const Feature features[FEATURE_COUNT] = {
    FEATURE(POOLS, "pools", "memory pools", "cu*allocAsync cuMemAllocAsync cu*FreeAsync cu*Pool*",
            ATTRIBUTE(MEMORY_POOLS_SUPPORTED), {11, 2, 0, 2}, "use cudaMalloc and cudaFree"),
    FEATURE(MULTICAST, "multicast", "multicast memory", "cuMulticast*",
            ATTRIBUTE(MULTICAST_SUPPORTED), {12, 1, 0, 2}, "give each GPU its own copy; multicast needs an NVSwitch"),
    FEATURE(VIRTUAL_MEMORY, "virtual-memory", "virtual memory management",
            "cuMemAddress* cuMemCreate cuMemMap cuMemSetAccess cuMemGetAllocation* cuMem*ShareableHandle",
            ATTRIBUTE(VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED), {10, 2, 0, 2}, "use cudaMalloc"),
    FEATURE(FABRIC, "fabric", "fabric handles", NULL,
            ATTRIBUTE(HANDLE_TYPE_FABRIC_SUPPORTED), {12, 3, 0, 2},
            "ask for a POSIX file descriptor as the handle's type, which serves within one machine"),
    FEATURE(REGISTERING, "registering", "registering host memory", "cu*HostRegister*",
            ATTRIBUTE(HOST_REGISTER_SUPPORTED), {0}, "allocate the buffer with cudaMallocHost, or leave it unpinned"),
    FEATURE(READ_ONLY_REGISTERING, "read-only", "registering read-only memory", NULL,
            ATTRIBUTE(READ_ONLY_HOST_REGISTER_SUPPORTED), {11, 1, 0, 2},
            "map the memory as writable, and register it without that flag"),
    FEATURE(PINNING, "pinning", "pinned host memory", "cu*HostAlloc cudaMallocHost cuMemAllocHost*",
            0, NULL, {0}, "use ordinary host memory, from which copies are slower"),
    FEATURE(PREFETCHING, "prefetching", "prefetching managed memory", "cu*MemPrefetchAsync* cu*MemAdvise*",
            ATTRIBUTE(CONCURRENT_MANAGED_ACCESS), {0}, "leave the call out: it is only a hint"),
    FEATURE(MANAGED_MEMORY, "managed", "managed memory", "cu*Managed",
            ATTRIBUTE(MANAGED_MEMORY), {0}, "use cudaMalloc, and copy the data"),
    FEATURE(IPC, "ipc", "sharing GPU memory or events between processes", "cuIpc* cudaIpc*",
            ATTRIBUTE(IPC_EVENT_SUPPORTED), {0}, "pass the data through the host's memory"),
    FEATURE(PEER_ACCESS, "peer", "peer access", "cu*EnablePeerAccess",
            0, NULL, {0}, "ask cudaDeviceCanAccessPeer first; cudaMemcpyPeer works without peer access"),
};
/* clang-format on */

const Feature *feature_of(FeatureId id) {
    return &features[id];
}

const Feature *feature_needed_by(const char *function) {
    return ARRAY_FIND(feature, features, text_matches(feature->functions, function));
}
