// Every way to launch one kernel. Each step's argument is the number of threads in a block.
#include "runtime.cuh"

#include <pthread.h>

__global__ void add_one(int *items) {
    items[threadIdx.x] += 1;
}

static void *launch_in_thread(void *block) {
    add_one<<<1, *(long long *)block>>>(counting_numbers());
    return (void *)(long)cudaGetLastError();
}

STEP(chevrons) {
    int *items = counting_numbers();
    add_one<<<1, argument>>>(items);
    finish("chevrons", items, 1, 1);
}

STEP(plain) {
    int *items = counting_numbers();
    void *parameters[] = {&items};
    CHECK(cudaLaunchKernel((void *)add_one, 1, argument, parameters, 0, 0));
    finish("plain", items, 1, 1);
}

STEP(extended) {
    int *items = counting_numbers();
    cudaLaunchConfig_t configuration = {};
    configuration.gridDim = 1;
    configuration.blockDim = argument;
    CHECK(cudaLaunchKernelEx(&configuration, add_one, items));
    finish("extended", items, 1, 1);
}

STEP(cooperative) {
    int *items = counting_numbers();
    void *parameters[] = {&items};
    CHECK(cudaLaunchCooperativeKernel((void *)add_one, 1, argument, parameters, 0, 0));
    finish("cooperative", items, 1, 1);
}

STEP(graph) {
    int *items = counting_numbers();
    void *parameters[] = {&items};
    cudaKernelNodeParams kernel = {(void *)add_one, 1, dim3(argument), 0, parameters, NULL};
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaGraphExec_t executable;
    CHECK(cudaGraphCreate(&graph, 0));
    CHECK(cudaGraphAddKernelNode(&node, graph, NULL, 0, &kernel));
    CHECK(cudaGraphInstantiate(&executable, graph, 0));
    CHECK(cudaGraphLaunch(executable, 0));
    finish("graph", items, 1, 1);
}

// Never looks at the result, and goes on to end well.
STEP(unchecked) {
    add_one<<<1, argument>>>(counting_numbers());
}

// Retries as a server would: one cause must still give one finding.
STEP(repeated) {
    int *items = counting_numbers();
    for (int i = 0; i < 100; i++) {
        add_one<<<1, argument>>>(items);
    }
    finish("repeated", items, 1, 100);
}

// Many threads make their first launch, and so the first load, at the same moment.
STEP(threads) {
    enum {
        THREADS = 8
    };
    // If no context can be had, end here and not in several threads at once.
    CHECK(cudaFree(counting_numbers()));
    pthread_t threads[THREADS];
    for (pthread_t &thread : threads) {
        pthread_create(&thread, NULL, launch_in_thread, &argument);
    }
    int failure = 0;
    for (pthread_t thread : threads) {
        void *result = NULL;
        pthread_join(thread, &result);
        failure = result ? (int)(long)result : failure;
    }
    check((cudaError_t)failure, "threads");
}

// Asks whether the kernel can run here and shrugs if not, as NCCL does.
STEP(probe) {
    cudaFuncAttributes attributes;
    printf("probe: %s\n", cudaFuncGetAttributes(&attributes, add_one) == cudaSuccess ? "usable" : "unusable");
    cudaGetLastError();
}
