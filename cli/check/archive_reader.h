/* libarchive on a stream, with the checks of an archive's end that libarchive does not make. */
#pragma once

#include "cli/check/archive_ends.h"
#include "cli/check/packing.h"

typedef struct {
    Stream *stream;
    Packing packing;
    struct archive *archive;
    uint8_t *window; /* for the entries, one after another */
    bool seeks;      /* so a zip can be read past a damaged entry */
    uint64_t position;
    uint64_t data_end; /* of a tar: after its last byte so far that is not zero */
    bool is_padded;
    ZipTally zip;      /* the caller adds the entries and their bytes */
    const char *error; /* why it cannot be opened, or NULL */
} ArchiveReader;

/* The stream's arena owns it. For gzip it has only the window. */
ArchiveReader *archive_reader_open(Stream *stream, Packing packing);

/* Once libarchive has no more entries: NULL, or what is wrong with the end. */
const char *archive_reader_finish(ArchiveReader *reader);
