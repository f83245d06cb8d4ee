// Launches that break a limit, kernels that crash, and wrong uses of memory, devices and processes.
#include "runtime.cuh"

#include <assert.h>
#include <sys/wait.h>
#include <unistd.h>

__global__ void do_nothing() {
}

__global__ void __launch_bounds__(128) bounded_kernel() {
}

// Keeps so many values alive that a full block of it does not fit the register file.
__global__ void register_hog(int *items, int rounds) {
    enum {
        LIVE = 100
    };
    int live[LIVE];
#pragma unroll
    for (int i = 0; i < LIVE; i++) {
        live[i] = items[(threadIdx.x + i) % ITEMS];
    }
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
#pragma unroll
        for (int i = 0; i < LIVE; i++) {
            live[i] = live[i] * live[(i + 1) % LIVE] + round;
        }
    }
    items[threadIdx.x % ITEMS] = live[0];
}

__global__ void write_through(int *pointer) {
    *pointer = 1;
}

__global__ void insist(bool truth) {
    assert(truth);
}

static void host_function() {
}

STEP(grid_x) {
    do_nothing<<<argument, 1>>>();
    CHECK(cudaGetLastError());
}

STEP(grid_y) {
    do_nothing<<<dim3(1, argument), 1>>>();
    CHECK(cudaGetLastError());
}

STEP(block_z) {
    do_nothing<<<1, dim3(1, 1, argument)>>>();
    CHECK(cudaGetLastError());
}

STEP(allow_shared_memory) {
    CHECK(cudaFuncSetAttribute(do_nothing, cudaFuncAttributeMaxDynamicSharedMemorySize, argument));
}

STEP(shared_memory) {
    do_nothing<<<1, 1, argument>>>();
    CHECK(cudaGetLastError());
}

STEP(bounded) {
    bounded_kernel<<<1, argument>>>();
    CHECK(cudaGetLastError());
}

STEP(registers) {
    register_hog<<<1, argument>>>(counting_numbers(), 200);
    CHECK(cudaGetLastError());
}

STEP(launch_host_function) {
    CHECK(cudaLaunchKernel((void *)host_function, 1, 1, NULL, 0, 0));
}

// The fault reaches the program through each later call; only the last one is acted on.
static void carry_on_after_fault() {
    printf("synchronising gave %d\n", cudaDeviceSynchronize());
    void *memory = NULL;
    CHECK(cudaMalloc(&memory, 1));
}

STEP(bad_pointer) {
    write_through<<<1, 1>>>((int *)16);
    carry_on_after_fault();
}

STEP(failed_assert) {
    insist<<<1, 1>>>(false);
    carry_on_after_fault();
}

STEP(allocate) {
    void *memory = NULL;
    CHECK(cudaMalloc(&memory, argument));
}

STEP(allocate_async) {
    void *memory = NULL;
    CHECK(cudaMallocAsync(&memory, argument, 0));
}

STEP(allocate_managed) {
    void *memory = NULL;
    CHECK(cudaMallocManaged(&memory, argument));
}

STEP(allocate_pitched) {
    enum {
        ROW_BYTES = 1 << 20
    };
    void *memory = NULL;
    size_t pitch = 0;
    CHECK(cudaMallocPitch(&memory, &pitch, ROW_BYTES, argument / ROW_BYTES));
}

// Shrinks its request until one fits, as a framework's allocator does.
STEP(allocate_what_fits) {
    void *memory = NULL;
    for (size_t size = argument; cudaMalloc(&memory, size) == cudaErrorMemoryAllocation; size /= 16) {
        cudaGetLastError();
    }
    CHECK(cudaFree(memory));
}

STEP(device) {
    CHECK(cudaSetDevice(argument));
}

STEP(free_bad_pointer) {
    CHECK(cudaFree((void *)16));
}

// The steps after this one run in a child, and the parent ends as the child does.
STEP(fork) {
    if (fork() != 0) {
        int status = 0;
        wait(&status);
        exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
    }
}
