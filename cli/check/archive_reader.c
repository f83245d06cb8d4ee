#include "cli/check/archive_reader.h"

#include <archive.h>
#include <stdio.h>
#include <stdlib.h>

/* libarchive would hold all of a zip's directory in memory. One this large is better read from the front. */
enum {
    LARGEST_ZIP_DIRECTORY = 8 << 20
};

static Bytes next_block(ArchiveReader *reader) {
    Bytes view = stream_run(reader->stream, reader->position, 1);
    size_t used = view.size;
    while (reader->packing == PACKING_TAR && used && !view.data[used - 1]) {
        used--;
    }
    reader->data_end = used ? reader->position + used : reader->data_end;
    reader->position += view.size;
    return view;
}

static la_ssize_t read_block(struct archive *archive UNUSED, void *data, const void **block) {
    static const uint8_t zeros[TAR_BLOCK_SIZE];
    ArchiveReader *reader = data;
    Bytes view = next_block(reader);
    /* umoci ends a layer with the last file's last byte. */
    if (!view.size && reader->packing == PACKING_TAR && !reader->is_padded) {
        view = bytes_of(zeros, -reader->position % TAR_BLOCK_SIZE);
        reader->is_padded = true;
    }
    *block = view.data;
    return reader->stream->error ? ARCHIVE_FATAL : (la_ssize_t)view.size;
}

static la_int64_t seek(struct archive *archive UNUSED, void *data, la_int64_t offset, int whence) {
    ArchiveReader *reader = data;
    uint64_t base = whence == SEEK_END ? reader->stream->file_size : reader->position;
    reader->position = (whence == SEEK_SET ? 0 : base) + (uint64_t)offset;
    return (la_int64_t)reader->position;
}

/* Skipping stops at the file's end, so that libarchive notices one that is cut short. */
static la_int64_t skip(struct archive *archive, void *data, la_int64_t size) {
    const ArchiveReader *reader = data;
    if (!bytes_has(bytes_of(NULL, reader->stream->file_size), reader->position, (uint64_t)size)) {
        return 0;
    }
    seek(archive, data, size, SEEK_CUR);
    return size;
}

static void close_reader(void *memory) {
    ArchiveReader *reader = memory;
    archive_read_free(reader->archive);
    free(reader->window);
}

static void support(struct archive *archive, Packing packing) {
    if (packing == PACKING_ZIP) {
        archive_read_support_format_zip(archive);
    } else if (packing == PACKING_TAR) {
        archive_read_support_format_tar(archive);
    } else if (packing == PACKING_AR) {
        archive_read_support_format_ar(archive);
    } else {
        archive_read_support_filter_bzip2(archive);
        archive_read_support_filter_xz(archive);
        archive_read_support_filter_zstd(archive);
        archive_read_support_filter_lz4(archive);
        archive_read_support_format_raw(archive);
        archive_read_support_format_empty(archive);
    }
}

static void prepare_for_zip(ArchiveReader *reader) {
    Stream *stream = reader->stream;
    reader->zip.prefix = zip_prefix_size(stream);
    reader->zip.prefix_is_unknown = !reader->zip.prefix && !bytes_start_with(stream_peek(stream, 0, 2), "PK");
    reader->seeks = reader->seeks && zip_find_directory(stream).size <= LARGEST_ZIP_DIRECTORY;
    reader->position = reader->seeks ? 0 : reader->zip.prefix;
    stream->lookback = ZIP_LOOKBACK;
}

ArchiveReader *archive_reader_open(Stream *stream, Packing packing) {
    ArchiveReader *reader = arena_defer(stream->arena, sizeof *reader, close_reader);
    *reader = (ArchiveReader){stream, packing, packing == PACKING_GZIP ? NULL : archive_read_new(),
                              malloc(STREAM_WINDOW), .seeks = !stream->pull};
    if (!reader->window || (!reader->archive && packing != PACKING_GZIP)) {
        reader->error = "cannot be read: out of memory";
    }
    if (reader->error || !reader->archive) {
        return reader;
    }
    support(reader->archive, packing);
    if (packing == PACKING_ZIP) {
        prepare_for_zip(reader);
    }
    archive_read_set_callback_data(reader->archive, reader);
    archive_read_set_read_callback(reader->archive, read_block);
    if (reader->seeks) {
        archive_read_set_seek_callback(reader->archive, seek);
        archive_read_set_skip_callback(reader->archive, skip);
    }
    reader->error =
        archive_read_open1(reader->archive) < ARCHIVE_WARN ? archive_trouble(stream->arena, reader->archive) : NULL;
    return reader;
}

const char *archive_reader_finish(ArchiveReader *reader) {
    Stream *stream = reader->stream;
    if (reader->packing == PACKING_ZIP) {
        uint64_t directory = stream->pull ? reader->zip.prefix + (uint64_t)archive_filter_bytes(reader->archive, 0)
                                          : zip_find_directory(stream).start;
        return zip_end_flaw(stream, directory, reader->zip);
    }
    if (reader->packing != PACKING_TAR) {
        return NULL;
    }
    uint64_t entries_end = (uint64_t)archive_read_header_position(reader->archive);
    while (reader->data_end <= entries_end && next_block(reader).size) {
    }
    return tar_end_flaw(entries_end, reader->data_end, reader->position);
}
