/* usage: chaos SEED STEPS BROKEN_LIBRARY PLUGIN...
 * Threads take seeded steps that mix CUDA calls, dlopen, dlclose, listing, fork and signals whose handler forks.
 * It never hangs by itself, and prints the same for the same seed. */
#include "lockless_cuda.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    THREADS = 6
};

typedef struct {
    unsigned seed;
    unsigned long digest;
} Worker;

static int steps;
static const char *broken;
static char **plugins;
static int plugin_count;
static void *maths;
static _Atomic int failed_children;

/* As Python's: held for most steps, and wanted by the callback of a listing. */
static pthread_mutex_t interpreter = PTHREAD_MUTEX_INITIALIZER;
/* Keeps real loads away from such a listing, as glibc alone would deadlock on that. */
static pthread_rwlock_t loading = PTHREAD_RWLOCK_INITIALIZER;

static void wait_for(pid_t child) {
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    failed_children += status != 0;
}

static void fork_in_handler(int signal) {
    (void)signal;
    int saved_errno = errno;
    pid_t child = fork();
    if (child == 0) {
        _exit(0);
    }
    wait_for(child);
    errno = saved_errno;
}

/* Only around calls that do not allocate, as glibc alone would deadlock on a fork inside malloc. */
static void allow_alarms(int how) {
    sigset_t alarm_only;
    sigemptyset(&alarm_only);
    sigaddset(&alarm_only, SIGALRM);
    pthread_sigmask(how, &alarm_only, NULL);
}

static int call_cuda(unsigned choice) {
    static const int results[] = {0, 1, 2, 209, 222, 700};
    static const char *const names[] = {"add", "blur", "copy"};
    void *module = NULL;
    void *found = NULL;
    int sum = cuModuleLoadData(&module, ".version 7.0\n.target sm_75\n.visible .entry add() { ret; }\n");
    sum += cuModuleGetFunction(&found, module, names[choice % 3]);
    sum += cudaMalloc(&found, choice % 1000 * 1000 + results[choice % 6]);
    return sum + cuModuleUnload(module);
}

static int call_cuda_with_alarms(unsigned choice) {
    pthread_mutex_lock(&interpreter);
    allow_alarms(SIG_UNBLOCK);
    int result = call_cuda(choice);
    allow_alarms(SIG_BLOCK);
    pthread_mutex_unlock(&interpreter);
    return result;
}

static int open_what_is_loaded(unsigned choice) {
    pthread_mutex_lock(&interpreter);
    void *handle = dlopen("libm.so.6", RTLD_NOW);
    int found = dlsym(handle, choice % 2 ? "cos" : "cursor") != NULL;
    dlclose(handle);
    pthread_mutex_unlock(&interpreter);
    return found;
}

static int use_plugin(unsigned choice) {
    int flags = (choice & 64 ? RTLD_LAZY : RTLD_NOW) | (choice % 7 ? 0 : RTLD_DEEPBIND);
    pthread_rwlock_rdlock(&loading);
    void *handle = dlopen(plugins[choice % (unsigned)plugin_count], flags);
    int result = ((int (*)(size_t))dlsym(handle, "work"))(choice % 1000 * 1000 + 222);
    dlclose(handle);
    pthread_rwlock_unlock(&loading);
    return result;
}

static int fail_to_open(unsigned choice) {
    pthread_rwlock_rdlock(&loading);
    dlopen(choice % 2 ? broken : "libcudart.so.7.5", RTLD_NOW);
    pthread_rwlock_unlock(&loading);
    return (int)strlen(dlerror());
}

static int visit(struct dl_phdr_info *info, size_t size, void *lock) {
    (void)info;
    (void)size;
    if (lock) {
        pthread_mutex_lock(lock);
        pthread_mutex_unlock(lock);
    }
    return 0;
}

static int list_libraries(unsigned choice) {
    if (choice % 2) {
        return dl_iterate_phdr(visit, NULL);
    }
    pthread_rwlock_wrlock(&loading);
    int result = dl_iterate_phdr(visit, &interpreter);
    pthread_rwlock_unlock(&loading);
    return result;
}

static int fork_and_go_on(unsigned choice) {
    pid_t child = fork();
    if (child == 0) {
        call_cuda(choice);
        _exit(!dlsym(maths, "cos"));
    }
    wait_for(child);
    return 0;
}

static void *work(void *context) {
    static int (*const kinds[])(unsigned choice) = {
        call_cuda_with_alarms, call_cuda,      open_what_is_loaded, use_plugin, use_plugin,
        fail_to_open,          list_libraries, fork_and_go_on};
    Worker *worker = context;
    for (int step = 0; step < steps; step++) {
        size_t kind = (size_t)rand_r(&worker->seed) % (sizeof kinds / sizeof *kinds);
        worker->digest = worker->digest * 31 + (unsigned)kinds[kind]((unsigned)rand_r(&worker->seed));
    }
    return NULL;
}

int main(int argc, char **argv) {
    if (argc < 5) {
        return 2;
    }
    steps = (int)strtol(argv[2], NULL, 10);
    broken = argv[3];
    plugins = argv + 4;
    plugin_count = argc - 4;
    maths = dlopen("libm.so.6", RTLD_NOW);
    allow_alarms(SIG_BLOCK);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = fork_in_handler}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 10000}, {0, 10000}}, NULL);
    pthread_t threads[THREADS];
    Worker workers[THREADS] = {0};
    for (int i = 0; i < THREADS; i++) {
        workers[i].seed = (unsigned)strtoul(argv[1], NULL, 10) * THREADS + (unsigned)i;
        pthread_create(&threads[i], NULL, work, &workers[i]);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        printf("%lx\n", workers[i].digest);
    }
    return failed_children;
}
