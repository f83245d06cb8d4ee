/* usage: calls THREADS
 * Run under the shim. dlsym with a handle gives the hooked function, and with RTLD_DEFAULT the bare one.
 * Python loads this as a library, and calls time_launches. */
#include "paired.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

enum {
    CALLS = 200000,
    ROUNDS = 40,
    CROWD = 1000000,
    MOST_THREADS = 64
};

typedef struct {
    int (*launch)(const void *kernel, int, int, int, int, int, int, int, void *, void *, void *);
    int (*wait)(void *stream);
    int (*allocate)(void *out, size_t size);
    int (*release)(void *memory);
    int (*multiply)(long, long, long, long, long, long, long, long, long, long, long, long, long, long, long, long,
                    long, long, long);
} Driver;

typedef void Batch(const Driver *driver);

static Batch *batch;
static Driver bare;
static Driver hooked;
static Pairs pairs;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static Driver driver_in(void *handle) {
    return (Driver){dlsym(handle, "cuLaunchKernel"), dlsym(handle, "cuStreamSynchronize"),
                    dlsym(handle, "cuMemAlloc_v2"), dlsym(handle, "cuMemFree_v2"), dlsym(handle, "cublasGemmEx")};
}

/* The kernel changes with each launch, which is the dearer case. */
static void launches(const Driver *driver) {
    static const char kernels[8];
    for (int i = 0; i < CALLS; i++) {
        driver->launch(&kernels[i % 8], 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL);
    }
}

static void waits(const Driver *driver) {
    char stream;
    for (int i = 0; i < CALLS; i++) {
        driver->wait(&stream);
    }
}

static void allocations(const Driver *driver) {
    void *memory = NULL;
    for (int i = 0; i < CALLS; i++) {
        driver->allocate((void *)&memory, 1);
        driver->release(memory);
    }
}

static void products(const Driver *driver) {
    for (int i = 0; i < CALLS; i++) {
        driver->multiply(i, 0, 0, 64, 64, 64, 0, 0, 0, 64, 0, 0, 64, 0, 0, 0, 64, 68, -1);
    }
}

static void make_a_crowd(void) {
    void *memory = NULL;
    for (int i = 0; i < CROWD; i++) {
        hooked.allocate((void *)&memory, 1 + (size_t)i % 4096);
    }
}

/* The thread's own clock leaves out waits for a core. */
static double time_of_one(const Driver *driver) {
    double start = nanoseconds_of(CLOCK_THREAD_CPUTIME_ID);
    batch(driver);
    return (nanoseconds_of(CLOCK_THREAD_CPUTIME_ID) - start) / CALLS;
}

static void *measure(void *unused) {
    for (int round = 0; round < ROUNDS; round++) {
        double base = time_of_one(&bare);
        double other = time_of_one(&hooked);
        pthread_mutex_lock(&lock);
        pairs_add(&pairs, base, other);
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

/* The calling thread is one of them. */
static void time_on_threads(Batch *calls, const char *title, long count) {
    pthread_t threads[MOST_THREADS];
    bare = driver_in(RTLD_DEFAULT);
    hooked = driver_in(dlopen(NULL, RTLD_NOW));
    if (bare.launch == hooked.launch) {
        fputs("calls: the shim is not preloaded\n", stderr);
        exit(2);
    }
    batch = calls;
    pairs = (Pairs){0};
    for (long thread = 1; thread < count; thread++) {
        pthread_create(&threads[thread], NULL, measure, NULL);
    }
    measure(NULL);
    for (long thread = 1; thread < count; thread++) {
        pthread_join(threads[thread], NULL);
    }
    pairs_print(&pairs, title, "ns");
    fflush(stdout);
}

void time_launches(const char *title);
void time_launches(const char *title) {
    time_on_threads(launches, title, 1);
}

int main(int argc, char **argv) {
    static const char *const names[] = {"a launch", "a wait", "a cuBLAS product", "an allocation and its free",
                                        "the same with a million live"};
    Batch *const batches[] = {launches, waits, products, allocations, allocations};
    long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    for (int i = 0; i < 5 && count <= MOST_THREADS; i++) {
        if (i == 4) {
            make_a_crowd();
        }
        char title[64];
        snprintf(title, sizeof title, "%s, %ld thread%s", names[i], count, count == 1 ? "" : "s");
        time_on_threads(batches[i], title, count);
    }
    return 0;
}
