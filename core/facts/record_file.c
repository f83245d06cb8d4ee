#include "core/facts/record_file.h"

#include "core/base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#define HEADER_SIZE offsetof(ProcessRecord, threads)
#define IN_HEADER(header, field) (header), offsetof(ProcessRecord, field)

static const char damaged[] = "is damaged";

static const char *trouble_with(Bytes header) {
    uint32_t version = bytes_u32(IN_HEADER(header, version));
    if (header.size < HEADER_SIZE || memcmp(header.data, RECORD_MAGIC, sizeof RECORD_MAGIC) != 0) {
        return damaged;
    }
    if (version != RECORD_VERSION) {
        return version > RECORD_VERSION ? "is from a newer cudawhy; inspect it with the release that it runs under"
                                        : "is from an older cudawhy; inspect it with the release that it runs under";
    }
    if (bytes_u8(IN_HEADER(header, is_forgone))) {
        return "is empty, as cudawhy was turned on after CUDA had started";
    }
    return bytes_u32(IN_HEADER(header, size)) == sizeof(ProcessRecord) &&
                   bytes_u32(IN_HEADER(header, pool_used)) <= RECORD_POOL_SIZE
               ? NULL
               : damaged;
}

/* A thread's slot starts a cache line. */
static void *alloc_on_a_line(Arena *arena, size_t size) {
    char *memory = arena_alloc(arena, size + _Alignof(ThreadSlot));
    return memory + -(uintptr_t)memory % _Alignof(ThreadSlot);
}

static void close_record(void *memory) {
    const RecordFile *file = *(RecordFile **)memory;
    if (file && file->descriptor >= 0) {
        close(file->descriptor);
    }
}

RecordFile *record_file_open(Arena *arena, int pid, int descriptor, int64_t clock_ahead) {
    RecordFile *file = alloc_on_a_line(arena, sizeof *file);
    *(RecordFile **)arena_defer(arena, sizeof(RecordFile *), close_record) = file;
    file->clock_ahead = clock_ahead;
    file->descriptor =
        open(text_format(arena, "/proc/%d/fd/%d", pid, descriptor), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file->descriptor < 0) {
        file->trouble = text_format(arena, "cannot be opened: %s", strerror(errno));
    }
    record_file_look(file);
    return file;
}

/* A flag that is neither 0 nor 1 must not be read as a bool. */
static bool is_flag(const bool *flag) {
    return *(const uint8_t *)flag <= 1;
}

static void note_thread(const ThreadSlot *thread, ThreadSighting *seen, uint64_t now) {
    seen->is_steady = seen->since == thread->since;
    seen->since = thread->since;
    if (!thread->is_launching || !seen->launching_at || seen->launches != thread->launches) {
        seen->launching_at = thread->is_launching ? now : 0;
        seen->launches = thread->launches;
    }
}

void record_file_look(RecordFile *file) {
    uint8_t bytes[HEADER_SIZE];
    ssize_t got = file->trouble ? 0 : pread(file->descriptor, bytes, sizeof bytes, 0);
    Bytes header = bytes_of(bytes, (size_t)MAX(got, 0));
    file->trouble = file->trouble ? file->trouble : trouble_with(header);
    size_t count = file->trouble ? 0 : MIN(bytes_u64(IN_HEADER(header, threads_seen)), RECORD_THREADS);
    size_t size = count * sizeof *file->threads;
    if (count && (pread(file->descriptor, file->threads, size, HEADER_SIZE) != (ssize_t)size ||
                  FIND_AMONG(thread, file->threads, count,
                             thread->wait >= WAIT_KIND_COUNT || !is_flag(&thread->is_launching)))) {
        file->trouble = damaged;
    }
    file->thread_count = file->trouble ? 0 : count;
    file->needs_no_last_word = bytes_u8(IN_HEADER(header, needs_no_last_word));
    bool is_first = !file->now;
    file->now = clock_milliseconds() + (uint64_t)file->clock_ahead;
    uint64_t progress = 0;
    for (size_t i = 0; i < file->thread_count; i++) {
        note_thread(&file->threads[i], &file->sightings[i], file->now);
        progress += thread_progress(&file->threads[i]);
    }
    file->has_moved = !is_first && progress != file->progress;
    file->progress = progress;
}

static uint64_t time_since(const RecordFile *file, uint64_t then) {
    return file->now - MIN(then, file->now);
}

WaitKind record_file_wait(const RecordFile *file, size_t thread, uint64_t *length) {
    const ThreadSlot *slot = &file->threads[thread];
    const ThreadSighting *seen = &file->sightings[thread];
    if (slot->wait && (!slot->polled_at || time_since(file, slot->polled_at) <= LONGEST_POLL_GAP)) {
        uint64_t until = slot->polled_at ? MIN(slot->polled_at, file->now) : file->now;
        *length = seen->is_steady ? until - MIN(slot->since, until) : 0;
        return slot->wait;
    }
    *length = seen->launching_at ? time_since(file, seen->launching_at) : 0;
    return seen->launching_at ? WAIT_IN_LAUNCH : WAIT_NONE;
}

static bool communicator_is_sound(const CommunicatorSlot *slot) {
    return slot->state <= COMMUNICATOR_CLOSED && is_flag(&slot->is_split) && is_flag(&slot->is_set_up) &&
           is_flag(&slot->is_followed) &&
           (!slot->made || !ARRAY_FIND(made, slot->collectives, !is_flag(&made->collective.is_replayed)));
}

const ProcessRecord *record_file_copy(Arena *arena, RecordFile *file) {
    ProcessRecord *record = alloc_on_a_line(arena, sizeof *record);
    if (!file->trouble && (pread(file->descriptor, record, sizeof *record, 0) != sizeof *record ||
                           !is_flag(&record->has_dropped_allocations) || !is_flag(&record->has_dropped_communicators) ||
                           ARRAY_FIND(launch, record->launches, !is_flag(&launch->is_blocking)) ||
                           ARRAY_FIND(slot, record->communicators, !communicator_is_sound(slot)))) {
        file->trouble = damaged;
    }
    return file->trouble ? NULL : record;
}
