/* usage: stress MODE [PLUGIN [ROUNDS]]
 * Hard lives for the shim. Linked with the simulated driver. */
#include <cuda.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    THREADS = 64,
    SMALL_STACK = 64 << 10
};

static const char ptx[] = ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry kernel() { ret; }\n";
static const char *plugin;
static CUcontext context;
static int rounds;

static void expect(int result, int wanted) {
    if (result != wanted) {
        printf("got %d instead of %d\n", result, wanted);
        exit(1);
    }
}

static void fail_to_allocate(size_t extra) {
    CUdeviceptr memory = 0;
    expect(cuMemAlloc(&memory, ((size_t)1 << 50) + extra), CUDA_ERROR_OUT_OF_MEMORY);
}

static void fail_to_load(int number) {
    char path[64];
    CUmodule module = NULL;
    snprintf(path, sizeof path, "/absent/%d.cubin", number);
    expect(cuModuleLoad(&module, path), CUDA_ERROR_FILE_NOT_FOUND);
}

static void load_and_fail_to_launch(void) {
    CUmodule module = NULL;
    CUfunction function = NULL;
    expect(cuModuleLoadData(&module, ptx), 0);
    expect(cuModuleGetFunction(&function, module, "kernel"), 0);
    expect(cuLaunchKernel(function, 1, 1, 1, 2048, 1, 1, 0, NULL, NULL, NULL), CUDA_ERROR_INVALID_VALUE);
    expect(cuModuleUnload(module), 0);
}

static void use_plugin(void) {
    void *library = dlopen(plugin, RTLD_LAZY);
    int (*work)(void) = library ? (int (*)(void))dlsym(library, "work") : NULL;
    if (!work) {
        puts(dlerror());
        exit(1);
    }
    expect(work(), CUDA_ERROR_OUT_OF_MEMORY);
    dlclose(library);
}

static void fork_a_child(void) {
    int status = 0;
    pid_t child = fork();
    if (child == 0) {
        _exit(0);
    }
    waitpid(child, &status, 0);
    expect(status, 0);
}

static void *do_everything(void *number) {
    cuCtxSetCurrent(context);
    for (int round = 0; round < rounds; round++) {
        fail_to_load((int)(size_t)number * rounds + round);
        use_plugin();
        load_and_fail_to_launch();
        fork_a_child();
    }
    return NULL;
}

static void run_threads(size_t count) {
    pthread_t threads[THREADS];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, SMALL_STACK);
    for (size_t i = 0; i < count; i++) {
        expect(pthread_create(&threads[i], &attributes, do_everything, (void *)i), 0);
    }
    for (size_t i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
    }
}

static long peak_kilobytes(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

/* Prints how much the process grew after its first findings. */
static void repeat(int count, int different) {
    fail_to_allocate(0);
    long before = peak_kilobytes();
    for (int i = 0; i < count; i++) {
        fail_to_allocate(different ? (size_t)i : 0);
        if (different) {
            fail_to_load(i);
            load_and_fail_to_launch();
        }
    }
    printf("%ld\n", peak_kilobytes() - before);
}

static void fail_after_exit(void) {
    fail_to_load(0);
}

static void spoil_standard_error(const char *how) {
    int ends[2];
    if (strcmp(how, "broken-pipe") == 0 && pipe(ends) == 0) {
        close(ends[0]);
        dup2(ends[1], STDERR_FILENO);
        return;
    }
    close(STDERR_FILENO);
    if (strcmp(how, "reused") == 0) {
        expect(open("data", O_WRONLY | O_CREAT, 0600), STDERR_FILENO);
    }
}

int main(int argc, char **argv) {
    const char *mode = argc > 1 ? argv[1] : "";
    plugin = argc > 2 ? argv[2] : NULL;
    rounds = argc > 3 ? (int)strtol(argv[3], NULL, 10) : 20;
    expect(cuInit(0), 0);
    expect(cuDevicePrimaryCtxRetain(&context, 0), 0);
    expect(cuCtxSetCurrent(context), 0);
    if (strcmp(mode, "threads") == 0 || strcmp(mode, "thread") == 0) {
        run_threads(strcmp(mode, "threads") == 0 ? THREADS : 1);
    } else if (strcmp(mode, "same") == 0) {
        repeat(1000000, 0);
    } else if (strcmp(mode, "different") == 0) {
        repeat(10000, 1);
    } else if (strcmp(mode, "after-exit") == 0) {
        atexit(fail_after_exit);
    } else {
        if (strcmp(mode, "once") != 0) {
            spoil_standard_error(mode);
        }
        fail_to_load(0);
        load_and_fail_to_launch();
    }
    return 0;
}
