/* What the processes of a job are doing at one moment. It is plain data, as it travels between hosts in JSON.
 * An arena owns everything. Strings may be NULL unless a comment says otherwise, and times are in milliseconds. */
#pragma once

#include "core/facts/rank.h"
#include "core/facts/record_layout.h"

typedef enum {
    LATENESS_USUAL,
    LATENESS_LONG,
    LATENESS_OVERDUE,
    LATENESS_COUNT
} Lateness;

enum {
    SHORTEST_TELLING_WAIT = 1000 /* any job is caught in shorter ones all the time */
};

typedef struct {
    WaitKind kind;
    Lateness lateness;
    const char *call;   /* never NULL */
    const char *thread; /* its name, unless it is the first */
    const char *at;     /* "at train.py:41"; for a launch, that of the one before it */
    const char *line;   /* the same with its folder and statement */
    uint64_t length;
    uint64_t longest_before; /* at that site */
} ThreadWait;

/* Collectives in a row that are alike. */
typedef struct {
    uint64_t first; /* its number in the communicator, from 1 */
    uint64_t times;
    const char *name; /* this and the type are never NULL */
    const char *type;
    uint64_t count;
    int root; /* -1 if it has none */
    const char *at;
    bool is_replayed;
} CollectiveRun;

/* One rank's end of a communicator. The first fields are as in a CommunicatorSlot. */
typedef struct {
    uint64_t id;
    int rank;
    int size; /* 0 if it is unknown */
    int colour;
    CommunicatorState state;
    bool is_split;
    bool is_set_up;
    bool is_counted; /* `made` can be trusted */
    uint64_t made;
    uint64_t finished;           /* so many are known to have ended */
    uint64_t quiet;              /* since it last changed */
    const char *at;              /* of its set-up, or of its closing */
    LIST_OF(CollectiveRun) runs; /* in order, and only the telling ones */
} Membership;

/* Those that were launched, and are not known to have ended. */
typedef struct {
    StringList lines;
    uint64_t count;
    const char *suspect; /* the only name among them, or else among the program's own */
    bool suspect_is_alone;
    bool has_own;
    bool has_others; /* than NCCL's */
    bool has_nccls;
    bool is_whole;
} RunningKernels;

typedef struct {
    const char *host; /* this and the name are never NULL */
    const char *name;
    int pid;
    uint64_t started; /* tells it from others that have had its number */
    const char *rank; /* "MPI rank 3" */
    JobPlace place;
    bool is_python;
    bool is_stopped;
    bool is_working;
    bool is_under_the_shim;
    bool may_hide_ranks; /* it uses NCCL, and its record is missing or has dropped communicators */
    bool has_exited;     /* only the watcher of `run` still knows such a process */
    size_t host_number;  /* from 1 if all its user's processes there were looked at; otherwise 0 */
    const char *last_seen;
    LIST_OF(ThreadWait) waits; /* the most telling first */
    RunningKernels kernels;
    LIST_OF(Membership) memberships;
} Activity;

typedef struct {
    LIST_OF(Activity *) processes; /* those of one host are together */
    size_t hosts_covered;
} Job;

/* NULL unless it has one that tells something. A process that is stopped only seems to wait. */
static inline const ThreadWait *activity_wait(const Activity *process) {
    const ThreadWait *wait =
        process->waits.count && !process->is_stopped && !process->has_exited ? process->waits.items : NULL;
    return wait && wait->length >= SHORTEST_TELLING_WAIT ? wait : NULL;
}

/* NULL if the runs do not have that number. */
static inline const CollectiveRun *collective_numbered(const Membership *membership, uint64_t number) {
    return LIST_FIND(run, membership->runs, number - run->first < run->times);
}
