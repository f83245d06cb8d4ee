/* Chooses one entry of a fatbin by its headers alone. The choice is final, even if that entry proves unusable. */
#include "code.h"

#include <lz4.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#define FATBIN_MAGIC 0xba55ed50U

enum {
    FATBIN_HEADER_SIZE = 16,
    KIND_PTX = 1,
    KIND_CUBIN = 2,
    FIRST_DRIVER_WITH_ZSTD = 12040
};
enum {
    FLAG_LZ4 = 0x2000,
    FLAG_ZSTD = 0x8000,
    FLAG_SPECIFIC = 0x100000,
    FLAG_FAMILY = 0x200000
};

typedef struct {
    uint16_t kind;
    uint16_t format;
    uint32_t header_size;
    uint64_t payload_size;
    uint32_t compressed_size;
    uint32_t options;
    uint16_t minor;
    uint16_t major;
    uint32_t sm;
    uint64_t source_name;
    uint64_t flags;
    uint64_t obfuscation;
    uint64_t uncompressed_size;
} Entry;

bool is_fatbin(const uint8_t *image) {
    return field(image, 0, 4) == FATBIN_MAGIC;
}

size_t fatbin_size(const uint8_t *fatbin) {
    uint64_t entries = field(fatbin, 8, 8);
    return entries < UNKNOWN_SIZE ? FATBIN_HEADER_SIZE + entries : SIZE_MAX;
}

/* 0 if the GPU cannot use the entry. Any machine code beats any PTX, and then the nearest architecture wins. */
static int merit(const Entry *entry, const Gpu *gpu) {
    Target target = {.sm = (int)entry->sm};
    if (entry->flags & (FLAG_SPECIFIC | FLAG_FAMILY)) {
        target.suffix = entry->flags & FLAG_SPECIFIC ? 'a' : 'f';
    }
    if (entry->kind == KIND_CUBIN && machine_code_runs(target, gpu) && !jit_setting("FORCE")) {
        return 1000 + target.sm;
    }
    return entry->kind == KIND_PTX && ptx_runs(target, gpu) ? target.sm : 0;
}

static bool unpack(const Entry *entry, const uint8_t *payload, uint8_t *unpacked, size_t size) {
    if (entry->flags & FLAG_ZSTD) {
        return driver_version() >= FIRST_DRIVER_WITH_ZSTD &&
               ZSTD_decompress(unpacked, size, payload, entry->compressed_size) == size;
    }
    if (entry->flags & FLAG_LZ4) {
        return LZ4_decompress_safe((const char *)payload, (char *)unpacked, (int)entry->compressed_size, (int)size) ==
               (int)size;
    }
    memcpy(unpacked, payload, size);
    return true;
}

static CUresult load_entry(Module *module, const Entry *entry, const uint8_t *payload) {
    size_t size = entry->flags & (FLAG_LZ4 | FLAG_ZSTD) ? entry->uncompressed_size : entry->payload_size;
    uint8_t *unpacked =
        size < UNKNOWN_SIZE && entry->compressed_size <= entry->payload_size ? calloc(size + 1, 1) : NULL;
    CUresult result = CUDA_ERROR_INVALID_IMAGE;
    if (unpacked && unpack(entry, payload, unpacked, size)) {
        if (entry->kind == KIND_CUBIN) {
            result = load_cubin(module, unpacked, size);
        } else if (10 * entry->major + entry->minor > driver_ptx_version() && !jit_setting("DISABLE")) {
            result = CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
        } else {
            result = load_ptx(module, (const char *)unpacked);
        }
    }
    free(unpacked);
    return result;
}

CUresult load_fatbin(Module *module, const uint8_t *fatbin, size_t size) {
    Entry best = {0};
    const uint8_t *payload = NULL;
    for (size_t offset = FATBIN_HEADER_SIZE; offset < size;) {
        Entry entry;
        if (size - offset < sizeof entry) {
            return CUDA_ERROR_INVALID_IMAGE;
        }
        memcpy(&entry, fatbin + offset, sizeof entry);
        if (entry.header_size < sizeof entry || entry.header_size > size - offset ||
            entry.payload_size > size - offset - entry.header_size) {
            return CUDA_ERROR_INVALID_IMAGE;
        }
        if (merit(&entry, module->gpu) > merit(&best, module->gpu)) {
            best = entry;
            payload = fatbin + offset + entry.header_size;
        }
        offset += entry.header_size + entry.payload_size;
    }
    return payload ? load_entry(module, &best, payload) : CUDA_ERROR_NO_BINARY_FOR_GPU;
}
