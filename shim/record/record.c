#include "shim/record/record.h"

#include "core/base/clock.h"
#include "shim/process/pages.h"
#include "shim/process/python.h"
#include "shim/process/signals.h"

#include <errno.h>
#include <linux/memfd.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    INDEX_SLOTS = 1 << 15,
    LONGEST_SEARCH = 256,
    STACK_FOR_LEARNING = 24 << 10
};

ProcessRecord *the_record;
bool launches_block;

static atomic_bool has_tried;
static atomic_bool is_forgone;
static ProcessRecord *memory;
static int descriptor = -1;
static pid_t owner;
static struct stat its_file;
static _Atomic EntryId pool_index[INDEX_SLOTS];

/* -1 if there is none, and the record is then private. Growing a file past its limit would raise SIGXFSZ. */
static int make_file(void) {
    struct rlimit file_size;
    if (getrlimit(RLIMIT_FSIZE, &file_size) != 0 || file_size.rlim_cur < sizeof(ProcessRecord)) {
        return -1;
    }
    int file = (int)syscall(SYS_memfd_create, RECORD_MAGIC, MFD_CLOEXEC);
    /* A program that closed a standard stream would go on to write its output into the record. */
    if (file >= 0 && (file <= STDERR_FILENO || ftruncate(file, sizeof(ProcessRecord)) != 0)) {
        syscall(SYS_close, file);
        return -1;
    }
    return file;
}

static void make_record(void) {
    int file = make_file();
    int sharing = file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;
    ProcessRecord *record = mmap(NULL, sizeof *record, PROT_READ | PROT_WRITE, sharing, file, 0);
    if (record != MAP_FAILED) {
        memcpy(record->magic, RECORD_MAGIC, sizeof RECORD_MAGIC);
        record->version = RECORD_VERSION;
        record->size = sizeof *record;
        record->pool_used = sizeof(uint32_t);
        if (__atomic_compare_exchange_n(&memory, &(ProcessRecord *){NULL}, record, false, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED)) {
            owner = getpid();
            descriptor = file >= 0 && fstat(file, &its_file) == 0 ? file : -1;
            return;
        }
        munmap(record, sizeof *record);
    }
    syscall(SYS_close, file);
}

ProcessRecord *record_memory(bool may_make) {
    if (may_make && !__atomic_load_n(&memory, __ATOMIC_ACQUIRE)) {
        make_record();
    }
    return __atomic_load_n(&memory, __ATOMIC_ACQUIRE);
}

bool record_start(void) {
    if (!has_tried) {
        int saved_errno = errno;
        signals_defer();
        python_look();
        const char *blocking = getenv("CUDA_LAUNCH_BLOCKING");
        ProcessRecord *record = record_memory(true);
        if (record) {
            RELAXED_STORE(record->healthy_at, clock_milliseconds());
            RELAXED_STORE(launches_block, blocking && strtol(blocking, NULL, 10) == 1);
            __atomic_store_n(&the_record, record, __ATOMIC_RELEASE);
        }
        has_tried = true;
        signals_resume();
        errno = saved_errno;
    }
    return __atomic_load_n(&the_record, __ATOMIC_ACQUIRE);
}

void record_put_off(bool is_put_off) {
    has_tried = is_put_off;
}

void record_forgo(void) {
    is_forgone = true;
    ProcessRecord *record = record_memory(true);
    if (record) {
        RELAXED_STORE(record->is_forgone, true);
    }
}

bool record_is_forgone(void) {
    return is_forgone;
}

/* With more live threads than slots, two share one. */
static ThreadSlot *slot_of_an_ended_thread(uint64_t serial) {
    int saved_errno = errno;
    size_t probe = 0;
    while (probe < RECORD_THREADS &&
           syscall(SYS_tgkill, getpid(), RELAXED_LOAD(RECORD_SLOT(the_record->threads, serial, probe)->id), 0) == 0) {
        probe++;
    }
    errno = saved_errno;
    return RECORD_SLOT(the_record->threads, serial, probe);
}

bool record_claim_thread(void) {
    if (!record_start()) {
        return false;
    }
    uint64_t serial = __atomic_fetch_add(&the_record->threads_seen, 1, __ATOMIC_RELAXED);
    this_thread.serial = (uint32_t)serial + 1;
    this_thread.slot = serial < RECORD_THREADS ? &the_record->threads[serial] : slot_of_an_ended_thread(serial);
    RELAXED_STORE(this_thread.slot->id, (uint32_t)syscall(SYS_gettid));
    RELAXED_STORE(this_thread.slot->wait, WAIT_NONE);
    RELAXED_STORE(this_thread.slot->is_launching, false);
    return true;
}

ThreadSlot record_totals(void) {
    const ProcessRecord *record = __atomic_load_n(&the_record, __ATOMIC_ACQUIRE);
    ThreadSlot totals = {0};
    for (size_t i = 0; record && i < RECORD_THREADS && i < RELAXED_LOAD(record->threads_seen); i++) {
        totals.launches += RELAXED_LOAD(record->threads[i].launches);
        totals.allocated += RELAXED_LOAD(record->threads[i].allocated);
    }
    return totals;
}

uint64_t record_progress(void) {
    ThreadSlot totals = record_totals();
    return thread_progress(&totals);
}

void record_learn(Work *work, void *context) {
    for (size_t depth = 0; depth <= STACK_FOR_LEARNING; depth += PAGE_STEP) {
        if (!page_is_readable((const char *)__builtin_frame_address(0) - depth)) {
            return;
        }
    }
    diagnosis_run(work, context);
}

static EntryId append(Bytes bytes) {
    uint32_t size = (uint32_t)bytes.size;
    uint64_t needed = sizeof size + bytes.size + -bytes.size % sizeof size;
    uint32_t start = RELAXED_LOAD(the_record->pool_used);
    do {
        if (start + needed > sizeof the_record->pool) {
            return 0;
        }
    } while (!__atomic_compare_exchange_n(&the_record->pool_used, &start, start + needed, false, __ATOMIC_RELAXED,
                                          __ATOMIC_RELAXED));
    memcpy(the_record->pool + start, &size, sizeof size);
    memcpy(the_record->pool + start + sizeof size, bytes.data, size);
    return start;
}

static EntryId intern(Bytes bytes) {
    uint64_t hash = hash_add(0, bytes.data, bytes.size);
    EntryId added = 0;
    for (size_t probe = 0; probe < LONGEST_SEARCH; probe++) {
        _Atomic EntryId *slot = RECORD_SLOT(pool_index, hash, probe);
        EntryId known = *slot;
        if (!known) {
            added = added ? added : append(bytes);
            if (!added || atomic_compare_exchange_strong(slot, &known, added)) {
                return added;
            }
        }
        Bytes entry = record_entry(the_record, known);
        if (entry.size == bytes.size && entry.data && memcmp(entry.data, bytes.data, bytes.size) == 0) {
            return known;
        }
    }
    return added;
}

EntryId record_intern(const uint32_t *words, size_t count) {
    return intern(bytes_of(words, count * sizeof *words));
}

EntryId record_intern_text(const char *text) {
    return text ? intern(bytes_of(text, strlen(text) + 1)) : 0;
}

/* A child of vfork shares this memory. */
void record_note_calm_end(void) {
    if (descriptor >= 0 && owner == getpid()) {
        RELAXED_STORE(memory->needs_no_last_word, true);
    }
}

/* The memory stays at its address, as a signal handler may have forked in the middle of a hook. */
void record_after_fork(void) {
    struct stat now;
    if (descriptor < 0) {
        return;
    }
    int saved_errno = errno;
    /* NOLINTNEXTLINE(bugprone-unused-return-value): a child has no way out if this fails */
    (void)mmap(memory, sizeof *memory, PROT_READ | PROT_WRITE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    /* The program may have closed the descriptor, and been given its number again. */
    if (fstat(descriptor, &now) == 0 && now.st_dev == its_file.st_dev && now.st_ino == its_file.st_ino) {
        syscall(SYS_close, descriptor);
    }
    descriptor = -1;
    /* A child may still start CUDA if its parent has not, and then gets a record of its own. */
    memory = the_record;
    errno = saved_errno;
}
