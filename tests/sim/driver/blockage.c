#include "blockage.h"

#include "work.h"

#include <unistd.h>

enum {
    QUEUE_LENGTH = 1024
};

static const _Atomic uint32_t *_Atomic awaited;
static _Atomic uint32_t least;
static _Atomic unsigned queued;

bool gpu_is_blocked(void) {
    const _Atomic uint32_t *word = awaited;
    return word && *word < least;
}

void wait_until_unblocked(void) {
    while (gpu_is_blocked()) {
        usleep(1000);
    }
}

void take_room_in_queue(void) {
    if (gpu_is_blocked() && ++queued > QUEUE_LENGTH) {
        wait_until_unblocked();
        queued = 0;
    }
}

CUresult cuStreamWaitValue32(CUstream stream, CUdeviceptr address, cuuint32_t value, unsigned flags) {
    (void)stream;
    (void)flags;
    least = value;
    awaited = (const _Atomic uint32_t *)address;
    return CUDA_SUCCESS;
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void *data) {
    return submit(stream, &(Work){.type = CU_GRAPH_NODE_TYPE_HOST, .host = function, .to = data});
}
