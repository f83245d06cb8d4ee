#include "cli/check/source.h"

#include <archive.h>
#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

/* A run is short enough to stay in the processor's cache while it is searched. */
enum {
    PEEK_SIZE = 512,
    RUN_SIZE = 128 << 10,
    UNPACKED_RATIO = 100
};

#define UNPACKED_ALLOWANCE (UINT64_C(2) << 30)

Budget budget_for(uint64_t file_size, _Atomic uint64_t *progress) {
    return (Budget){.left = UNPACKED_ALLOWANCE + UNPACKED_RATIO * file_size, .progress = progress};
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

static Bytes held_from(const Source *source, uint64_t offset) {
    return bytes_from(bytes_of(source->window, source->filled), offset - source->start);
}

static void fill_from_disk(Source *source, uint64_t offset, size_t size) {
    source->start = offset;
    source->filled = 0;
    while (source->filled < size && offset + source->filled < source->file_size && !source->error) {
        ssize_t got = TEMP_FAILURE_RETRY(pread(source->descriptor, source->window + source->filled,
                                               size - source->filled, (off_t)(offset + source->filled)));
        if (got <= 0) {
            source->error = text_format(source->arena, "cannot be read: %s", got ? strerror(errno) : "it shrank");
        } else {
            source->filled += (size_t)got;
        }
    }
    atomic_fetch_add_explicit(source->budget->progress, source->filled, memory_order_relaxed);
}

static void drop_before(Source *source, uint64_t offset) {
    size_t dropped = MIN(offset - source->start, source->filled);
    source->filled -= dropped;
    source->start += dropped;
    memmove(source->window, source->window + dropped, source->filled);
}

static void fill_from_archive(Source *source, uint64_t offset, size_t wanted, size_t ahead) {
    while (!source->ended && offset >= source->start && held_from(source, offset).size < wanted) {
        drop_before(source, offset);
        size_t size = offset > source->start ? RUN_SIZE : MAX(wanted, ahead) - source->filled;
        la_ssize_t got = archive_read_data(source->archive, source->window + source->filled, size);
        if (got < 0) {
            source->error = archive_trouble(source->arena, source->archive);
        } else if (!budget_spend(source->budget, (uint64_t)got)) {
            source->error = source->budget->refusal;
        } else {
            source->filled += (size_t)got;
        }
        source->ended = got == 0 || source->error;
    }
}

static Bytes view(Source *source, uint64_t offset, size_t wanted, size_t ahead) {
    if (source->archive) {
        fill_from_archive(source, offset, wanted, ahead);
    } else if (held_from(source, offset).size < wanted) {
        fill_from_disk(source, offset, MAX(wanted, ahead));
    }
    return held_from(source, offset);
}

Bytes source_peek(Source *source, uint64_t offset, size_t wanted) {
    return view(source, offset, wanted, PEEK_SIZE);
}

Bytes source_run(Source *source, uint64_t offset, size_t wanted) {
    return view(source, offset, wanted, RUN_SIZE);
}

uint64_t source_size(Source *source) {
    if (!source->archive) {
        return source->file_size;
    }
    source_run(source, UINT64_MAX, 1);
    return source->start + source->filled;
}
