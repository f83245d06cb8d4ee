/* The loader's cache, /etc/ld.so.cache. Strings point into its bytes; the list belongs to the arena. */
#pragma once

#include "core/base/bytes.h"
#include "core/base/list.h"

typedef struct {
    const char *soname;
    const char *path;
} CacheEntry;

typedef LIST_OF(CacheEntry) CacheEntries;

/* The entries for one ELF machine, in the loader's order, without copies tuned for a processor model.
 * Empty if the bytes are not a cache. */
CacheEntries ld_cache_read(Arena *arena, Bytes bytes, uint16_t machine);
