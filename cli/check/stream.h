/* The bytes of one file, through a small window: a file on disk, read anywhere, or one that is read forwards, such as
 * an archive's entry. A view lasts until the next call on its stream. */
#pragma once

#include "core/base/text.h"

#include <stdatomic.h>

struct archive;

enum {
    STREAM_WINDOW = 512 << 10
};

/* What one file on disk may still unpack, with everything nested in it. */
typedef struct {
    uint64_t left;
    const char *refusal; /* set when a limit was passed; nothing more of the file is read */
} Budget;

typedef struct Stream Stream;

/* Gives the next bytes: how many, or 0 at the end. On failure it sets the stream's error. */
typedef size_t StreamSource(Stream *stream, uint8_t *into, size_t most);

struct Stream {
    Arena *arena;
    Budget *budget;
    StreamSource *pull; /* NULL for a file on disk that is read anywhere */
    void *source;       /* for `pull` */
    int descriptor;
    uint64_t file_size;
    _Atomic uint64_t *progress; /* counts what is read from disk */
    uint8_t *window;            /* STREAM_WINDOW bytes, lent by the caller */
    uint64_t start;
    size_t filled;
    size_t lookback; /* how far an offset may go back in spite of `pull` */
    void *digest;
    bool ended;
    const char *error; /* why reading stopped early, in the arena */
};

/* The source is a `struct archive` that is positioned on an entry. */
StreamSource pull_from_archive;

/* For a file on disk of which a digest may be wanted. */
StreamSource pull_from_disk;

/* What the gzip file in `packed` holds. Unlike libarchive, it verifies the checksums. */
Stream stream_of_gzip(Arena *arena, Stream *packed, uint8_t *window);

/* The bytes from `offset` on: at least `wanted`, which is at most STREAM_WINDOW, unless the stream ends or fails.
 * With `pull`, `offset` must not go back. */
Bytes stream_peek(Stream *stream, uint64_t offset, size_t wanted);

/* The same, for a caller that will read on from there. */
Bytes stream_run(Stream *stream, uint64_t offset, size_t wanted);

/* With `pull` this reads the rest, which also verifies any checksum. */
uint64_t stream_size(Stream *stream);

/* For a stream with `pull` that has been asked only for its start. */
void stream_begin_digest(Stream *stream);

/* Reads the rest, and returns the SHA-256 of it all in hexadecimal; NULL if none was begun. */
const char *stream_end_digest(Arena *arena, Stream *stream);

/* Why libarchive failed, as the rest of a sentence about the file. */
const char *archive_trouble(Arena *arena, struct archive *archive);

Budget budget_for(uint64_t file_size);

/* False once the budget is refused. */
bool budget_spend(Budget *budget, uint64_t bytes);
