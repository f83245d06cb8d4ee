/* The bounds-checked view that every parser reads through. It owns nothing.
 * Reading outside it gives zeros or an empty view, so a parser checks sizes only where it has something to report. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const uint8_t *data;
    size_t size;
} Bytes;

static inline Bytes bytes_of(const void *data, size_t size) {
    return (Bytes){data, size};
}

static inline Bytes bytes_of_string(const char *string) {
    return bytes_of(string, strlen(string));
}

static inline bool bytes_has(Bytes bytes, uint64_t offset, uint64_t size) {
    return offset <= bytes.size && size <= bytes.size - offset;
}

/* Empty unless all of the range is inside. */
static inline Bytes bytes_slice(Bytes bytes, uint64_t offset, uint64_t size) {
    return size && bytes_has(bytes, offset, size) ? bytes_of(bytes.data + offset, size) : (Bytes){0};
}

static inline Bytes bytes_from(Bytes bytes, uint64_t offset) {
    return bytes_slice(bytes, offset, bytes.size - offset);
}

static inline Bytes bytes_at_most(Bytes bytes, uint64_t size) {
    return size < bytes.size ? bytes_of(bytes.data, size) : bytes;
}

/* Fills `out` from the bytes at `offset`, or with zeros. */
static inline bool bytes_read(Bytes bytes, uint64_t offset, void *out, size_t size) {
    Bytes part = bytes_slice(bytes, offset, size);
    if (!part.data) {
        memset(out, 0, size);
        return false;
    }
    memcpy(out, part.data, size);
    return true;
}

/* CUDA's formats and every processor that it runs on are little-endian. */
#define BYTES_READER(bits)                                                                                             \
    static inline uint##bits##_t bytes_u##bits(Bytes bytes, uint64_t offset) {                                         \
        uint##bits##_t value;                                                                                          \
        bytes_read(bytes, offset, &value, sizeof value);                                                               \
        return value;                                                                                                  \
    }
BYTES_READER(8)
BYTES_READER(16)
BYTES_READER(32)
BYTES_READER(64)
#undef BYTES_READER

static inline bool bytes_start_with(Bytes bytes, const char *prefix) {
    Bytes start = bytes_slice(bytes, 0, strlen(prefix));
    return start.data && memcmp(start.data, prefix, start.size) == 0;
}

/* The rest of the bytes from the first `needle` on; empty if there is none. */
static inline Bytes bytes_find(Bytes bytes, Bytes needle) {
    const uint8_t *found = bytes.data ? memmem(bytes.data, bytes.size, needle.data, needle.size) : NULL;
    return found ? bytes_from(bytes, (uint64_t)(found - bytes.data)) : (Bytes){0};
}

/* The string at `offset`, or NULL if it does not end inside the bytes. */
static inline const char *bytes_string(Bytes bytes, uint64_t offset) {
    Bytes rest = bytes_from(bytes, offset);
    return rest.data && memchr(rest.data, 0, rest.size) ? (const char *)rest.data : NULL;
}
