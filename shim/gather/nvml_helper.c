#include "shim/gather/nvml_helper.h"

#include "core/base/clock.h"
#include "core/facts/host.h"
#include "core/facts/mapping.h"
#include "core/facts/nvml.h"
#include "shim/process/thread.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define BUS_VARIABLE "CUDAWHY_HELPER_BUS"

enum {
    PATIENCE_MILLISECONDS = 1000,
    FRESH_MILLISECONDS = 2000,
    READ_END = 3,
    WRITE_END = 4
};

_Static_assert(sizeof(GpuMemory) <= PIPE_BUF, "the answer is one write");

/* Where the shim's file starts when the loader runs it as a program. */
#ifdef __x86_64__
__attribute__((force_align_arg_pointer))
#endif
__attribute__((noreturn, used)) void
helper_start(void);

void helper_start(void) {
    static NvmlNotes notes;
    this_thread.diagnosing = true;
    notes.only_bus = getenv(BUS_VARIABLE);
    if (notes.only_bus) {
        nvml_ask(&notes);
    }
    const GpuHealth *gpu = FIND_AMONG(known, notes.gpus, (size_t)notes.count, known->memory.total);
    syscall(SYS_exit_group, gpu && write(WRITE_END, &gpu->memory, sizeof gpu->memory) > 0 ? 0 : 1);
    __builtin_unreachable();
}

typedef struct {
    const char *command[3];
    StringList environment;
    GpuMemory answer;
    bool has_answer;
    bool has_hung;
} Errand;

/* An exec would make a child signal its end, so this one, which shares the memory, stays between the two. */
__attribute__((noreturn, noinline)) static void go_between(Errand *errand) {
    int ends[2];
    pid_t helper = 0;
    for (int i = 0; i <= WRITE_END; i++) {
        close(i);
    }
    bool is_ready = open("/dev/null", O_RDWR) == 0 && dup(0) > 0 && dup(0) > 0 && pipe(ends) == 0;
    if (is_ready && posix_spawn(&helper, errand->command[0], NULL, NULL, (char *const *)errand->command,
                                (char *const *)errand->environment.items) == 0) {
        close(WRITE_END);
        errand->has_hung = poll(&(struct pollfd){READ_END, POLLIN, 0}, 1, PATIENCE_MILLISECONDS) != 1;
        errand->has_answer =
            !errand->has_hung && read(READ_END, &errand->answer, sizeof errand->answer) == sizeof errand->answer;
        if (errand->has_hung) {
            kill(helper, SIGKILL);
        }
        /* One that hangs in the kernel outlives even that signal. */
        for (int waited = 0; waitpid(helper, NULL, WNOHANG) == 0 && waited < PATIENCE_MILLISECONDS; waited++) {
            poll(NULL, 0, 1);
        }
    }
    syscall(SYS_exit_group, 0);
    __builtin_unreachable();
}

/* As vfork, but with no signal at the child's end. Before 2.24, glibc's clone would overwrite this thread's own id. */
__attribute__((always_inline)) static inline long vfork_unseen(void) {
#ifdef __aarch64__
    register long result __asm__("x0") = CLONE_VM | CLONE_VFORK;
    register long stack __asm__("x1") = 0;
    register long number __asm__("x8") = SYS_clone;
    __asm__ volatile("svc 0" : "+r"(result) : "r"(stack), "r"(number) : "memory");
#else
    long result = SYS_clone;
    __asm__ volatile("syscall" : "+a"(result) : "D"((long)(CLONE_VM | CLONE_VFORK)), "S"(0L) : "rcx", "r11", "memory");
#endif
    return result;
}

/* The program's signal handlers must not run in the child. */
__attribute__((noinline)) static void run_errand(Errand *errand) {
    uint64_t all = UINT64_MAX;
    uint64_t before = 0;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof all);
    long child = vfork_unseen();
    if (child == 0) {
        go_between(errand);
    }
    if (child > 0) {
        waitpid((pid_t)child, NULL, __WCLONE);
    }
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof before);
}

/* A container's own filter lets processes start. One of the program's may kill it for that. */
static bool may_start_a_process(Arena *arena) {
    Host host = host_of_this_process(arena);
    const char *status = host_text(&host, "/proc/thread-self/status");
    const char *mode = labelled_value(arena, status, "Seccomp:");
    const char *filters = labelled_value(arena, status, "Seccomp_filters:");
    bool has_one_at_most = !filters || strcmp(filters, "1") == 0;
    return !getauxval(AT_SECURE) &&
           (!mode || strcmp(mode, "0") == 0 || (has_one_at_most && platform_detect(&host).container));
}

static const GpuMemory *ask_helper(Diagnosis *diagnosis, const char *bus) {
    static bool has_hung;
    Arena *arena = diagnosis->arena;
    const Object *loader = object_named(diagnosis_objects(diagnosis), "ld-linux");
    /* LD_PRELOAD may have named it from a folder that the program has left. */
    const char *shim = mapping_at(arena, (uintptr_t)helper_start).path;
    if (!loader || !shim || RELAXED_LOAD(has_hung) || !may_start_a_process(arena)) {
        return NULL;
    }
    Errand *errand = ARENA_NEW(arena, Errand);
    *errand = (Errand){.command = {loader->path, shim, NULL}};
    LIST_PUSH(arena, &errand->environment, text_format(arena, BUS_VARIABLE "=%s", bus));
    for (char **variable = environ; variable && *variable; variable++) {
        if (!text_starts_with(*variable, "LD_") || text_starts_with(*variable, "LD_LIBRARY_PATH=")) {
            LIST_PUSH(arena, &errand->environment, *variable);
        }
    }
    LIST_PUSH(arena, &errand->environment, NULL);
    run_errand(errand);
    RELAXED_STORE(has_hung, errand->has_hung);
    return errand->has_answer ? &errand->answer : NULL;
}

/* An allocator is often refused several times in a row. */
const GpuMemory *nvml_memory_of(Diagnosis *diagnosis, const char *bus) {
    static atomic_flag is_busy = ATOMIC_FLAG_INIT;
    static GpuMemory latest;
    static uint64_t latest_bus;
    static uint64_t fresh_until;
    if (!bus) {
        return NULL;
    }
    GpuMemory *copy = ARENA_NEW(diagnosis->arena, GpuMemory);
    uint64_t key = hash_add(0, bus, strlen(bus));
    bool is_fresh = false;
    if (!atomic_flag_test_and_set(&is_busy)) {
        is_fresh = key == latest_bus && clock_milliseconds() < fresh_until;
        *copy = latest;
        atomic_flag_clear(&is_busy);
    }
    if (!is_fresh) {
        const GpuMemory *answer = ask_helper(diagnosis, bus);
        *copy = answer ? *answer : (GpuMemory){0};
    }
    if (!is_fresh && !atomic_flag_test_and_set(&is_busy)) {
        latest = *copy;
        latest_bus = key;
        fresh_until = clock_milliseconds() + FRESH_MILLISECONDS;
        atomic_flag_clear(&is_busy);
    }
    return copy;
}
