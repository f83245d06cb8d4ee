#include "core/formats/fatbin.h"

#include <inttypes.h>

typedef struct {
    uint16_t kind;
    uint16_t format;
    uint32_t header_size;
    uint64_t padded_size;
    uint32_t compressed_size;
    uint32_t options_offset;
    uint16_t minor;
    uint16_t major;
    uint32_t sm;
    uint32_t name_offset;
    uint32_t name_length;
    uint64_t flags;
    uint64_t lto;
    uint64_t unpacked_size;
} EntryHeader;

_Static_assert(sizeof(EntryHeader) == FATBIN_ENTRY_SIZE, "the entry header has no padding");

enum {
    FLAG_LZ4 = 0x2000,
    FLAG_ZSTD = 0x8000,
    FLAG_SPECIFIC = 0x100000,
    FLAG_FAMILY = 0x200000
};
enum {
    ALIGNMENT = 8,
    LARGEST_SM = 999
};

/* Keeps sums of sizes from overflowing. */
#define LARGEST_SIZE (UINT64_C(1) << 40)

uint64_t fatbin_size(Bytes start) {
    uint64_t entries = bytes_u64(start, FATBIN_MAGIC_SIZE);
    if (start.size < FATBIN_HEADER_SIZE || memcmp(start.data, FATBIN_MAGIC, FATBIN_MAGIC_SIZE) != 0) {
        return 0;
    }
    return FATBIN_HEADER_SIZE + (entries < LARGEST_SIZE ? entries : LARGEST_SIZE);
}

uint64_t fatbin_read_entry(Bytes start, Image *image) {
    EntryHeader entry;
    if (!bytes_read(start, 0, &entry, sizeof entry) || entry.header_size < sizeof entry || entry.sm > LARGEST_SM ||
        entry.padded_size > LARGEST_SIZE || entry.compressed_size > entry.padded_size) {
        return 0;
    }
    bool known = entry.kind == IMAGE_PTX || entry.kind == IMAGE_CUBIN || entry.kind == IMAGE_LTO;
    *image = (Image){.kind = known ? (ImageKind)entry.kind : IMAGE_UNKNOWN,
                     .arch.sm = (int)entry.sm,
                     .version = VERSION2(entry.major, entry.minor),
                     .size = entry.padded_size,
                     .header = bytes_slice(start, 0, entry.header_size),
                     .payload = bytes_slice(start, entry.header_size, entry.padded_size)};
    if (entry.flags & (FLAG_SPECIFIC | FLAG_FAMILY)) {
        image->arch.suffix = entry.flags & FLAG_SPECIFIC ? 'a' : 'f';
    }
    if (entry.flags & (FLAG_LZ4 | FLAG_ZSTD)) {
        image->compression = entry.flags & FLAG_LZ4 ? COMPRESSION_LZ4 : COMPRESSION_ZSTD;
        image->payload = bytes_at_most(image->payload, entry.compressed_size);
        image->size = entry.unpacked_size;
    }
    return entry.header_size + entry.padded_size;
}

Bytes fatbin_payload_start(Bytes start) {
    EntryHeader entry;
    bytes_read(start, 0, &entry, sizeof entry);
    return bytes_at_most(bytes_from(start, entry.header_size),
                         entry.compressed_size ? entry.compressed_size : entry.padded_size);
}

const char *fatbin_read(Arena *arena, Bytes start, ImageList *images) {
    uint64_t size = fatbin_size(start);
    if (size == 0) {
        return "it has no complete fatbin header";
    }
    if (size > start.size) {
        return text_format(arena, "its header declares %" PRIu64 " bytes, but there are only %zu", size, start.size);
    }
    Bytes container = bytes_at_most(start, size);
    for (uint64_t offset = FATBIN_HEADER_SIZE; offset < size;) {
        Image image;
        uint64_t step = fatbin_read_entry(bytes_from(container, offset), &image);
        if (step == 0 || step > size - offset) {
            return text_format(arena, "the entry at byte %" PRIu64 " has an impossible header", offset);
        }
        LIST_PUSH(arena, images, image);
        offset += step;
    }
    return NULL;
}

Bytes fatbin_next(Bytes *rest) {
    while ((*rest = bytes_find(*rest, bytes_of(FATBIN_MAGIC, FATBIN_MAGIC_SIZE))).size) {
        Bytes container = bytes_slice(*rest, 0, fatbin_size(*rest));
        Image first;
        /* The magic number also turns up by chance, and in programs that read fatbins. */
        bool real = fatbin_read_entry(bytes_from(container, FATBIN_HEADER_SIZE), &first) && first.payload.size;
        *rest = bytes_from(*rest, real ? container.size : FATBIN_MAGIC_SIZE);
        if (real) {
            return container;
        }
    }
    return (Bytes){0};
}

static EntryHeader header_for(const Image *image) {
    EntryHeader entry;
    bytes_read(image->header, 0, &entry, sizeof entry);
    entry.sm = (uint32_t)image->arch.sm;
    entry.major = (uint16_t)image->version.major;
    entry.minor = (uint16_t)image->version.minor;
    if (image->compression == COMPRESSION_NONE) {
        /* PTX needs a NUL after it. */
        uint64_t size = image->payload.size + (image->kind == IMAGE_PTX);
        entry.padded_size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
        entry.flags &= ~(uint64_t)(FLAG_LZ4 | FLAG_ZSTD);
        entry.compressed_size = 0;
        entry.unpacked_size = 0;
    }
    return entry;
}

Bytes fatbin_write(Arena *arena, ImageList images) {
    uint64_t entries_size = 0;
    FOR_EACH (image, images) {
        entries_size += image->header.size + header_for(image).padded_size;
    }
    uint8_t *container = arena_alloc(arena, FATBIN_HEADER_SIZE + entries_size);
    uint8_t *next = mempcpy(container, FATBIN_MAGIC, FATBIN_MAGIC_SIZE);
    next = mempcpy(next, &entries_size, sizeof entries_size);
    FOR_EACH (image, images) {
        EntryHeader entry = header_for(image);
        memcpy(next, image->header.data, image->header.size);
        memcpy(next, &entry, sizeof entry);
        if (image->payload.size) {
            memcpy(next + image->header.size, image->payload.data, image->payload.size);
        }
        next += image->header.size + entry.padded_size;
    }
    return bytes_of(container, FATBIN_HEADER_SIZE + entries_size);
}
