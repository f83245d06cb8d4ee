#include "cli/check/stream.h"

#include <archive.h>
#include <errno.h>
/* Its newer interface would link all of OpenSSL for the sake of one digest. */
#define OPENSSL_API_COMPAT 10101
#include <openssl/sha.h>
#include <sys/param.h>
#include <unistd.h>

/* A run is short enough to stay in the processor's cache while it is searched. */
enum {
    PEEK_SIZE = 512,
    RUN_SIZE = 128 << 10,
    UNPACKED_RATIO = 100
};

#define UNPACKED_ALLOWANCE (UINT64_C(2) << 30)

Budget budget_for(uint64_t file_size) {
    return (Budget){.left = UNPACKED_ALLOWANCE + UNPACKED_RATIO * file_size};
}

bool budget_spend(Budget *budget, uint64_t bytes) {
    if (bytes > budget->left) {
        budget->refusal = "unpacks to more than the limit, which is 2 GiB plus 100 times its own size";
    }
    budget->left -= MIN(bytes, budget->left);
    return !budget->refusal;
}

const char *archive_trouble(Arena *arena, struct archive *archive) {
    const char *reason = archive_error_string(archive);
    return text_format(arena, "is damaged or cut short (%s)", reason ? text_trim(arena, reason) : "it ends early");
}

static Bytes held_from(const Stream *stream, uint64_t offset) {
    return bytes_from(bytes_of(stream->window, stream->filled), offset - stream->start);
}

static size_t read_from_disk(Stream *stream, uint64_t offset, uint8_t *into, size_t most) {
    size_t size = 0;
    while (size < most && offset + size < stream->file_size && !stream->error) {
        ssize_t got = TEMP_FAILURE_RETRY(pread(stream->descriptor, into + size, most - size, (off_t)(offset + size)));
        if (got <= 0) {
            stream->error = text_format(stream->arena, "cannot be read: %s", got ? strerror(errno) : "it shrank");
        } else {
            size += (size_t)got;
        }
    }
    atomic_fetch_add_explicit(stream->progress, size, memory_order_relaxed);
    return size;
}

size_t pull_from_disk(Stream *stream, uint8_t *into, size_t most) {
    return read_from_disk(stream, stream->start + stream->filled, into, most);
}

size_t pull_from_archive(Stream *stream, uint8_t *into, size_t most) {
    la_ssize_t got = archive_read_data(stream->source, into, most);
    if (got < 0) {
        stream->error = archive_trouble(stream->arena, stream->source);
    }
    return (size_t)MAX(got, 0);
}

static void drop_before(Stream *stream, uint64_t offset) {
    size_t dropped = MIN(offset - stream->start, stream->filled);
    dropped -= MIN(dropped, stream->lookback);
    stream->filled -= dropped;
    stream->start += dropped;
    memmove(stream->window, stream->window + dropped, stream->filled);
}

static void fill_forwards(Stream *stream, uint64_t offset, size_t wanted, size_t ahead) {
    while (!stream->ended && offset >= stream->start && held_from(stream, offset).size < wanted) {
        drop_before(stream, offset);
        uint8_t *into = stream->window + stream->filled;
        size_t got =
            stream->pull(stream, into, offset > stream->start ? RUN_SIZE : MAX(wanted, ahead) - stream->filled);
        if (!budget_spend(stream->budget, got)) {
            stream->error = stream->budget->refusal;
        }
        if (stream->digest) {
            SHA256_Update(stream->digest, into, got);
        }
        stream->filled += got;
        stream->ended = got == 0 || stream->error;
    }
}

static Bytes view(Stream *stream, uint64_t offset, size_t wanted, size_t ahead) {
    if (stream->pull) {
        fill_forwards(stream, offset, wanted, ahead);
    } else if (held_from(stream, offset).size < wanted) {
        stream->start = offset;
        stream->filled = read_from_disk(stream, offset, stream->window, MAX(wanted, ahead));
    }
    return held_from(stream, offset);
}

Bytes stream_peek(Stream *stream, uint64_t offset, size_t wanted) {
    return view(stream, offset, wanted, PEEK_SIZE);
}

Bytes stream_run(Stream *stream, uint64_t offset, size_t wanted) {
    return view(stream, offset, wanted, RUN_SIZE);
}

uint64_t stream_size(Stream *stream) {
    if (!stream->pull) {
        return stream->file_size;
    }
    stream_run(stream, UINT64_MAX, 1);
    return stream->start + stream->filled;
}

void stream_begin_digest(Stream *stream) {
    stream->digest = ARENA_NEW(stream->arena, SHA256_CTX);
    SHA256_Init(stream->digest);
    SHA256_Update(stream->digest, stream->window, stream->filled);
}

const char *stream_end_digest(Arena *arena, Stream *stream) {
    if (!stream->digest) {
        return NULL;
    }
    uint8_t digest[SHA256_DIGEST_LENGTH];
    stream_size(stream);
    SHA256_Final(digest, stream->digest);
    stream->digest = NULL;
    Text text = {.arena = stream->arena};
    for (size_t i = 0; i < sizeof digest; i++) {
        text_add(&text, "%02x", digest[i]);
    }
    return text_copy(arena, text_string(&text));
}
