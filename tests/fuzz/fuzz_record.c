/* Another process's record, through `cudawhy inspect` and on through `summarize`. A record is megabytes of mostly
 * nothing, so the input is a list of changes to a small sound one, which this process then holds as the shim would. */
#include "cli/commands.h"
#include "core/base/clock.h"
#include "core/facts/record_layout.h"
#include "tests/fuzz/fuzz.h"

#include <sys/mman.h>
#include <unistd.h>

/* Nothing changes the record between two looks, so the pause would only slow the fuzzer. */
int skip_pause(useconds_t microseconds) __asm__("__wrap_usleep");
int skip_pause(useconds_t microseconds UNUSED) {
    return 0;
}

static EntryId add_entry(ProcessRecord *record, const void *bytes, uint32_t size) {
    EntryId id = record->pool_used;
    memcpy(record->pool + id, &size, sizeof size);
    memcpy(record->pool + id + sizeof size, bytes, size);
    record->pool_used += sizeof size + size + -size % sizeof size;
    return id;
}

#define TEXT(text) add_entry(record, text, sizeof(text))
#define WORDS(...) add_entry(record, (uint32_t[]){__VA_ARGS__}, sizeof((uint32_t[]){__VA_ARGS__}))

/* Two ranks in one process, of which the first waits in a collective that the second has not made. */
static void fill(ProcessRecord *record) {
    memcpy(record->magic, RECORD_MAGIC, sizeof RECORD_MAGIC);
    record->version = RECORD_VERSION;
    record->size = sizeof *record;
    record->pool_used = sizeof(uint32_t);
    record->healthy_at = 1;
    record->threads_seen = 2;
    EntryId file = TEXT("/train.py");
    EntryId python = WORDS(ENTRY_PYTHON_SITE, file, 41, file);
    EntryId program = TEXT("");
    EntryId native = WORDS(ENTRY_NATIVE_SITE, file, 4096);
    EntryId name = TEXT("_Z4spinPVi");
    EntryId kernel = WORDS(ENTRY_KERNEL, name, program, 0, 0, 0);
    record->threads[0] = (ThreadSlot){.since = clock_milliseconds() / 2,
                                      .id = (uint32_t)getpid(),
                                      .call = TEXT("cuCtxSynchronize"),
                                      .site = python,
                                      .last_site = python,
                                      .wait = WAIT_FOR_GPU};
    record->launches[0] = (LaunchSlot){.key = 2, .stamp = 3, .queue = 8, .work = kernel, .site = native};
    record->launches[1] = (LaunchSlot){.key = 3, .stamp = 4, .queue = 8, .work = WORDS(ENTRY_GRAPH, 1, kernel, python)};
    record->held[0] = (HeldSlot){2, UINT64_MAX, "cudawhy: error[bad-pointer]: freed twice\n  at: here\n"};
    for (int rank = 0; rank < 2; rank++) {
        CommunicatorSlot *slot = &record->communicators[rank];
        *slot = (CommunicatorSlot){.id = 9,
                                   .made = 2 - (uint64_t)rank,
                                   .rank = rank,
                                   .size = 3,
                                   .site = python,
                                   .is_set_up = true,
                                   .is_followed = true};
        for (uint64_t number = 1; number <= slot->made; number++) {
            slot->collectives[number] =
                (CollectiveSlot){number, 1 - (uint64_t)rank, 8, 16, {1024, -1, python, 0, 7, false}};
        }
    }
}

/* Each change is four bytes: a part of the record, a place in it, and a value. */
static void change(ProcessRecord *record, Bytes input) {
    const struct {
        void *start;
        size_t size;
    } parts[] = {{record, 256},
                 {record->threads, 2 * sizeof *record->threads},
                 {record->launches, 3 * sizeof *record->launches},
                 {record->queues, sizeof record->queues},
                 {record->held, 128},
                 {&record->communicators[0], 256},
                 {&record->communicators[1], 256},
                 {&record->communicators[2], 256},
                 {record->pool, 256}};
    for (size_t at = 0; bytes_has(input, at, 4); at += 4) {
        size_t part = bytes_u8(input, at) % COUNT_OF(parts);
        ((uint8_t *)parts[part].start)[bytes_u16(input, at + 1) % parts[part].size] = bytes_u8(input, at + 3);
    }
}

void fuzz_input(Arena *arena, Bytes input) {
    int file = memfd_create(RECORD_MAGIC, MFD_CLOEXEC);
    REQUIRE(file >= 0 && ftruncate(file, sizeof(ProcessRecord)) == 0);
    ProcessRecord *record = mmap(NULL, sizeof *record, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    fill(record);
    change(record, input);
    /* It would be watched for a second. */
    for (size_t i = 0; i < RECORD_THREADS; i++) {
        *(uint8_t *)&record->threads[i].is_launching &= ~1U;
    }
    const char *pid = text_format(arena, "%d", getpid());
    command_output(arena, command_inspect, "inspect", "--after=1", pid, NULL);
    const char *records = command_output(arena, command_inspect, "inspect", "--after=1", "--json", pid, NULL);
    require_json_output(arena, records);
    REQUIRE(input.size >= 4 || strstr(records, "\"code\":"));
    command_output(arena, command_summarize, "summarize", file_holding(arena, bytes_of_string(records)), NULL);
    munmap(record, sizeof *record);
    close(file);
}
