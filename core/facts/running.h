/* Another process, as /proc shows it. Nothing here stops, signals or traces it. Results belong to the arena. */
#pragma once

#include "core/facts/host.h"

#include <sys/types.h>

typedef struct {
    const char *path; /* as the process sees it */
    bool is_replaced; /* or deleted, since it was loaded */
} LoadedFile;

typedef struct {
    int pid;
    int error; /* 0; ESRCH if it has gone; EACCES if it is not ours to read. Then little else is set */
    uid_t user;
    int parent;
    bool is_a_plain_fork; /* with no exec since */
    const char *name;
    char state;       /* as `ps` shows it */
    uint64_t started; /* in clock ticks */
    time_t began;
    int64_t clock_ahead; /* of ours, in milliseconds */
    const char *program;
    Bytes command;
    Host host;
    LIST_OF(LoadedFile) files; /* those with code */
    bool maps_a_record;
    int record;         /* its descriptor for that, or -1 */
    StringList devices; /* the nodes of the GPUs that it has open */
} RunningProcess;

typedef LIST_OF(RunningProcess *) RunningProcesses;

RunningProcess *running_read(Arena *arena, int pid);

/* Only one field each. If it cannot be read, they give the present time, and false. */
time_t running_began(Arena *arena, int pid);
bool running_is_a_plain_fork(Arena *arena, int pid);

/* The user's processes that have CUDA loaded or a record, by number. Other copies of this program are left out. */
RunningProcesses running_with_cuda(Arena *arena, uid_t user);

/* The first whose name matches one of the shell patterns, or NULL. */
const LoadedFile *running_file(const RunningProcess *process, const char *patterns);

static inline bool state_is_stopped(char state) {
    return state == 'T' || state == 't';
}

/* 0 once it has begun to end, or its number has gone to another. */
char running_state_now(const RunningProcess *process);

typedef struct {
    uint32_t own_id; /* as its process numbers it, which differs in a container */
    bool is_first;
    bool is_running;
    const char *name;
} RunningThread;

typedef LIST_OF(RunningThread) RunningThreads;

/* Empty once the process has gone. */
RunningThreads running_threads(Arena *arena, const RunningProcess *process);
