#include "crash.h"
#include "graph.h"

#include <string.h>

uint8_t *pack_parameters(const CUDA_KERNEL_NODE_PARAMS *launch) {
    const Kernel *kernel = launch->func;
    uint8_t *packed = allocate(kernel->parameters_size);
    for (size_t i = 0; launch->kernelParams && i < kernel->parameter_count; i++) {
        memcpy(packed + kernel->parameters[i].offset, launch->kernelParams[i], kernel->parameters[i].size);
    }
    const void *buffer = NULL;
    size_t size = 0;
    for (void **option = launch->extra; option && *option != CU_LAUNCH_PARAM_END; option += 2) {
        if (*option == CU_LAUNCH_PARAM_BUFFER_POINTER) {
            buffer = option[1];
        } else if (*option == CU_LAUNCH_PARAM_BUFFER_SIZE) {
            size = *(size_t *)option[1];
        }
    }
    if (buffer) {
        memcpy(packed, buffer, size < kernel->parameters_size ? size : kernel->parameters_size);
    }
    return packed;
}

unsigned perform(const Work *work) {
    unsigned crash = 0;
    switch (work->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return crash_if_faulty(&work->launch);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        memmove(work->to, work->from, work->size);
        break;
    case CU_GRAPH_NODE_TYPE_MEMSET:
        memset(work->to, work->filling, work->size);
        break;
    case CU_GRAPH_NODE_TYPE_HOST:
        work->host(work->to);
        break;
    default:
        for (const Node *node = work->graph->first; node && !crash; node = node->next) {
            crash = perform(&node->work);
        }
    }
    return crash;
}
