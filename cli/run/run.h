/* The parts of `cudawhy run`. */
#pragma once

#include "cli/commands.h"

#include <sys/stat.h>

enum {
    EXIT_CANNOT_EXECUTE = 126, /* as in a shell */
    EXIT_NOT_FOUND = 127
};

/* Adds the shim to LD_PRELOAD in this process's environment. False after a complaint. */
bool preload_shim(Arena *arena);

/* Says so if the loader will not preload anything into this program. */
void warn_if_unwatchable(Arena *arena, const char *program);

/* Leaves a process behind that waits for this one to end, and then logs the findings that were held if it crashed, or
 * `at_127` if that is its exit status. The program runs on without one if it cannot be started. */
void watcher_start(Arena *arena, const char *at_127);

/* Another process's view of this one, through descriptors that outlive our exec. */
typedef struct {
    int folder; /* in /proc */
    int pidfd;  /* -1 before Linux 5.3 */
} Watched;

Watched watched_self(void);

typedef enum {
    STILL_RUNNING,
    ENDING, /* or only its first thread is */
    ENDED
} Life;

/* Sets the status as waitpid would, once it is ending; to 0 if its parent took that first, before Linux 6.15. */
Life watched_life(Watched process, int *status);

/* Whether it has that file open, as far as can be seen. */
bool watched_has_open(Watched process, const struct stat *file);

/* Logs why the loader is going to refuse the program, if it is. Returns the findings for a function that the loader
 * will miss only if it is called, or NULL. */
const char *explain_start(Arena *arena, const char *program);

/* Logs the cause, and returns our exit status. */
int explain_failed_exec(Arena *arena, const char *program, int error);
