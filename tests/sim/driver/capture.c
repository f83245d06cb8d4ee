/* Capturing streams into graphs. */
#include "stream.h"

static Stream *_Atomic global_capture;

bool is_capturing(const CapturePoint *point) {
    return point->graph && point->graph->capture_id == point->id;
}

CUresult capture_break(const CapturePoint *point, CUresult error) {
    point->graph->capture_is_broken = true;
    return error;
}

CUresult capture_forbids_unsafe_calls(void) {
    const Stream *stream = global_capture;
    return stream ? capture_break(&stream->point, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED) : CUDA_SUCCESS;
}

CUresult capture_work(CapturePoint *point, const Work *work) {
    if (point->graph->capture_is_broken) {
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    }
    point->nodes[0] = graph_add(point->graph, work);
    point->count = 1;
    return CUDA_SUCCESS;
}

CUresult capture_join(Stream *stream, const CapturePoint *point) {
    CapturePoint *own = &stream->point;
    if (!is_capturing(own)) {
        *own = *point;
    } else if (own->id != point->id) {
        return capture_break(own, CUDA_ERROR_STREAM_CAPTURE_MERGE);
    }
    for (size_t i = 0; i < point->count; i++) {
        size_t place = 0;
        while (place < own->count && own->nodes[place] != point->nodes[i]) {
            place++;
        }
        if (place == MAX_DEPENDENCIES) {
            return CUDA_ERROR_OUT_OF_MEMORY;
        }
        own->nodes[place] = point->nodes[i];
        own->count += place == own->count;
    }
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode mode) {
    static _Atomic uint64_t captures;
    Stream *stream = NULL;
    RETURN_IF_FAILED(context_state());
    RETURN_IF_FAILED(find_stream(handle, &stream));
    if (!handle || handle == CU_STREAM_LEGACY) {
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    }
    if (is_capturing(&stream->point)) {
        return CUDA_ERROR_ILLEGAL_STATE;
    }
    Graph *graph = handle_create(HANDLE_GRAPH, sizeof *graph);
    graph->capture_id = ++captures;
    graph->capture_origin = stream;
    global_capture = mode == CU_STREAM_CAPTURE_MODE_GLOBAL ? stream : NULL;
    stream->point = (CapturePoint){.graph = graph, .id = graph->capture_id};
    return CUDA_SUCCESS;
}
ALSO_NAMED(cuStreamBeginCapture, cuStreamBeginCapture_v2_ptsz);

CUresult cuStreamEndCapture(CUstream handle, CUgraph *captured) {
    Stream *stream = NULL;
    *captured = NULL;
    RETURN_IF_FAILED(context_state());
    RETURN_IF_FAILED(find_stream(handle, &stream));
    if (!is_capturing(&stream->point)) {
        return CUDA_ERROR_ILLEGAL_STATE;
    }
    Graph *graph = stream->point.graph;
    if (graph->capture_origin != stream) {
        return capture_break(&stream->point, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
    }
    graph->capture_id = 0;
    global_capture = NULL;
    if (graph->capture_is_broken) {
        graph_free(graph);
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    }
    *captured = graph;
    return CUDA_SUCCESS;
}
ALSO_NAMED(cuStreamEndCapture, cuStreamEndCapture_ptsz);

#define SET_IF_WANTED(output, value) ((output) ? (void)(*(output) = (value)) : (void)0)

CUresult cuStreamGetCaptureInfo(CUstream handle, CUstreamCaptureStatus *status, cuuint64_t *id, CUgraph *graph,
                                const CUgraphNode **dependencies, const CUgraphEdgeData **edges, size_t *count) {
    static const CUgraphEdgeData plain_edges[MAX_DEPENDENCIES];
    Stream *stream = NULL;
    RETURN_IF_FAILED(find_stream(handle, &stream));
    const CapturePoint *point = &stream->point;
    if (!is_capturing(point)) {
        *status = CU_STREAM_CAPTURE_STATUS_NONE;
    } else if (point->graph->capture_is_broken) {
        *status = CU_STREAM_CAPTURE_STATUS_INVALIDATED;
    } else {
        *status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
        SET_IF_WANTED(id, point->id);
        SET_IF_WANTED(graph, point->graph);
        SET_IF_WANTED(dependencies, point->nodes);
        SET_IF_WANTED(edges, plain_edges);
        SET_IF_WANTED(count, point->count);
    }
    return CUDA_SUCCESS;
}
ALSO_NAMED(cuStreamGetCaptureInfo, cuStreamGetCaptureInfo_v3_ptsz);

CUresult cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id, CUgraph *graph,
                                   const CUgraphNode **dependencies, size_t *count) {
    return cuStreamGetCaptureInfo(stream, status, id, graph, dependencies, NULL, count);
}
ALSO_NAMED(cuStreamGetCaptureInfo_v2, cuStreamGetCaptureInfo_v2_ptsz);

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
    return cuStreamGetCaptureInfo(stream, status, NULL, NULL, NULL, NULL, NULL);
}
ALSO_NAMED(cuStreamIsCapturing, cuStreamIsCapturing_ptsz);
