#include "cli/check/packing.h"

#include "cli/check/archive_ends.h"

#include <stdlib.h>

enum {
    TAR_CHECKSUM_OFFSET = 148,
    TAR_CHECKSUM_SIZE = 8,
    TAR_MAGIC_OFFSET = 257,
    JMOD_MARK_SIZE = 4,
    LARGEST_ZIP_PREFIX = 64 << 10
};

static bool is_compressed(Bytes head) {
    static const char *const magics[] = {"\xFD\x37zXZ", "\x28\xB5\x2F\xFD", "\x04\x22\x4D\x18"};
    return ARRAY_FIND(magic, magics, bytes_start_with(head, *magic)) ||
           (bytes_start_with(head, "BZh") && bytes_start_with(bytes_from(head, 4), "1AY&SY"));
}

uint64_t zip_prefix_size(Stream *stream) {
    Bytes start = stream_peek(stream, 0, strlen("#!"));
    if (!bytes_start_with(start, "#!") && !bytes_start_with(start, "JM\x01")) {
        return 0;
    }
    start = bytes_at_most(stream_peek(stream, 0, LARGEST_ZIP_PREFIX), LARGEST_ZIP_PREFIX);
    Bytes zip = bytes_find(start, bytes_of_string("PK\x03\x04"));
    size_t size = start.size - zip.size;
    /* Binary data in a script is some other payload, which may hold a zip anywhere. */
    return zip.size && (size <= JMOD_MARK_SIZE || !memchr(start.data, 0, size)) ? size : 0;
}

/* The oldest format, which automake still writes, has no magic number. */
static bool has_tar_checksum(Bytes head) {
    char stated[TAR_CHECKSUM_SIZE + 1] = {0};
    if (head.size < TAR_BLOCK_SIZE || !memchr(head.data, 0, TAR_CHECKSUM_OFFSET)) {
        return false;
    }
    bytes_read(head, TAR_CHECKSUM_OFFSET, stated, TAR_CHECKSUM_SIZE);
    long sum = 0;
    for (size_t i = 0; i < TAR_BLOCK_SIZE; i++) {
        sum += i - TAR_CHECKSUM_OFFSET < TAR_CHECKSUM_SIZE ? ' ' : head.data[i];
    }
    return strtol(stated, NULL, 8) == sum;
}

static bool is_tar(Bytes head) {
    Bytes magic = bytes_slice(head, TAR_MAGIC_OFFSET, sizeof "ustar  ");
    return magic.data && (!memcmp(magic.data, "ustar\00000", magic.size) ||
                          !memcmp(magic.data, "ustar  ", magic.size) || has_tar_checksum(head));
}

static bool ends_in_a_zip(Stream *stream) {
    uint64_t directory = stream->pull ? UINT64_MAX : zip_find_directory(stream).start;
    return directory != UINT64_MAX && bytes_start_with(stream_peek(stream, directory, strlen("PK\1\2")), "PK\1\2");
}

Packing packing_of(Stream *stream, Bytes head) {
    if (bytes_start_with(head, "PK\x03\x04") || bytes_start_with(head, "PK\x05\x06") || zip_prefix_size(stream) ||
        (bytes_start_with(head, "#!") && ends_in_a_zip(stream))) {
        return PACKING_ZIP;
    }
    if (bytes_start_with(head, "!<arch>\n")) {
        return PACKING_AR;
    }
    if (is_tar(head)) {
        return PACKING_TAR;
    }
    if (bytes_start_with(head, "\x1F\x8B\x08")) {
        return PACKING_GZIP;
    }
    return is_compressed(head) ? PACKING_COMPRESSED : PACKING_NONE;
}
