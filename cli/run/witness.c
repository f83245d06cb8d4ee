/* Nothing in a signal tells whether it was sent to one process or to many. A process that blocks them all does.
 * It is cat, and no copy of ours, so that a signal for every process named cudawhy still counts as ours alone. */
#include "cli/run/run.h"
#include "core/base/file.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

Witness witness_start(void) {
    int input[2];
    if (pipe2(input, O_CLOEXEC) != 0) {
        return (Witness){0};
    }
    pid_t pid = fork();
    if (pid == 0) {
        sigset_t all;
        sigfillset(&all);
        sigprocmask(SIG_SETMASK, &all, NULL);
        dup2(input[0], STDIN_FILENO);
        fcntl(STDIN_FILENO, F_SETFD, 0);
        execle("/bin/cat", "cat", NULL, (char *[]){NULL});
        _exit(EXIT_NOT_FOUND);
    }
    close(input[0]);
    if (pid < 0) {
        close(input[1]);
        return (Witness){0};
    }
    return (Witness){.pid = pid, .input = input[1]};
}

void witness_end(Witness witness) {
    if (witness.pid) {
        close(witness.input);
        kill(witness.pid, SIGKILL);
        waitpid(witness.pid, NULL, 0);
    }
}

static uint64_t signals_pending(pid_t pid) {
    static const char field[] = "\nShdPnd:";
    SCOPED_ARENA(arena);
    const char *status = file_text(&arena, text_format(&arena, "/proc/%d/status", pid));
    const char *mask = status && !strstr(status, "\nState:\tZ") ? strstr(status, field) : NULL;
    return mask ? strtoull(mask + strlen(field), NULL, 16) : 0;
}

bool witness_got(Witness *witness, int signal) {
    uint64_t bit = UINT64_C(1) << (signal - 1);
    if (signals_pending(witness->pid) & bit) {
        /* A pending signal cannot be taken from outside, so another takes over before this one goes. */
        Witness next = witness_start();
        next.earlier = witness->earlier | signals_pending(witness->pid);
        witness_end(*witness);
        *witness = next;
    }
    bool got = witness->earlier & bit;
    witness->earlier &= ~bit;
    return got;
}
