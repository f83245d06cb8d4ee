/* gzip as the source of a stream. */
#include "cli/check/stream.h"

#define ZLIB_CONST
#include <zlib.h>

enum {
    EXPECT_GZIP_HEADER = 16 /* zlib takes it added to the window's bits */
};

typedef struct {
    Stream *packed;
    uint64_t position;
    z_stream state;
    bool is_between_members;
} Inflater;

static void release(void *memory) {
    inflateEnd(&((Inflater *)memory)->state);
}

/* Tapes and some uploads pad a file with zeros. */
static bool has_another_member(Inflater *inflater) {
    for (Bytes view; (view = stream_run(inflater->packed, inflater->position, 1)).size;) {
        for (size_t i = 0; i < view.size; i++, inflater->position++) {
            if (view.data[i]) {
                return true;
            }
        }
    }
    return false;
}

static size_t pull_inflated(Stream *stream, uint8_t *into, size_t most) {
    Inflater *inflater = stream->source;
    z_stream *state = &inflater->state;
    state->next_out = into;
    state->avail_out = (uInt)most;
    while (state->avail_out == most && !stream->error) {
        if (inflater->is_between_members && (!has_another_member(inflater) || inflateReset(state) != Z_OK)) {
            break;
        }
        Bytes view = stream_run(inflater->packed, inflater->position, 1);
        state->next_in = view.data;
        state->avail_in = (uInt)view.size;
        int status = inflate(state, Z_NO_FLUSH);
        inflater->position += view.size - state->avail_in;
        inflater->is_between_members = status == Z_STREAM_END;
        if (status != Z_OK && status != Z_STREAM_END) {
            stream->error = text_format(stream->arena, "is damaged or cut short (gzip: %s)",
                                        state->msg ? state->msg : "it ends early");
        }
    }
    return most - state->avail_out;
}

Stream stream_of_gzip(Arena *arena, Stream *packed, uint8_t *window) {
    Inflater *inflater = arena_defer(arena, sizeof *inflater, release);
    inflater->packed = packed;
    bool is_ready = inflateInit2(&inflater->state, MAX_WBITS + EXPECT_GZIP_HEADER) == Z_OK;
    return (Stream){.arena = arena,
                    .budget = packed->budget,
                    .pull = pull_inflated,
                    .source = inflater,
                    .window = window,
                    .error = is_ready ? NULL : "cannot be read: out of memory"};
}
