/* usage: kernels NAME[=THREADS]...
 * Launches each named kernel through the runtime and prints the result. Any other name launches a null pointer, but for
 * "wait", which synchronises, and "thread", which hands the later arguments to a new thread. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KERNEL(name)                                                                                                   \
    extern "C" __global__ void name() {                                                                                \
    }
KERNEL(crash)
KERNEL(one)
KERNEL(two)
KERNEL(three)
KERNEL(four)

static const struct {
    const char *name;
    void (*kernel)();
} kernels[] = {{"crash", crash}, {"one", one}, {"two", two}, {"three", three}, {"four", four}};

static cudaError_t launch(const char *name, unsigned threads) {
    const void *chosen = NULL;
    for (const auto &each : kernels) {
        chosen = strcmp(each.name, name) == 0 ? (const void *)each.kernel : chosen;
    }
    return cudaLaunchKernel(chosen, 1, threads, NULL, 0, 0);
}

static void *follow(void *arguments) {
    for (char **next = (char **)arguments; *next; next++) {
        const char *name = strsep(next, "=");
        if (strcmp(name, "thread") == 0) {
            pthread_t thread;
            pthread_create(&thread, NULL, follow, next + 1);
            pthread_join(thread, NULL);
            break;
        }
        printf("%d ", strcmp(name, "wait") == 0 ? cudaDeviceSynchronize() : launch(name, *next ? atoi(*next) : 1));
    }
    return NULL;
}

int main(int, char **argv) {
    follow(argv + 1);
}
