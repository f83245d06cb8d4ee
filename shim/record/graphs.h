/* The kernels of each graph that can be launched, and where each was captured. */
#pragma once

#include "shim/record/record.h"

#include <cuda.h>

/* The caller has just made this node. */
void graphs_note_node(CUgraphNode node);

/* It is about to be destroyed, and the handles of its nodes to be reused. */
void graphs_forget(CUgraph graph);

/* `executable` now runs what `graph` holds. */
void graphs_note_executable(CUgraphExec executable, CUgraph graph);

/* One of its nodes now runs this kernel, or else this graph. */
void graphs_note_change(CUgraphExec executable, const void *kernel, CUgraph child);
void graphs_note_change_to(CUgraphExec executable, const CUgraphNodeParams *work);

/* An entry that says it is not whole, if the graph is unknown. */
EntryId graphs_entry_of(CUgraphExec executable);

/* 0 if it has none. */
EntryId graphs_collectives_of(CUgraphExec executable);

/* A node's description has a field for each kind of handle. */
#define KERNEL_OF_NODE(node) ((node).func ? (const void *)(node).func : (const void *)(node).kern)
