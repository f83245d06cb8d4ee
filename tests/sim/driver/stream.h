/* Streams. All work is done at once, so a stream only remembers which crash it is behind, and its place in a capture.
 */
#ifndef SIM_STREAM_H
#define SIM_STREAM_H

#include "graph.h"

enum {
    MAX_DEPENDENCIES = 64
};

/* A place in a capture: the nodes that the next one will depend on. */
typedef struct {
    Graph *graph;
    uint64_t id;
    size_t count;
    CUgraphNode nodes[MAX_DEPENDENCIES];
} CapturePoint;

typedef struct CUstream_st {
    Handle handle;
    unsigned flags;
    _Atomic unsigned crash; /* The number of the crash that a wait for this stream would meet. */
    CapturePoint point;
} Stream;

/* Knows the default streams too. It does not make a crash show. */
CUresult find_stream(CUstream handle, Stream **stream);

/* Orders new work after what the stream holds, and after `crash`. Returns the crash that the work is behind, or 0. */
unsigned stream_advance(Stream *stream, unsigned crash);

bool is_capturing(const CapturePoint *point);

/* Adds a node after the point, and moves the point to it. */
CUresult capture_work(CapturePoint *point, const Work *work);

/* Makes the stream depend on the point too, which brings it into that capture. */
CUresult capture_join(Stream *stream, const CapturePoint *point);

/* Returns `error`. The capture's later calls fail too. */
CUresult capture_break(const CapturePoint *point, CUresult error);

/* Breaks the latest capture, whichever thread began it, if that is open and its mode is global. */
CUresult capture_forbids_unsafe_calls(void);

#endif
