#include "shim/gather/nvml_helper.h"

#include "core/facts/nvml.h"
#include "shim/process/thread.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define BUS_VARIABLE "CUDAWHY_HELPER_BUS"

enum {
    PATIENCE_MILLISECONDS = 2000,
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

const GpuMemory *nvml_memory_of(Diagnosis *diagnosis, const char *bus) {
    static bool has_hung;
    Arena *arena = diagnosis->arena;
    const Object *loader = object_named(diagnosis_objects(diagnosis), "ld-linux");
    const Object *shim = diagnosis_object_at(diagnosis, (const void *)helper_start);
    if (!bus || !loader || !shim || getauxval(AT_SECURE) || RELAXED_LOAD(has_hung)) {
        return NULL;
    }
    Errand *errand = ARENA_NEW(arena, Errand);
    *errand = (Errand){.command = {loader->path, shim->path, NULL}};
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
