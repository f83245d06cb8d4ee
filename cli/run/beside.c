/* `cudawhy run` becomes the program, so that its signals, descriptors and parent are the program's own. The watcher
 * stands beside it and passes nothing on. It stays in the process group, where it can see an interrupt. */
#include "cli/run/watch.h"
#include "core/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PIDFD_OPEN = 434, /* on every processor; old headers lack it */
    LOOKS_AFTER_LIFELINE = 200,
    STACK_SIZE = 256 << 10
};

typedef struct {
    Watch watch;
    int ready; /* a pipe, for the path of the handover */
    bool program_adopts_orphans;
} Start;

/* Ends the watcher, unless the program goes on. */
static Life look(Watch *watch, bool is_interrupted) {
    static pthread_mutex_t one_thread = PTHREAD_MUTEX_INITIALIZER;
    int status = 0;
    pthread_mutex_lock(&one_thread);
    if (is_interrupted) {
        last_wait_interrupted(watch->last_wait);
    }
    Life life = watch_life(watch, &status);
    if (life == ENDED || status) {
        watch_report_end(watch, status);
        _exit(0);
    }
    watch_tick(watch);
    pthread_mutex_unlock(&one_thread);
    return life;
}

/* Looks while the kernel is still taking the program's memory apart, and so before a shell prompts again or a parent
 * takes the status away. */
static void *follow_lifeline(void *context) {
    Watch *watch = context;
    while (TEMP_FAILURE_RETRY(sem_wait(&watch->handover->lifeline_taken)) == 0) {
        if (pthread_mutex_lock(&watch->handover->lifeline) == EOWNERDEAD) {
            pthread_mutex_consistent(&watch->handover->lifeline);
        }
        pthread_mutex_unlock(&watch->handover->lifeline);
        /* The thread that let go may be a little ahead of the first one, which has the status. */
        for (int i = 0; i < LOOKS_AFTER_LIFELINE && look(watch, false) == STILL_RUNNING; i++) {
            nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
        }
    }
    return NULL;
}

static int become_watcher(void *context) {
    Start *start = context;
    Watch *watch = &start->watch;
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    /* An orphan is not among the program's children, which some programs list, kill or wait for. */
    if (!start->program_adopts_orphans && fork() != 0) {
        _exit(0);
    }
    SCOPED_ARENA(arena);
    const char *path = watch_handover_path(&arena, watch);
    if (write(start->ready, path, strlen(path)) < 0) {
        _exit(0);
    }
    watch_let_go_of_files(watch);
    pthread_t thread;
    pthread_create(&thread, NULL, follow_lifeline, watch);
    sigset_t interrupts = watch_interrupts();
    struct pollfd events[] = {{watch->pidfd, POLLIN, 0}, {signalfd(-1, &interrupts, SFD_NONBLOCK), POLLIN, 0}};
    for (;;) {
        poll(events, COUNT_OF(events), TICK_MILLISECONDS);
        struct signalfd_siginfo signal;
        bool is_interrupted = read(events[1].fd, &signal, sizeof signal) > 0;
        bool is_abandoned = !is_interrupted && watch_pipe_is_abandoned(watch);
        if (look(watch, is_interrupted) == STILL_RUNNING && is_abandoned) {
            watch_close_pipe(watch);
        }
    }
}

void watch_from_beside(Arena *arena, Watch watch) {
    int is_subreaper = 0;
    int ready[2];
    prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
    watch.folder = open("/proc/self", O_PATH | O_CLOEXEC);
    watch.pidfd = (int)syscall(PIDFD_OPEN, getpid(), 0);
    if (watch.folder < 0 || pipe2(ready, O_CLOEXEC) != 0) {
        return;
    }
    Start start = {watch, ready[1], getpid() == 1 || is_subreaper};
    /* A child that is made with no exit signal sends no SIGCHLD, and `wait` does not see it. */
    pid_t child = clone(become_watcher, (char *)arena_alloc(arena, STACK_SIZE) + STACK_SIZE, 0, &start);
    close(ready[1]);
    char path[64] = "";
    if (read(ready[0], path, sizeof path - 1) > 0) {
        watch_name_handover(arena, path);
    }
    if (child > 0 && !start.program_adopts_orphans) {
        waitpid(child, NULL, __WCLONE);
    }
}
