/* usage: calls THREADS
 * Run under the shim. dlsym with a handle gives the hooked function, and with RTLD_DEFAULT the bare one. */
#include "paired.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

enum {
    CALLS = 200000,
    ROUNDS = 100,
    MOST_THREADS = 64
};

typedef int Launch(const void *kernel, int, int, int, int, int, int, int, void *, void *, void *);
typedef int Allocate(void *out, size_t size);

static const char *name;
static void *bare;
static void *hooked;
static Pairs pairs;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* The kernel changes with each launch, which is the dearer case. The thread's own clock leaves out waits for a core. */
static double time_of_one(void *function) {
    static const char kernels[8];
    double start = nanoseconds_of(CLOCK_THREAD_CPUTIME_ID);
    for (int i = 0; i < CALLS; i++) {
        if (name[2] == 'L') {
            ((Launch *)function)(&kernels[i % 8], 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL);
        } else {
            ((Allocate *)function)(NULL, 1);
        }
    }
    return (nanoseconds_of(CLOCK_THREAD_CPUTIME_ID) - start) / CALLS;
}

static void *measure(void *unused) {
    for (int round = 0; round < ROUNDS; round++) {
        double base = time_of_one(bare);
        double other = time_of_one(hooked);
        pthread_mutex_lock(&lock);
        pairs_add(&pairs, base, other);
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

int main(int argc, char **argv) {
    static const char *const names[] = {"cuLaunchKernel", "cuMemAlloc_v2"};
    long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    for (int i = 0; i < 2 && count <= MOST_THREADS; i++) {
        pthread_t threads[MOST_THREADS];
        char title[64];
        name = names[i];
        bare = dlsym(RTLD_DEFAULT, name);
        hooked = dlsym(dlopen(NULL, RTLD_NOW), name);
        if (bare == hooked) {
            fputs("calls: the shim is not preloaded\n", stderr);
            return 2;
        }
        pairs = (Pairs){0};
        for (long thread = 0; thread < count; thread++) {
            pthread_create(&threads[thread], NULL, measure, NULL);
        }
        for (long thread = 0; thread < count; thread++) {
            pthread_join(threads[thread], NULL);
        }
        snprintf(title, sizeof title, "%s, %ld thread%s", name, count, count == 1 ? "" : "s");
        pairs_print(&pairs, title, "ns");
    }
    return 0;
}
