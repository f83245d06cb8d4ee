/* The kernel ends a container with its first process, and would take a watcher along before it could speak. So there
 * the watcher stays first, and does the work of an init: it reaps orphans and passes signals on. */
#include "cli/run/watch.h"
#include "core/facts/file.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

/* In a group of its own, the program gets what is sent to ours only through us, and so once. */
static void leave_group(void) {
    int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC);
    setpgid(0, 0);
    if (terminal >= 0) {
        tcsetpgrp(terminal, getpid());
    }
}

static void reap(const Watch *watch, pid_t program) {
    int status = 0;
    for (pid_t child; (child = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
        if (child == program && !WIFSTOPPED(status)) {
            watch_report_end(watch, status);
            _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
        }
        /* Ctrl-Z does not stop a first process, and there is no shell to continue this one. */
        if (child == program && WSTOPSIG(status) == SIGTSTP) {
            kill(-program, SIGCONT);
        }
    }
}

static void serve(Arena *arena, Watch *watch, pid_t program, const sigset_t *signals) {
    /* A /proc from outside the container has other numbers. */
    if (strcmp(path_resolve(arena, "/proc/self"), "/proc/1") == 0) {
        watch->folder = open(text_format(arena, "/proc/%d", program), O_PATH | O_CLOEXEC);
    }
    watch_let_go_of_files(watch);
    for (;;) {
        siginfo_t signal;
        int number = sigtimedwait(signals, &signal, &(struct timespec){.tv_nsec = TICK_MILLISECONDS * 1000000L});
        sigset_t interrupts = watch_interrupts();
        if (number > 0 && sigismember(&interrupts, number)) {
            last_wait_interrupted(watch->last_wait);
        }
        if (number > 0 && number != SIGCHLD && signal.si_pid != program) {
            kill(program, number);
        }
        int unused = 0;
        if (watch_pipe_is_abandoned(watch) && watch_life(watch, &unused) == STILL_RUNNING) {
            watch_close_pipe(watch);
        }
        reap(watch, program);
        watch_tick(watch);
    }
}

void watch_as_init(Arena *arena, Watch watch) {
    const char *path = watch_handover_path(arena, &watch);
    sigset_t all;
    sigset_t mask_before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &mask_before);
    sighandler_t child_action_before = signal(SIGCHLD, SIG_DFL);
    pid_t program = fork();
    if (program > 0) {
        serve(arena, &watch, program, &all);
    }
    if (program == 0) {
        leave_group();
        watch_name_handover(arena, path);
    }
    signal(SIGCHLD, child_action_before);
    sigprocmask(SIG_SETMASK, &mask_before, NULL);
}
