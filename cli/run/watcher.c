/* `cudawhy run` becomes the program, so that its signals, descriptors and parent are the program's own. What must be
 * said after the program's death is left to this process, which stands beside it and passes nothing on. */
#include "cli/run/run.h"
#include "core/base/file.h"
#include "shim/report/handover.h"
#include "shim/report/log.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/memfd.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TICK_MILLISECONDS = 100,
    LOOKS_AFTER_LIFELINE = 200,
    STACK_SIZE = 256 << 10
};

typedef struct {
    Watched program;
    Handover *handover;
    int memory;
    int ready; /* a pipe, for the path by which the program can open `memory` */
    bool program_adopts_orphans;
    const char *at_127;
} Watch;

static bool is_crash(int status) {
    return WIFSIGNALED(status) &&
           (WTERMSIG(status) == SIGSEGV || WTERMSIG(status) == SIGABRT || WTERMSIG(status) == SIGBUS ||
            WTERMSIG(status) == SIGILL || WTERMSIG(status) == SIGFPE);
}

/* Reports and ends the watcher, unless the program goes on. */
static Life look(const Watch *watch) {
    static pthread_mutex_t one_thread = PTHREAD_MUTEX_INITIALIZER;
    int status = 0;
    pthread_mutex_lock(&one_thread);
    Life life = watched_life(watch->program, &status);
    size_t length = watch->handover->length;
    if (is_crash(status) && length && length < sizeof watch->handover->text) {
        watch->handover->text[length] = '\0';
        log_write(watch->handover->text);
    } else if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_NOT_FOUND && watch->at_127) {
        log_write(watch->at_127);
    }
    if (life == ENDED || status) {
        _exit(0);
    }
    pthread_mutex_unlock(&one_thread);
    return life;
}

/* Looks while the kernel is still taking the program's memory apart, and so before a shell prompts again, a parent
 * takes the status away, or a container ends. */
static void *follow_lifeline(void *context) {
    const Watch *watch = context;
    while (TEMP_FAILURE_RETRY(sem_wait(&watch->handover->lifeline_taken)) == 0) {
        if (pthread_mutex_lock(&watch->handover->lifeline) == EOWNERDEAD) {
            pthread_mutex_consistent(&watch->handover->lifeline);
        }
        pthread_mutex_unlock(&watch->handover->lifeline);
        /* The thread that let go may be a little ahead of the first one, which has the status. */
        for (int i = 0; i < LOOKS_AFTER_LIFELINE && look(watch) == STILL_RUNNING; i++) {
            nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
        }
    }
    return NULL;
}

/* The reader of a pipe sees its end only when the last writer has closed it, and we must not be that one for long. */
static void watch_to_the_end(const Watch *watch) {
    struct stat errors;
    bool has_pipe = fstat(STDERR_FILENO, &errors) == 0 && (S_ISFIFO(errors.st_mode) || S_ISSOCK(errors.st_mode));
    for (;;) {
        poll(&(struct pollfd){watch->program.pidfd, POLLIN, 0}, 1,
             has_pipe || watch->program.pidfd < 0 ? TICK_MILLISECONDS : -1);
        bool is_closed = has_pipe && !watched_has_open(watch->program, &errors);
        if (look(watch) == STILL_RUNNING && is_closed) {
            close(STDERR_FILENO);
            has_pipe = false;
        }
    }
}

static void close_all_but_standard_error(Arena *arena, const Watch *watch) {
    StringList names = folder_names(arena, "/proc/self/fd");
    FOR_EACH (name, names) {
        int descriptor = (int)strtol(*name, NULL, 10);
        if (descriptor != STDERR_FILENO && descriptor != watch->memory && descriptor != watch->program.folder &&
            descriptor != watch->program.pidfd) {
            close(descriptor);
        }
    }
}

static int become_watcher(void *context) {
    Watch *watch = context;
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    /* An orphan is not among the program's children, which some programs list, kill or wait for. */
    if (!watch->program_adopts_orphans && fork() != 0) {
        _exit(0);
    }
    SCOPED_ARENA(arena);
    const char *path = text_format(&arena, "%s/fd/%d", path_resolve(&arena, "/proc/self"), watch->memory);
    pthread_t thread;
    if (chdir("/") != 0 || write(watch->ready, path, strlen(path)) < 0) {
        _exit(0);
    }
    close_all_but_standard_error(&arena, watch);
    pthread_create(&thread, NULL, follow_lifeline, watch);
    watch_to_the_end(watch);
    return 0;
}

/* NULL if it cannot be made. */
static Handover *share_handover(int memory) {
    Handover *handover = ftruncate(memory, sizeof *handover) == 0
                             ? mmap(NULL, sizeof *handover, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0)
                             : MAP_FAILED;
    if (handover == MAP_FAILED) {
        return NULL;
    }
    pthread_mutexattr_t kind;
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&handover->lifeline, &kind);
    sem_init(&handover->lifeline_taken, true, 0);
    return handover;
}

/* A limit on the size of files applies to memory that is shared this way too, and breaking it kills. */
static bool may_share_memory(void) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur >= sizeof(Handover);
}

/* All that it opens here is closed by the exec. */
void watcher_start(Arena *arena, const char *at_127) {
    int is_subreaper = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
    Watch watch = {.program = watched_self(),
                   .memory = (int)syscall(SYS_memfd_create, "cudawhy", MFD_CLOEXEC), /* glibc 2.17 has no function */
                   .program_adopts_orphans = getpid() == 1 || is_subreaper,
                   .at_127 = at_127};
    int ready[2];
    unsetenv(HANDOVER_VARIABLE);
    if (watch.program.folder < 0 || !may_share_memory() || !(watch.handover = share_handover(watch.memory)) ||
        pipe2(ready, O_CLOEXEC) != 0) {
        return;
    }
    watch.ready = ready[1];
    watch.handover->watcher_has_own_text = at_127;
    /* A child that is made with no exit signal sends no SIGCHLD, and `wait` does not see it. */
    pid_t child = clone(become_watcher, (char *)arena_alloc(arena, STACK_SIZE) + STACK_SIZE, 0, &watch);
    close(ready[1]);
    char path[64] = "";
    if (read(ready[0], path, sizeof path - 1) > 0) {
        setenv(HANDOVER_VARIABLE, text_format(arena, "%d:%s", getpid(), path), true);
    }
    if (child > 0 && !watch.program_adopts_orphans) {
        waitpid(child, NULL, __WCLONE);
    }
}
