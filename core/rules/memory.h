/* Findings about memory that could not be had. */
#pragma once

#include "core/facts/gpu_users.h"
#include "core/facts/user_line.h"
#include "core/knowledge/gpus.h"
#include "core/knowledge/packages.h"
#include "core/report/finding.h"

typedef enum {
    REQUEST_FINAL,           /* for a context, a module or a handle, or of a size that makes no sense */
    REQUEST_MAY_BE_REPEATED, /* by an allocator, which may free its cache and ask again */
    REQUEST_MAY_NOT_MATTER,  /* for workspace, by a call that the program may do without, or known only from the last
                                error */
} MemoryRequest;

enum {
    MOST_HOLDERS_SHOWN = 6
};

/* A part of this process. */
typedef struct {
    const char *name;
    const Package *package; /* may be NULL */
    uint64_t size;
    bool has_lines; /* of the user's own, unlike a framework's pool */
    UserLine line;  /* that has allocated the most of it */
    uint64_t size_at_line;
} OwnHolder;

typedef struct {
    MemoryRequest request;
    Gpu gpu;
    uint64_t asked; /* 0 if the call names no size, as when it makes a context */
    uint64_t free;
    uint64_t total;          /* 0 if the driver cannot say */
    uint64_t ever_allocated; /* by this process, so the most that its allocations can hold */
    uint64_t pool_reserved;  /* what the pool that refused holds now, in use or not */
    LIST_OF(OwnHolder) own;
    bool knows_own; /* that list is whole */
    GpuUsers users; /* from NVML, with this process if it has a context; empty if NVML did not tell */
    bool has_context;
    const Package *asker;   /* may be NULL */
    bool pinned_host;       /* the memory asked for is the host's */
    const char *handle_of;  /* "cuDNN" or "cuBLAS" if the memory was for that library's handle */
    const char *needed_by;  /* the program's call, if that is not one that only makes a context or loads code */
    StringList other_users; /* processes seen to use CUDA, as "python (pid 41)" */
    StringList loaded_files;
    uint64_t address_limit;    /* RLIMIT_AS; 0 if there is none */
    bool shadow_gap_protected; /* AddressSanitizer keeps the addresses that CUDA wants */
} MemoryFacts;

Finding *rule_out_of_memory(Arena *arena, const MemoryFacts *facts) __attribute__((returns_nonnull));

/* False if the request would be refused even after this process had freed all that it has. */
bool memory_could_be_freed(const MemoryFacts *facts);
