/* usage: starts TITLE SECONDS LANES SHIM COMMAND...
 * Times whole runs of COMMAND, bare and under SHIM, in that many lanes at once. Which goes first alternates. */
#include "paired.h"

#include <pthread.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_LANES = 16
};

static char **command;
static char **with_shim;
static double deadline;
static Pairs pairs;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static double milliseconds_of(int shimmed) {
    pid_t child = 0;
    int status = 0;
    double start = nanoseconds();
    if (posix_spawnp(&child, command[0], NULL, NULL, command, shimmed ? with_shim : environ) ||
        waitpid(child, &status, 0) < 0 || status) {
        fprintf(stderr, "starts: %s failed\n", command[0]);
        exit(2);
    }
    return (nanoseconds() - start) / 1e6;
}

static void *measure(void *lane) {
    for (int shim_first = (int)((size_t)lane % 2); nanoseconds() < deadline; shim_first = !shim_first) {
        double first = milliseconds_of(shim_first);
        double second = milliseconds_of(!shim_first);
        pthread_mutex_lock(&lock);
        pairs_add(&pairs, shim_first ? second : first, shim_first ? first : second);
        pthread_mutex_unlock(&lock);
    }
    return NULL;
}

int main(int argc, char **argv) {
    size_t lanes = argc > 5 ? strtoul(argv[3], NULL, 10) : 0;
    size_t variables = 0;
    while (environ[variables]) {
        variables++;
    }
    with_shim = (char **)calloc(variables + 2, sizeof *with_shim);
    if (!lanes || lanes > MOST_LANES || !with_shim || asprintf(&with_shim[variables], "LD_PRELOAD=%s", argv[4]) < 0) {
        return 2;
    }
    memcpy((void *)with_shim, (void *)environ, variables * sizeof *with_shim);
    command = argv + 5;
    milliseconds_of(1);
    deadline = nanoseconds() + 1e9 * strtod(argv[2], NULL);
    pthread_t threads[MOST_LANES];
    for (size_t lane = 0; lane < lanes; lane++) {
        pthread_create(&threads[lane], NULL, measure, (void *)lane);
    }
    for (size_t lane = 0; lane < lanes; lane++) {
        pthread_join(threads[lane], NULL);
    }
    pairs_print(&pairs, argv[1], "ms");
    return 0;
}
