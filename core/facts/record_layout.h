/* The record as it lies in memory. shim/record writes it while others read, so a reader trusts nothing in it.
 * docs/architecture.md explains it. Raise RECORD_VERSION with any change. */
#pragma once

#include "core/base/hash.h"
#include "core/base/relaxed.h"
#include "core/knowledge/collectives.h"

#include <stdbool.h>

#define RECORD_MAGIC "cudawhy record"

enum {
    RECORD_VERSION = 4,
    RECORD_THREADS = 512,
    RECORD_LAUNCHES = 8192,
    RECORD_QUEUES = 1024,
    RECORD_ALLOCATIONS = 8192,
    RECORD_FREES = 512,
    RECORD_CAPTURES = 32,
    RECORD_FORKS = 4,
    RECORD_COMMUNICATORS = 64,
    RECORD_COLLECTIVES = 512, /* of each communicator */
    RECORD_HELD = 32,
    RECORD_POOL_SIZE = 1536 << 10,
    RECORD_PROBES = 16, /* a key lies in one of this many slots, from its hash on */
    KEY_BEING_WRITTEN = 1,
    LONGEST_POLL_GAP = 2000 /* in milliseconds; a thread that asks less often is not waiting */
};

/* Names an entry of the pool: its 32-bit size, and then a string or one of the lists of 32-bit words below. Equal
 * entries have one id. 0 is none. */
typedef uint32_t EntryId;

/* The first word of a list, and what follows it. */
typedef enum {
    ENTRY_PYTHON_SITE = 1, /* file, line, function */
    ENTRY_NATIVE_SITE,     /* for each frame, innermost first: file (empty for the executable), return address in it */
    ENTRY_KERNEL, /* mangled name, the file that holds or launched it, whether it was loaded from no file, parameters,
                     whether that file is a framework's or NVIDIA's */
    ENTRY_GRAPH,  /* whether the list is whole, and for each kernel in it: kernel, site of its capture */
    ENTRY_PARAMETERS, /* for each parameter of a kernel: offset, size */
    ENTRY_COLLECTIVES /* those of a graph, for the shim alone */
} EntryKind;

enum {
    KERNEL_WORD_PARAMETERS = 4,
    KERNEL_WORD_IS_A_LIBRARYS
};

/* Counts the waits and marks that have begun. A launch is stamped once it has been made, so a wait that began at stamp
 * N covers the launches with stamps up to N. */
typedef uint64_t Stamp;

/* What a wait can cover: a stream, by its handle and how often that was reused, or one of these, added to the handle of
 * its context. */
enum {
    QUEUE_OF_CONTEXT = 0,
    QUEUE_OF_LEGACY_STREAM = 1,
    QUEUE_OF_BLOCKING_STREAMS = 2
};

/* What a call that has not returned is waiting for. */
typedef enum {
    WAIT_NONE,
    WAIT_FOR_GPU,
    WAIT_IN_LAUNCH, /* for room in the GPU's queue */
    WAIT_POLLING,   /* the thread keeps asking, and is told that the work is not done */
    WAIT_LOADING,
    WAIT_COMPILING,
    WAIT_FOR_RANKS,
    WAIT_KIND_COUNT
} WaitKind;

/* Times here and below are milliseconds of CLOCK_MONOTONIC. */
typedef struct {
    uint64_t launches;
    uint64_t allocated; /* whether freed since or not */
    uint64_t since;     /* the start of its wait, or of its last one */
    uint64_t polled_at; /* 0 unless it waits by asking again and again */
    uint32_t id;        /* as its own process numbers it */
    uint32_t longest;   /* of the waits that have ended at that site */
    EntryId call;       /* the name of the function that the program called */
    EntryId site;       /* of that call */
    EntryId last_site;  /* of that call or of its last launch, whichever came later */
    uint8_t wait;       /* a WaitKind */
    bool is_launching;  /* a launch cannot afford the clock, so the reader times it */
} __attribute__((aligned(64))) ThreadSlot;

_Static_assert(sizeof(ThreadSlot) == 64, "a launch writes one cache line");

/* All the launches of one kernel or graph, from one site, on one stream and by one thread. */
typedef struct {
    uint64_t key;
    Stamp stamp;        /* of the latest */
    Stamp stamp_before; /* of the one before, or 0 */
    uint64_t number;    /* of the latest, among its thread's launches */
    uint64_t queue;
    uint64_t context;
    EntryId work;
    EntryId site;
    EntryId python_before; /* on a thread that runs no Python: the line of the last launch that did */
    uint16_t thread;
    bool is_blocking;   /* the legacy stream waits for its stream */
    bool is_a_librarys; /* the kernel is a framework's or NVIDIA's */
} LaunchSlot;

_Static_assert(sizeof(LaunchSlot) == 64, "a launch writes one cache line");

/* The latest unfinished launch that lost its slot. */
typedef struct {
    Stamp stamp;
    uint64_t context;
} Dropped;

typedef struct {
    uint64_t key;
    Stamp finished; /* launches up to here are known to have ended well */
    Dropped dropped;
    /* Another queue was told at `joined_at` to wait for this one's launches up to `joined_up_to`. */
    uint64_t joined_by;
    Stamp joined_at;
    Stamp joined_up_to;
} QueueSlot;

typedef enum {
    MEMORY_PLAIN,
    MEMORY_FROM_POOL, /* of CUDA's, in stream order */
    MEMORY_MAPPED,    /* one piece of a range of virtual memory */
    MEMORY_MANAGED,
    MEMORY_PINNED,
    MEMORY_REGISTERED /* the program's own host memory */
} MemoryKind;

typedef struct {
    uint64_t address;
    uint64_t size;
    EntryId python_site;
    EntryId native_site;
    uint8_t kind;
    uint8_t api; /* of the call that the program made */
} AllocationSlot;

typedef struct {
    AllocationSlot allocation;
    EntryId site;
} FreeSlot;

typedef struct {
    EntryId function; /* its name; 0 if there is no such call */
    EntryId site;
    uint32_t thread; /* as the kernel numbers it */
    int32_t result;
} CallMark;

/* A stream that has come into a capture by waiting for one of its events. */
typedef struct {
    uint64_t queue;
    EntryId site;
    bool has_event; /* it has recorded one since, as it must before it can be joined */
} ForkSlot;

/* A capture keeps its slot after its end, until another needs it. */
typedef struct {
    uint64_t key; /* the queue on which it began, or 0 once it has ended */
    uint64_t stream;
    uint64_t context;
    uint64_t serial;
    uint32_t mode;
    CallMark began;
    CallMark broken_by;
    ForkSlot forks[RECORD_FORKS];
} CaptureSlot;

typedef struct {
    uint64_t count;
    int32_t root; /* -1 if it has none */
    EntryId site; /* in a graph, that of its capture */
    uint8_t kind; /* a CollectiveKind */
    uint8_t type; /* NCCL's number */
    bool is_replayed;
} Collective;

typedef struct {
    uint64_t number; /* from 1; 0 while it is written */
    Stamp stamp;
    uint64_t queue;
    uint64_t context;
    Collective collective;
} CollectiveSlot;

typedef enum {
    COMMUNICATOR_OPEN,
    COMMUNICATOR_CLOSING,
    COMMUNICATOR_CLOSED
} CommunicatorState;

/* One rank's end of an NCCL communicator. It keeps its slot once it is closed, until another needs it. */
typedef struct {
    uint64_t id; /* the same in every rank. All that come of one split share it, and differ in colour */
    uint64_t made;
    uint64_t changed_at; /* by a collective, its set-up or its closing */
    int32_t rank;        /* after a split, these two are still those of the communicator that was split */
    int32_t size;
    int32_t colour;
    EntryId site;       /* of its set-up, or of its closing */
    uint32_t uncounted; /* collectives that were captured into graphs whose replays the shim cannot follow */
    uint8_t state;
    bool is_split;
    bool is_set_up;
    bool is_followed; /* its handle is known, so its collectives are seen */
    CollectiveSlot collectives[RECORD_COLLECTIVES];
} CommunicatorSlot;

typedef struct {
    uint64_t key;      /* 0 if the slot is empty */
    uint64_t progress; /* of all threads when it was held, if more makes it lapse; otherwise UINT64_MAX */
    char text[2032];   /* the finding, cut to fit */
} HeldSlot;

typedef struct {
    char magic[16];
    uint32_t version;
    uint32_t size;
    uint32_t pool_used;
    bool has_dropped_allocations;
    bool has_dropped_communicators;
    bool needs_no_last_word; /* the process is ending well, or has said why not */
    bool is_forgone;         /* the shim was loaded after CUDA had started, and writes nothing here */
    uint64_t threads_seen;
    uint64_t frees_seen;
    Dropped dropped;     /* on a queue that has since lost its slot too */
    uint64_t healthy_at; /* the last wait that worked */
    ThreadSlot threads[RECORD_THREADS];
    LaunchSlot launches[RECORD_LAUNCHES];
    QueueSlot queues[RECORD_QUEUES];
    AllocationSlot allocations[RECORD_ALLOCATIONS];
    FreeSlot frees[RECORD_FREES];
    CaptureSlot captures[RECORD_CAPTURES];
    HeldSlot held[RECORD_HELD];
    CommunicatorSlot communicators[RECORD_COMMUNICATORS];
    uint8_t pool[RECORD_POOL_SIZE];
} ProcessRecord;

#define RECORD_SLOT(table, hash, probe) (&(table)[((hash) + (probe)) % (sizeof(table) / sizeof *(table))])

/* It grows whenever the thread gets on with its work. */
static inline uint64_t thread_progress(const ThreadSlot *thread) {
    return RELAXED_LOAD(thread->launches) + RELAXED_LOAD(thread->allocated);
}
