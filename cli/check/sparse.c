#include "cli/check/sparse.h"

#include <sys/mman.h>

enum {
    GROWTH = 8 << 20
};

struct Sparse {
    uint8_t *memory;
    size_t reserved;
    bool failed;
};

static void unmap(void *memory) {
    Sparse *sparse = memory;
    if (sparse->memory) {
        munmap(sparse->memory, sparse->reserved);
    }
}

Sparse *sparse_new(Arena *arena) {
    return arena_defer(arena, sizeof(Sparse), unmap);
}

static bool reserve(Sparse *sparse, uint64_t size) {
    if (size > sparse->reserved && !sparse->failed) {
        size += GROWTH;
        void *memory = sparse->memory ? mremap(sparse->memory, sparse->reserved, size, MREMAP_MAYMOVE)
                                      : mmap(NULL, size, PROT_READ | PROT_WRITE,
                                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        sparse->failed = memory == MAP_FAILED;
        if (!sparse->failed) {
            madvise(memory, size, MADV_NOHUGEPAGE);
            sparse->memory = memory;
            sparse->reserved = size;
        }
    }
    return !sparse->failed;
}

void sparse_put(Sparse *sparse, uint64_t offset, Bytes bytes) {
    if (bytes.size && reserve(sparse, offset + bytes.size)) {
        memcpy(sparse->memory + offset, bytes.data, bytes.size);
    }
}

Bytes sparse_bytes(Sparse *sparse, uint64_t size) {
    return reserve(sparse, size) ? bytes_of(sparse->memory, size) : (Bytes){0};
}
