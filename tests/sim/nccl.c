/* As much of NCCL as a hang needs. Ranks meet in a file, whose name is the id. A collective holds up its rank's GPU
 * until every rank has made the same one. No data moves. */
#include <cuda.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes" /* programs declare what they use */

enum {
    MOST_RANKS = 64,
    MOST_PENDING = 4096,
    INVALID_ARGUMENT = 4,
    SYSTEM_ERROR = 2
};

typedef struct {
    char path[128];
} Id;

typedef struct {
    atomic_int size;
    atomic_int joined;
    atomic_int splitting;
    atomic_int colours[MOST_RANKS];
    _Atomic uint32_t finished;
    _Atomic uint32_t made[MOST_RANKS];
    _Atomic uint64_t signatures[MOST_RANKS][MOST_PENDING];
} Meeting;

typedef struct {
    Id id;
    Meeting *meeting;
    int rank;
    int size;
} Communicator;

typedef struct {
    const Communicator *communicator;
    uint64_t signature;
} Operation;

int ncclGetUniqueId(Id *id) {
    static int count;
    *id = (Id){""};
    snprintf(id->path, sizeof id->path, "nccl-%d-%d", getpid(), count++);
    return 0;
}

/* Ranks that disagree about their number wait for the largest. */
static void meet(Meeting *meeting, atomic_int *count, int size) {
    for (int seen = meeting->size; seen < size && !atomic_compare_exchange_strong(&meeting->size, &seen, size);) {
    }
    for (++*count; *count < meeting->size;) {
        usleep(1000);
    }
}

int ncclCommInitRank(Communicator **out, int size, Id id, int rank) {
    int file = open(id.path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0 || ftruncate(file, sizeof(Meeting)) != 0) {
        return SYSTEM_ERROR;
    }
    *out = malloc(sizeof **out);
    **out = (Communicator){id, mmap(NULL, sizeof(Meeting), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0), rank, size};
    close(file);
    meet((*out)->meeting, &(*out)->meeting->joined, size);
    return 0;
}

int ncclCommSplit(Communicator *whole, int colour, int key, Communicator **out, void *config) {
    (void)key;
    (void)config;
    whole->meeting->colours[whole->rank] = colour;
    meet(whole->meeting, &whole->meeting->splitting, whole->size);
    int rank = 0;
    int size = 0;
    for (int other = 0; other < whole->size; other++) {
        size += whole->meeting->colours[other] == colour;
        rank += whole->meeting->colours[other] == colour && other < whole->rank;
    }
    Id id = {""};
    snprintf(id.path, sizeof id.path, "%.100s-%d", whole->id.path, colour);
    return ncclCommInitRank(out, size, id, rank);
}

int ncclCommDestroy(Communicator *communicator) {
    (void)communicator;
    return 0;
}

static bool all_have_made(const Communicator *own, uint32_t number) {
    bool have = true;
    for (int rank = 0; rank < own->size; rank++) {
        have =
            have && own->meeting->made[rank] >= number &&
            own->meeting->signatures[rank][number % MOST_PENDING] == own->meeting->signatures[0][number % MOST_PENDING];
    }
    return have;
}

static void perform(void *data) {
    const Operation *operation = data;
    const Communicator *own = operation->communicator;
    Meeting *meeting = own->meeting;
    uint32_t number = meeting->made[own->rank] + 1;
    meeting->signatures[own->rank][number % MOST_PENDING] = operation->signature;
    meeting->made[own->rank] = number;
    for (uint32_t finished = 0; all_have_made(own, (finished = meeting->finished) + 1);) {
        atomic_compare_exchange_strong(&meeting->finished, &finished, finished + 1);
    }
    cuStreamWaitValue32(NULL, (CUdeviceptr)&meeting->finished, number, 0);
}

/* A graph may run it at any time, so it is never freed. */
static int enqueue(const Communicator *communicator, CUstream stream, uint64_t signature) {
    Operation *operation = malloc(sizeof *operation);
    *operation = (Operation){communicator, signature};
    return cuLaunchHostFunc(stream, perform, operation) != CUDA_SUCCESS;
}

int ncclAllReduce(const void *from, void *to, size_t count, int type, int how, Communicator *communicator,
                  CUstream stream) {
    (void)from;
    (void)to;
    return enqueue(communicator, stream, count << 16 | (uint64_t)type << 8 | (uint64_t)how);
}

int ncclAllGather(const void *from, void *to, size_t count, int type, Communicator *communicator, CUstream stream) {
    return ncclAllReduce(from, to, count, type, 0xff, communicator, stream);
}

int ncclBroadcast(const void *from, void *to, size_t count, int type, int root, Communicator *communicator,
                  CUstream stream) {
    return root >= communicator->size ? INVALID_ARGUMENT
                                      : ncclAllReduce(from, to, count, type, 0x80 + root, communicator, stream);
}
