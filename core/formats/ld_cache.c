#include "core/formats/ld_cache.h"

#include <elf.h>

enum {
    OLD_COUNT_OFFSET = 12,
    OLD_HEADER_SIZE = 16,
    OLD_ENTRY_SIZE = 12,
    COUNT_OFFSET = 20,
    HEADER_SIZE = 48
};

typedef struct {
    uint32_t flags;
    uint32_t soname;
    uint32_t path;
    uint32_t kernel_version;
    uint64_t processor_features;
} RawEntry;

static uint32_t flags_of(uint16_t machine) {
    switch (machine) {
    case EM_AARCH64:
        return 0x0a03;
    case EM_PPC64:
        return 0x0503;
    default:
        return 0x0303;
    }
}

/* Before glibc 2.32, the cache began with a table in an older format. */
static Bytes skip_old_table(Bytes bytes) {
    if (!bytes_start_with(bytes, "ld.so-1.7.0")) {
        return bytes;
    }
    uint64_t end = OLD_HEADER_SIZE + (uint64_t)bytes_u32(bytes, OLD_COUNT_OFFSET) * OLD_ENTRY_SIZE;
    return bytes_from(bytes, (end + 7) / 8 * 8);
}

CacheEntries ld_cache_read(Arena *arena, Bytes bytes, uint16_t machine) {
    CacheEntries entries = {0};
    Bytes cache = skip_old_table(bytes);
    size_t count = bytes_start_with(cache, "glibc-ld.so.cache1.1") ? bytes_u32(cache, COUNT_OFFSET) : 0;
    RawEntry raw;
    for (size_t i = 0; i < count && bytes_read(cache, HEADER_SIZE + i * sizeof raw, &raw, sizeof raw); i++) {
        CacheEntry entry = {bytes_string(cache, raw.soname), bytes_string(cache, raw.path)};
        if (entry.soname && entry.path && raw.flags == flags_of(machine) && !raw.processor_features) {
            LIST_PUSH(arena, &entries, entry);
        }
    }
    return entries;
}
