/* Numbering each communicator's collectives. One that is captured into a graph counts at each replay, and not before.
 * Streams are never NULL, as in queues.h. */
#pragma once

#include "shim/record/record.h"

#include <cuda.h>

/* Before NCCL's call, which may block. */
void collectives_note(const void *communicator, CUstream stream, Collective collective);

/* After any call of NCCL's. A collective that was refused does not count. */
void collectives_note_result(int result);

/* The entry for the collectives that were captured into the graph; 0 if there are none. */
EntryId collectives_of_graph(CUgraph graph);
void collectives_forget_graph(CUgraph graph);

void collectives_note_replay(EntryId collectives, CUstream stream);
