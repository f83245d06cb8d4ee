#include "cli/check/archive_ends.h"

#include "core/formats/zip.h"

#include <sys/param.h>

enum {
    TAR_RECORD_SIZE = 20 * TAR_BLOCK_SIZE,
    LARGEST_TAR_RECORD = 4 << 20,
    ZIP64_END_SIZE = 56,
    ZIP64_LOCATOR_SIZE = 20,
    ZIP64_DIRECTORY_SIZE = 40, /* the offset of that field, which the directory's own offset follows */
};

#define ZIP64_END_MARK "PK\6\6"

const char tar_is_unclosed[] = "is cut short: it lacks the blocks that close a tar";

const char *tar_end_flaw(uint64_t entries_end, uint64_t data_end, uint64_t size) {
    if (entries_end + TAR_BLOCK_SIZE > size) {
        return tar_is_unclosed;
    }
    if (data_end > entries_end) {
        return "is damaged: it has zeros where a tar header should be, and more data after them";
    }
    /* tar fills its last record with zeros. Larger records than the default are powers of two. */
    uint64_t record = MAX(TAR_RECORD_SIZE, MIN(size & -size, LARGEST_TAR_RECORD));
    return size - entries_end > record + TAR_BLOCK_SIZE
               ? "is damaged: it ends in more zeros than a tar does, as an interrupted copy would"
               : NULL;
}

bool tar_is_blank(Bytes whole) {
    return whole.size >= TAR_BLOCK_SIZE && whole.size <= TAR_RECORD_SIZE && !whole.data[0] &&
           memcmp(whole.data, whole.data + 1, whole.size - 1) == 0;
}

ZipDirectory zip_find_directory(Stream *stream) {
    uint64_t size = MIN(stream->file_size, ZIP_LONGEST_END + ZIP64_END_SIZE + ZIP64_LOCATOR_SIZE);
    Bytes tail = stream_peek(stream, stream->file_size - size, size);
    Bytes end = zip_end_record(tail);
    Bytes large = bytes_from(tail, tail.size - end.size - ZIP64_LOCATOR_SIZE - ZIP64_END_SIZE);
    bool is_large = bytes_start_with(large, ZIP64_END_MARK);
    uint64_t stop = stream->file_size - (is_large ? large : end).size;
    uint64_t length = is_large ? bytes_u64(large, ZIP64_DIRECTORY_SIZE) : bytes_u32(end, ZIP_END_DIRECTORY_SIZE);
    return end.size && length <= stop ? (ZipDirectory){stop - length, length} : (ZipDirectory){UINT64_MAX, 0};
}

/* Returns the offset after the last entry. */
static uint64_t add_up_directory(Stream *stream, uint64_t offset, ZipTally *listed) {
    for (;; listed->entries++) {
        Bytes header = stream_run(stream, offset, ZIP_ENTRY_SIZE);
        uint64_t step = zip_entry_size(header);
        if (!step) {
            return offset;
        }
        uint32_t size = bytes_u32(header, ZIP_ENTRY_UNPACKED_SIZE);
        listed->bytes += size == UINT32_MAX ? 0 : size;
        offset += step;
    }
}

const char *zip_end_flaw(Stream *stream, uint64_t offset, ZipTally read) {
    ZipTally listed = {0};
    uint64_t stop = offset == UINT64_MAX ? offset : add_up_directory(stream, offset, &listed);
    Bytes end =
        stop == UINT64_MAX ? (Bytes){0} : stream_peek(stream, stop, ZIP64_END_SIZE + ZIP64_LOCATOR_SIZE + ZIP_END_SIZE);
    uint64_t size = bytes_u32(end, ZIP_END_DIRECTORY_SIZE);
    uint64_t start = bytes_u32(end, ZIP_END_DIRECTORY_OFFSET);
    if (bytes_start_with(end, ZIP64_END_MARK)) {
        size = bytes_u64(end, ZIP64_DIRECTORY_SIZE);
        start = bytes_u64(end, ZIP64_DIRECTORY_SIZE + sizeof size);
        end = bytes_from(end, ZIP64_END_SIZE + ZIP64_LOCATOR_SIZE);
    }
    /* A closing record that is not where it says belongs to another zip, which is stored in this one. */
    bool is_in_place = start == offset || start + read.prefix == offset || read.prefix_is_unknown;
    if (end.size < ZIP_END_SIZE || !bytes_start_with(end, ZIP_END_MARK) || size != stop - offset || !is_in_place) {
        return "is damaged or cut short: the directory that closes a zip is not whole";
    }
    return read.entries < listed.entries || read.bytes < listed.bytes
               ? "is damaged: it does not hold all that its directory lists"
               : NULL;
}
