/* Work for the GPU: a launch, a copy or a fill, which a stream either does at once or captures into a graph. */
#ifndef SIM_WORK_H
#define SIM_WORK_H

#include "code.h"

typedef struct {
    CUgraphNodeType type;
    CUDA_KERNEL_NODE_PARAMS launch; /* `func` is the kernel as loaded on the GPU. */
    void *to;
    const void *from;
    size_t size;
    uint8_t filling;
    CUgraph graph; /* For CU_GRAPH_NODE_TYPE_GRAPH. */
    CUhostFn host; /* For CU_GRAPH_NODE_TYPE_HOST. It is given `to`. */
} Work;

/* Checks the launch against the kernel's limits. The work points to the caller's parameters. */
CUresult prepare_launch(const CUDA_KERNEL_NODE_PARAMS *launch, Work *work);

/* The parameters as the kernel sees them, `parameters_size` bytes of them. The caller frees them. */
uint8_t *pack_parameters(const CUDA_KERNEL_NODE_PARAMS *launch);

CUresult submit(CUstream handle, const Work *work);

/* Returns the number of the crash that the work causes, or 0. */
unsigned perform(const Work *work);

/* Waits for what the stream, or the whole context, has been given so far. */
CUresult wait_for_stream(CUstream handle);
CUresult wait_for_context(void);

#endif
