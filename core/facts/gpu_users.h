/* The processes that use a GPU. */
#pragma once

#include "core/base/text.h"

enum {
    MOST_GPU_USERS = 128
};

typedef struct {
    uint32_t pid;  /* in a container, this may be the host's number for it */
    uint64_t size; /* 0 if it is unknown */
} GpuShare;

/* As NVML gives it. It holds no pointer. */
typedef struct {
    uint64_t total; /* 0 if it is unknown */
    uint64_t free;
    bool has_shares;
    uint32_t count;
    GpuShare shares[MOST_GPU_USERS];
} GpuMemory;

typedef struct {
    uint32_t pid;
    uint64_t size;
    const char *name; /* NULL if this process cannot see it */
    bool is_this_process;
} GpuUser;

typedef LIST_OF(GpuUser) GpuUsers;

/* Whether NVML's figures are for what CUDA gives that much memory, and not for the whole of a GPU that MIG has split.
 */
bool gpu_memory_matches(const GpuMemory *memory, uint64_t total);

/* Largest first. */
GpuUsers gpu_users_of(Arena *arena, const GpuMemory *memory);

/* "python (pid 41)". */
const char *gpu_user_text(Arena *arena, const GpuUser *user);

/* Without NVML: a few other processes that use CUDA, on any GPU. It searches /proc for 20 ms at most. */
StringList other_gpu_users(Arena *arena);

/* Whether this process numbers processes as the kernel's log and the driver do. */
bool pids_are_the_hosts(Arena *arena);
