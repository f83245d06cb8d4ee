/* The JIT compiler. It checks the directives itself, and has the real ptxas check the rest if SIMULATED_PTXAS names
 * one. */
#include "code.h"

#include <linux/memfd.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* What follows the next occurrence of `directive`, or NULL. */
static const char *after(const char *text, const char *directive) {
    const char *found = strstr(text, directive);
    return found ? found + strlen(directive) : NULL;
}

static bool ptxas_accepts(const char *ptxas, const char *text, Target target, Module *module) {
    char architecture[32];
    snprintf(architecture, sizeof architecture, "-arch=sm_%d%s", module->gpu->sm, target.suffix == 'a' ? "a" : "");
    const char *arguments[] = {ptxas, architecture, "-c", "-o", "/dev/null", "/dev/stdin", NULL};
    char *no_environment[] = {NULL};
    /* The release tests build this for glibc 2.17, which has no function for the call. */
    int input = (int)syscall(SYS_memfd_create, "ptx", MFD_CLOEXEC);
    int log = (int)syscall(SYS_memfd_create, "log", MFD_CLOEXEC);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, log, STDERR_FILENO);
    pid_t child = 0;
    int status = 0;
    if (pwrite(input, text, strlen(text), 0) < 0 ||
        posix_spawn(&child, ptxas, &actions, NULL, (char **)arguments, no_environment) != 0 ||
        waitpid(child, &status, 0) < 0 || (status != 0 && pread(log, module->log, LOG_SIZE - 1, 0) < 0)) {
        fprintf(stderr, "the simulated driver cannot run %s\n", ptxas);
        abort();
    }
    posix_spawn_file_actions_destroy(&actions);
    close(input);
    close(log);
    return status == 0;
}

CUresult load_ptx(Module *module, const char *text) {
    const char *version = after(text, ".version ");
    const char *architecture = after(text, ".target sm_");
    if (!version || !architecture) {
        return CUDA_ERROR_INVALID_IMAGE;
    }
    if (jit_setting("DISABLE")) {
        return CUDA_ERROR_JIT_COMPILATION_DISABLED;
    }
    if (getenv("SIMULATED_NO_JIT_LIBRARY")) {
        return CUDA_ERROR_JIT_COMPILER_NOT_FOUND;
    }
    char *end = NULL;
    long major = strtol(version, &end, 10);
    long minor = strtol(end + 1, NULL, 10);
    if (10 * major + minor > driver_ptx_version()) {
        snprintf(module->log, LOG_SIZE, "simulated ptxas fatal: Unsupported .version %ld.%ld", major, minor);
        return CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
    }
    Target target = {.sm = (int)strtol(architecture, &end, 10)};
    if (*end == 'a' || *end == 'f') {
        target.suffix = *end;
    }
    if (!ptx_runs(target, module->gpu)) {
        snprintf(module->log, LOG_SIZE, "simulated ptxas fatal: .target is higher than the SM version assumed");
        return CUDA_ERROR_INVALID_PTX;
    }
    const char *ptxas = getenv("SIMULATED_PTXAS");
    if (ptxas && !ptxas_accepts(ptxas, text, target, module)) {
        return CUDA_ERROR_INVALID_PTX;
    }
    for (const char *name = after(text, ".entry "); name; name = after(name, ".entry ")) {
        add_kernel(module, name, strcspn(name, "( \n"), target.sm);
    }
    module->has_code = true;
    return CUDA_SUCCESS;
}
