#include "cli/run/run.h"
#include "core/base/file.h"
#include "core/formats/elf.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* Signals that stop and continue a job are left to act on us too, or the shell would not see it stop. */
static sigset_t signals_passed_on(void) {
    sigset_t signals;
    sigfillset(&signals);
    sigdelset(&signals, SIGTSTP);
    sigdelset(&signals, SIGTTIN);
    sigdelset(&signals, SIGTTOU);
    return signals;
}

/* A terminal signals the whole group, but it hangs up on a session's leader alone. */
static bool is_from_terminal_to_group(const siginfo_t *signal) {
    int number = signal->si_signo;
    return signal->si_code == SI_KERNEL &&
           (number == SIGINT || number == SIGQUIT || number == SIGWINCH || (number == SIGHUP && getsid(0) != getpid()));
}

static bool reached_group(Witness *witness, const siginfo_t *signal) {
    /* systemd and Slurm signal a job's processes one by one, and timeout signals its child before the group. */
    static const struct timespec senders_round = {.tv_nsec = 50 * 1000000L};
    nanosleep(&senders_round, NULL);
    if (!witness_got(witness, signal->si_signo)) {
        return is_from_terminal_to_group(signal);
    }
    sigset_t repeat;
    sigemptyset(&repeat);
    sigaddset(&repeat, signal->si_signo);
    sigtimedwait(&repeat, NULL, &(struct timespec){0});
    return true;
}

static void pass_on(pid_t child, Witness *witness, const siginfo_t *signal) {
    bool to_group = reached_group(witness, signal);
    if (signal->si_pid == child) {
        return;
    }
    if (!to_group) {
        kill(child, signal->si_signo);
    } else if (getpgid(child) == child) {
        /* It has made a group of its own, as timeout does. In our place it would have led ours. */
        kill(-child, signal->si_signo);
    }
}

/* A script without a #! line goes to the shell, but a program for another processor must not. */
static void execute(const char *program, char **argv) {
    execv(program, argv);
    if (errno == ENOEXEC) {
        SCOPED_ARENA(arena);
        Bytes start;
        if (file_read(&arena, program, SELFMAG, &start) && !elf_has_magic(start)) {
            execvp(program, argv);
        }
        errno = ENOEXEC;
    }
}

static int wait_for(pid_t child, Witness *witness, const sigset_t *signals) {
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        siginfo_t signal;
        if (sigwaitinfo(signals, &signal) > 0 && signal.si_signo != SIGCHLD) {
            pass_on(child, witness, &signal);
        }
    }
    return status;
}

int supervise(const char *program, char **argv) {
    sigset_t signals = signals_passed_on();
    sigset_t mask_before;
    int report[2];
    if (pipe2(report, O_CLOEXEC) != 0) {
        return -1;
    }
    sigprocmask(SIG_BLOCK, &signals, &mask_before);
    sighandler_t child_action_before = signal(SIGCHLD, SIG_DFL);
    pid_t child = fork();
    int error = child < 0 ? errno : 0;
    if (child == 0) {
        /* SIGKILL cannot be passed on, and must not leave the program holding a GPU. */
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        signal(SIGCHLD, child_action_before);
        sigprocmask(SIG_SETMASK, &mask_before, NULL);
        execute(program, argv);
        error = errno;
        _exit(write(report[1], &error, sizeof error) > 0 ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE);
    }
    close(report[1]);
    Witness witness = witness_start();
    bool failed = child < 0 || read(report[0], &error, sizeof error) > 0;
    close(report[0]);
    int status = child < 0 ? -1 : wait_for(child, &witness, &signals);
    witness_end(witness);
    errno = error;
    return failed ? -1 : status;
}

int end_like(int wait_status) {
    if (WIFEXITED(wait_status)) {
        return WEXITSTATUS(wait_status);
    }
    int number = WTERMSIG(wait_status);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    /* Our core dump would replace the program's. */
    prctl(PR_SET_DUMPABLE, 0);
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    return 128 + number; /* a container's first process cannot signal itself */
}
