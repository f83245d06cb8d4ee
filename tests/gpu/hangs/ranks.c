/* usage: ranks MISTAKE. One rank of an NCCL job, of which the last makes the mistake. It runs on a real GPU and on the
 * simulator. The comments mark the lines that tests look for. */
#include <cuda.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    FLOAT32 = 7,
    COUNT = 1024,
    STEPS = 41
};

typedef struct {
    char bytes[128];
} Id;

int ncclGetUniqueId(Id *id);
int ncclCommInitRank(void **out, int size, Id id, int rank);
int ncclCommSplit(void *whole, int colour, int key, void **out, void *config);
int ncclCommDestroy(void *communicator);
int ncclAllReduce(CUdeviceptr from, CUdeviceptr to, size_t count, int type, int how, void *communicator, CUstream on);
int ncclAllGather(CUdeviceptr from, CUdeviceptr to, size_t count, int type, void *communicator, CUstream on);
int ncclBroadcast(CUdeviceptr from, CUdeviceptr to, size_t count, int type, int root, void *communicator, CUstream on);

static const char *mistake;
static int rank;
static int size;
static CUstream stream;
static CUdeviceptr items;

static void check(int result) {
    if (result) {
        fprintf(stderr, "error %d\n", result);
        exit(1);
    }
}

static bool is(const char *name) {
    return strcmp(mistake, name) == 0;
}

static bool errs(const char *name) {
    return is(name) && rank == size - 1;
}

static void sleep_if(bool sleeps) {
    if (sleeps) {
        pause();
    }
}

static int number_in(const char *variable, const char *otherwise) {
    const char *value = getenv(variable) ? getenv(variable) : getenv(otherwise);
    return value ? (int)strtol(value, NULL, 10) : 0;
}

static Id shared_id(const char *name) {
    Id id;
    FILE *file = rank == 0 ? fopen("id.part", "w") : NULL;
    if (file) {
        check(ncclGetUniqueId(&id) || fwrite(&id, sizeof id, 1, file) != 1 ? 1 : 0);
        check(fclose(file) || rename("id.part", name));
    }
    while (!(file = fopen(name, "r"))) {
        usleep(10000);
    }
    check(fread(&id, sizeof id, 1, file) != 1);
    fclose(file);
    return id;
}

static void *join(const char *name) {
    void *communicator = NULL;
    Id id = shared_id(name);
    check(ncclCommInitRank(&communicator, size + errs("count"), id, rank)); /* join */
    return communicator;
}

static void reduce(void *communicator, size_t count) {
    check(ncclAllReduce(items, items, count, FLOAT32, 0, communicator, stream)); /* reduce */
}

static void finish(void) {
    check(cuStreamSynchronize(stream)); /* finish */
}

static void step(void *communicator) {
    reduce(communicator, COUNT);
    finish();
}

/* The first rank replays a graph where the others make their collectives one by one. */
static void replay(void *world) {
    CUgraph graph = NULL;
    CUgraphExec executable = NULL;
    if (rank == 0) {
        check(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
        reduce(world, COUNT);
        reduce(world, COUNT);
        check(cuStreamEndCapture(stream, &graph));
        check(cuGraphInstantiateWithFlags(&executable, graph, 0));
    }
    for (int i = 0; i < 10; i++) {
        if (rank == 0) {
            check(cuGraphLaunch(executable, stream));
            finish();
        } else {
            sleep_if(i == 5 && errs("graph"));
            step(world);
            step(world);
        }
    }
}

/* The last rank's partner waits for it, and all the others wait for them both. */
static void work_in_pairs(void *world) {
    void *pair = NULL;
    sleep_if(errs("split"));
    check(ncclCommSplit(world, rank / 2, rank, &pair, NULL)); /* split */
    step(pair);
    sleep_if(errs("chain"));
    step(pair);
}

static void use_in_another_order(void *world) {
    void *other = join("other");
    step(other);
    step(errs("order") ? other : world);
}

static void make_the_mistake(void *world) {
    if (errs("asleep") || errs("dead") || errs("closed")) {
        check(cuMemcpyHtoD(items, &rank, sizeof rank));   /* load */
        check(is("closed") ? ncclCommDestroy(world) : 0); /* close */
        sleep_if(!is("dead"));
        _exit(1);
    }
    if (errs("kind")) {
        check(ncclAllGather(items, items + COUNT * sizeof(float), COUNT / 4, FLOAT32, world, stream)); /* gather */
    } else if (errs("size")) {
        reduce(world, (size_t)COUNT * COUNT);
    } else {
        reduce(world, COUNT);
    }
    while (is("asleep") && rank == 1 && cuStreamQuery(stream) == CUDA_ERROR_NOT_READY) { /* poll */
        usleep(1000);
    }
    finish();
}

int main(int argc, char **argv) {
    mistake = argv[argc - 1];
    rank = number_in("RANK", "OMPI_COMM_WORLD_RANK");
    size = number_in("WORLD_SIZE", "OMPI_COMM_WORLD_SIZE");
    CUcontext context = NULL;
    check(cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context));
    check(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    check(cuMemAlloc(&items, (size_t)COUNT * COUNT * sizeof(float))); /* allocate */
    sleep_if(errs("late"));
    void *world = join("world");
    /* NCCL refuses it, so it must not count. */
    if (errs("asleep")) {
        check(!ncclBroadcast(items, items, COUNT, FLOAT32, size, world, stream));
    }
    for (int i = 0; i < STEPS; i++) {
        step(world);
    }
    puts("ready");
    fflush(stdout);
    if (is("graph")) {
        replay(world);
    } else if (is("chain") || is("split")) {
        work_in_pairs(world);
    } else if (is("order")) {
        use_in_another_order(world);
    }
    do {
        make_the_mistake(world);
    } while (is("none"));
    pause();
}
