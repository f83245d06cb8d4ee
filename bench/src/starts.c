/* usage: starts TITLE ROUNDS SHIM COMMAND...
 * Times whole runs of COMMAND, bare and under SHIM. Which goes first alternates. */
#include "paired.h"

#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static double milliseconds_of(char **command, const char *shim) {
    pid_t child = 0;
    int status = 0;
    setenv("LD_PRELOAD", shim, 1);
    double start = nanoseconds();
    if (posix_spawnp(&child, command[0], NULL, NULL, command, environ) || waitpid(child, &status, 0) < 0 || status) {
        fprintf(stderr, "starts: %s failed\n", command[0]);
        exit(2);
    }
    return (nanoseconds() - start) / 1e6;
}

int main(int argc, char **argv) {
    Pairs pairs = {0};
    if (argc < 5) {
        return 2;
    }
    char **command = argv + 4;
    milliseconds_of(command, argv[3]);
    for (long round = strtol(argv[2], NULL, 10); round > 0; round--) {
        double first = milliseconds_of(command, round % 2 ? argv[3] : "");
        double second = milliseconds_of(command, round % 2 ? "" : argv[3]);
        pairs_add(&pairs, round % 2 ? second : first, round % 2 ? first : second);
    }
    pairs_print(&pairs, argv[1], "ms");
    return 0;
}
