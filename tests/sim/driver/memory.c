/* Device memory is host memory, mapped without reserving it, so that gigabytes cost nothing until they are touched. */
#include "log.h"
#include "stream.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    PITCH_ALIGNMENT = 512
};

typedef enum {
    ON_GPU,
    PINNED,
    REGISTERED
} Residence;

typedef struct Allocation {
    struct Allocation *next;
    void *start;
    size_t size;
    Gpu *gpu;
    Residence residence;
} Allocation;

static Allocation *allocations;
static pthread_mutex_t allocations_lock = PTHREAD_MUTEX_INITIALIZER;

/* A copy of one that overlaps the range; zeroed if none does. */
static Allocation allocation_in(CUdeviceptr start, size_t size) {
    pthread_mutex_lock(&allocations_lock);
    const Allocation *known = allocations;
    while (known && start - (CUdeviceptr)known->start >= known->size && (CUdeviceptr)known->start - start >= size) {
        known = known->next;
    }
    Allocation copy = known ? *known : (Allocation){0};
    pthread_mutex_unlock(&allocations_lock);
    return copy;
}

static CUresult keep(void *start, size_t size, Residence residence) {
    Allocation *allocation = start == MAP_FAILED ? NULL : malloc(sizeof *allocation);
    if (!allocation) {
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    current_gpu()->used += residence == ON_GPU ? size : 0;
    pthread_mutex_lock(&allocations_lock);
    *allocation = (Allocation){allocations, start, size, current_gpu(), residence};
    allocations = allocation;
    pthread_mutex_unlock(&allocations_lock);
    return CUDA_SUCCESS;
}

static void *fresh_memory(size_t size) {
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

/* A module's variables are no allocations, so any memory that is mapped will do. */
static bool holds_range(CUdeviceptr start, size_t size) {
    Allocation known = allocation_in(start, 1);
    return known.size ? size <= (CUdeviceptr)known.start + known.size - start
                      : !size || msync((void *)(start - start % (size_t)getpagesize()), 1, MS_ASYNC) == 0;
}

static size_t free_bytes(const Gpu *gpu) {
    size_t used = gpu->used;
    return used < gpu->memory ? gpu->memory - used : 0;
}

CUresult cuMemGetInfo(size_t *available, size_t *total) {
    RETURN_IF_FAILED(context_state());
    *available = free_bytes(current_gpu());
    *total = current_gpu()->memory;
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *memory, size_t size) {
    RETURN_IF_FAILED(context_state());
    if (size == 0) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    void *start = size <= free_bytes(current_gpu()) ? fresh_memory(size) : MAP_FAILED;
    RETURN_IF_FAILED(keep(start, size, ON_GPU));
    *memory = (CUdeviceptr)start;
    return CUDA_SUCCESS;
}

CUresult cuMemAllocPitch(CUdeviceptr *memory, size_t *pitch, size_t width, size_t height, unsigned item_size) {
    (void)item_size;
    size_t size = 0;
    *pitch = (width + PITCH_ALIGNMENT - 1) / PITCH_ALIGNMENT * PITCH_ALIGNMENT;
    return __builtin_mul_overflow(*pitch, height, &size) ? CUDA_ERROR_OUT_OF_MEMORY : cuMemAlloc(memory, size);
}

CUresult cuMemAllocManaged(CUdeviceptr *memory, size_t size, unsigned flags) {
    (void)flags;
    return cuMemAlloc(memory, size);
}

CUresult cuMemAllocAsync(CUdeviceptr *memory, size_t size, CUstream stream) {
    (void)stream;
    return cuMemAlloc(memory, size);
}
ALSO_NAMED(cuMemAllocAsync, cuMemAllocAsync_ptsz);

static CUresult release(CUdeviceptr memory, Residence residence) {
    RETURN_IF_FAILED(wait_for_context());
    pthread_mutex_lock(&allocations_lock);
    Allocation **link = &allocations;
    while (*link && ((CUdeviceptr)(*link)->start != memory || (*link)->residence != residence)) {
        link = &(*link)->next;
    }
    Allocation *allocation = *link;
    if (allocation) {
        *link = allocation->next;
    }
    pthread_mutex_unlock(&allocations_lock);
    if (!allocation) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    allocation->gpu->used -= residence == ON_GPU ? allocation->size : 0;
    if (residence != REGISTERED) {
        munmap(allocation->start, allocation->size);
    }
    free(allocation);
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr memory) {
    return release(memory, ON_GPU);
}

CUresult cuMemHostAlloc(void **memory, size_t size, unsigned flags) {
    (void)flags;
    RETURN_IF_FAILED(context_state());
    RETURN_IF_FAILED(capture_forbids_unsafe_calls());
    *memory = fresh_memory(size);
    return keep(*memory, size, PINNED);
}

CUresult cuMemFreeHost(void *memory) {
    return release((CUdeviceptr)memory, PINNED);
}

CUresult cuMemHostRegister(void *memory, size_t size, unsigned flags) {
    (void)flags;
    RETURN_IF_FAILED(context_state());
    Allocation known = allocation_in((CUdeviceptr)memory, size);
    if (known.size) {
        return known.residence == REGISTERED ? CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED : CUDA_ERROR_INVALID_VALUE;
    }
    return keep(memory, size, REGISTERED);
}

CUresult cuMemHostUnregister(void *memory) {
    return allocation_in((CUdeviceptr)memory, 1).size ? release((CUdeviceptr)memory, REGISTERED)
                                                      : CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): cuda.h declares it so */
CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **answers, CUdeviceptr address) {
    Allocation known = allocation_in(address, 1);
    for (unsigned i = 0; i < count && known.size; i++) {
        if (attributes[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE) {
            *(unsigned *)answers[i] = known.residence == ON_GPU ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
        } else if (attributes[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL) {
            *(int *)answers[i] = known.gpu->ordinal;
        } else {
            *(size_t *)answers[i] = attributes[i] == CU_POINTER_ATTRIBUTE_RANGE_SIZE ? known.size : (size_t)known.start;
        }
    }
    return driver_state();
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t size) {
    RETURN_IF_FAILED(wait_for_stream(CU_STREAM_LEGACY));
    if (!holds_range(to, size) || !holds_range((CUdeviceptr)from, size)) {
        return REFUSE(CUDA_ERROR_INVALID_VALUE, "The copy does not fit");
    }
    memcpy((void *)to, from, size);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t size) {
    return cuMemcpyHtoD((CUdeviceptr)to, (const void *)from, size);
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    return submit(stream,
                  &(Work){.type = CU_GRAPH_NODE_TYPE_MEMCPY, .to = (void *)to, .from = (void *)from, .size = size});
}
ALSO_NAMED(cuMemcpyAsync, cuMemcpyAsync_ptsz);

/* A copy into memory that is not pinned returns only when it is done. */
CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size, CUstream handle) {
    Stream *stream = NULL;
    RETURN_IF_FAILED(cuMemcpyAsync((CUdeviceptr)to, from, size, handle));
    RETURN_IF_FAILED(find_stream(handle, &stream));
    return is_capturing(&stream->point) ? CUDA_SUCCESS : wait_for_stream(handle);
}
ALSO_NAMED(cuMemcpyDtoHAsync, cuMemcpyDtoHAsync_v2_ptsz);

CUresult cuMemsetD8Async(CUdeviceptr memory, unsigned char value, size_t size, CUstream stream) {
    const Gpu *owner = allocation_in(memory, 1).gpu;
    if (!holds_range(memory, size) || owner != current_gpu()) {
        return REFUSE(CUDA_ERROR_INVALID_VALUE, NULL);
    }
    return submit(stream,
                  &(Work){.type = CU_GRAPH_NODE_TYPE_MEMSET, .to = (void *)memory, .filling = value, .size = size});
}
ALSO_NAMED(cuMemsetD8Async, cuMemsetD8Async_ptsz);
