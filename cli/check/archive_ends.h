/* Whether an archive ends as its format says that it must. libarchive takes any end for a good one.
 * Each returns NULL, or what is wrong, as the rest of a sentence about the file. */
#pragma once

#include "cli/check/stream.h"

enum {
    TAR_BLOCK_SIZE = 512,
    ZIP_LOOKBACK = 4 << 10 /* more than libarchive reads past the start of a zip's directory */
};

/* Some tools write layers so, and then only a digest shows them to be whole. */
extern const char tar_is_unclosed[];

/* The tar's entries end at `entries_end`, its last byte that is not zero before `data_end`, and itself at `size`. */
const char *tar_end_flaw(uint64_t entries_end, uint64_t data_end, uint64_t size);

/* Whether the bytes are a tar without entries. */
bool tar_is_blank(Bytes whole);

/* What was read of a zip. */
typedef struct {
    uint64_t entries;
    uint64_t bytes;
    uint64_t prefix; /* the length of what comes before the first entry */
    bool prefix_is_unknown;
} ZipTally;

typedef struct {
    uint64_t start; /* UINT64_MAX if the zip has no closing record */
    uint64_t size;
} ZipDirectory;

/* For a zip on disk. */
ZipDirectory zip_find_directory(Stream *stream);

/* Compares the tally with the directory that starts at `offset`, and with the closing record after that. */
const char *zip_end_flaw(Stream *stream, uint64_t offset, ZipTally read);
