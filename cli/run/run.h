/* The parts of `cudawhy run`. */
#pragma once

#include "cli/commands.h"

#include <stdint.h>
#include <sys/types.h>

enum {
    EXIT_CANNOT_EXECUTE = 126, /* as in a shell */
    EXIT_NOT_FOUND = 127
};

/* Adds the shim to LD_PRELOAD in this process's environment. False after a complaint. */
bool preload_shim(Arena *arena);

/* Says so if the loader will not preload anything into this program. */
void warn_if_unwatchable(Arena *arena, const char *program);

/* An idle child, which gets the signals that are sent to our whole process group or control group.
 * Zeroed if it could not be started; it then gets none. It ends with us. */
typedef struct {
    pid_t pid;
    int input;
    uint64_t earlier; /* what its forerunners got, and nobody has asked about */
} Witness;

Witness witness_start(void);
void witness_end(Witness witness);

/* Whether it got this signal since the last such question. */
bool witness_got(Witness *witness, int signal);

/* Runs the program to its end and passes on the signals that reach us, and not it, meanwhile.
 * Returns the status from waitpid, or -1 with errno set if it could not be started. */
int supervise(const char *program, char **argv);

/* Ends as the program did: by the same signal, or by returning its exit status. */
int end_like(int wait_status);

/* Each logs the cause, if it finds one. The first returns our exit status. */
int explain_failed_exec(Arena *arena, const char *program, int error);
void explain_exit_status(Arena *arena, const char *program, int status);
