#include "stream.h"

#include "blockage.h"
#include "crash.h"

static Stream legacy_streams[MAX_GPUS];
static _Thread_local Stream thread_streams[MAX_GPUS];

/* The legacy stream and the blocking streams wait for each other. */
static _Atomic unsigned crash_of_blocking_streams[MAX_GPUS];

CUresult find_stream(CUstream handle, Stream **stream) {
    RETURN_IF_FAILED(known_context_state());
    if (!handle || handle == CU_STREAM_LEGACY) {
        *stream = &legacy_streams[current_gpu()->ordinal];
    } else if (handle == CU_STREAM_PER_THREAD) {
        *stream = &thread_streams[current_gpu()->ordinal];
    } else if (handle_is(handle, HANDLE_STREAM)) {
        *stream = handle;
    } else {
        return CUDA_ERROR_INVALID_HANDLE;
    }
    return CUDA_SUCCESS;
}

static bool is_legacy(const Stream *stream) {
    return stream == &legacy_streams[current_gpu()->ordinal];
}

unsigned stream_advance(Stream *stream, unsigned crash) {
    const Gpu *gpu = current_gpu();
    unsigned pending = gpu->pending_crash;
    bool blocks = !(stream->flags & CU_STREAM_NON_BLOCKING);
    _Atomic unsigned *of_blocking = &crash_of_blocking_streams[gpu->ordinal];
    unsigned implied = is_legacy(stream) ? *of_blocking : legacy_streams[gpu->ordinal].crash;
    if (!pending || (crash != pending && stream->crash != pending && !(blocks && implied == pending))) {
        return 0;
    }
    stream->crash = pending;
    if (blocks) {
        *of_blocking = pending;
    }
    return pending;
}

CUresult submit(CUstream handle, const Work *work) {
    Stream *stream = NULL;
    RETURN_IF_FAILED(context_state());
    RETURN_IF_FAILED(find_stream(handle, &stream));
    if (is_capturing(&stream->point)) {
        return capture_work(&stream->point, work);
    }
    take_room_in_queue();
    stream_advance(stream, perform(work));
    return CUDA_SUCCESS;
}

CUresult wait_for_stream(CUstream handle) {
    Stream *stream = NULL;
    RETURN_IF_FAILED(context_state());
    RETURN_IF_FAILED(find_stream(handle, &stream));
    if (is_capturing(&stream->point)) {
        return capture_break(&stream->point, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    }
    wait_until_unblocked();
    return meet_crash(current_gpu(), is_legacy(stream) ? stream_advance(stream, 0) : stream->crash);
}

CUresult wait_for_context(void) {
    RETURN_IF_FAILED(context_state());
    wait_until_unblocked();
    return meet_crash(current_gpu(), current_gpu()->pending_crash);
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    RETURN_IF_FAILED(context_state());
    *stream = handle_create(HANDLE_STREAM, sizeof(Stream));
    (*stream)->flags = flags;
    return CUDA_SUCCESS;
}

CUresult cuStreamCreateWithPriority(CUstream *stream, unsigned flags, int priority) {
    (void)priority;
    return cuStreamCreate(stream, flags);
}

CUresult cuStreamGetFlags(CUstream handle, unsigned *flags) {
    Stream *stream = NULL;
    RETURN_IF_FAILED(find_stream(handle, &stream));
    *flags = stream->flags;
    return CUDA_SUCCESS;
}
ALSO_NAMED(cuStreamGetFlags, cuStreamGetFlags_ptsz);

CUresult cuStreamDestroy(CUstream handle) {
    Stream *stream = NULL;
    RETURN_IF_FAILED(context_state());
    RETURN_IF_FAILED(find_stream(handle, &stream));
    if (stream != handle) {
        return CUDA_ERROR_INVALID_HANDLE;
    }
    handle_destroy(&stream->handle);
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void) {
    return wait_for_context();
}

CUresult cuStreamSynchronize(CUstream stream) {
    return wait_for_stream(stream);
}
ALSO_NAMED(cuStreamSynchronize, cuStreamSynchronize_ptsz);

CUresult cuStreamQuery(CUstream stream) {
    return gpu_is_blocked() ? CUDA_ERROR_NOT_READY : wait_for_stream(stream);
}
ALSO_NAMED(cuStreamQuery, cuStreamQuery_ptsz);
