/* The driver is asked for a graph's nodes when the graph is instantiated, so it does not matter how they got there. */
#include "shim/record/graphs.h"

#include "shim/process/ask_driver.h"
#include "shim/record/collectives.h"
#include "shim/record/fingerprints.h"
#include "shim/record/kernels.h"
#include "shim/record/queues.h"
#include "shim/record/sites.h"

#include <sys/param.h>

enum {
    HEADER_WORDS = 2,
    MOST_KERNELS = 2048 /* pairs of kernel and site, in one graph */
};

static Memo node_sites;
static Memo executables; /* to the entries of their kernels and of their collectives */

/* False unless it is a kernel's node. */
static bool read_node(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS_v2 *launch) {
    *launch = (CUDA_KERNEL_NODE_PARAMS_v2){0};
    return QUICK_DRIVER(cuGraphKernelNodeGetParams_v2, node, launch) == CUDA_SUCCESS;
}

void graphs_note_node(CUgraphNode node) {
    CUDA_KERNEL_NODE_PARAMS_v2 launch;
    if (node && record_is_ready() && read_node(node, &launch)) {
        const void *kernel = KERNEL_OF_NODE(launch);
        /* With its kernel, as a node that the shim does not see being made may get the same handle. */
        memo_put(&node_sites, (uintptr_t)node, (Remembered){kernel_entry(kernel), site_of_call(kernel)});
    }
}

typedef struct {
    CUgraphExec executable;
    LIST_OF(CUgraph) graphs; /* that are still to be read */
    const void *kernel;      /* one more */
    bool adds;               /* to what the executable had */
    LIST_OF(uint32_t) words;
    bool is_whole;
    EntryId collectives;
} GraphSurvey;

static void add_member(Arena *arena, GraphSurvey *survey, EntryId kernel, EntryId site) {
    for (size_t i = HEADER_WORDS; i < survey->words.count; i += 2) {
        if (survey->words.items[i] == kernel && survey->words.items[i + 1] == site) {
            return;
        }
    }
    if (!kernel || survey->words.count >= HEADER_WORDS + 2 * MOST_KERNELS) {
        survey->is_whole = false;
        return;
    }
    LIST_PUSH(arena, &survey->words, kernel);
    LIST_PUSH(arena, &survey->words, site);
}

static void add_node(Arena *arena, GraphSurvey *survey, CUgraphNode node) {
    CUgraphNodeType type = CU_GRAPH_NODE_TYPE_CONDITIONAL;
    CUDA_KERNEL_NODE_PARAMS_v2 launch;
    CUgraph child = NULL;
    QUICK_DRIVER(cuGraphNodeGetType, node, &type);
    if (type == CU_GRAPH_NODE_TYPE_KERNEL && read_node(node, &launch)) {
        EntryId kernel = kernel_entry_in(arena, KERNEL_OF_NODE(launch));
        Remembered made;
        memo_get(&node_sites, (uintptr_t)node, &made);
        EntryId site = made.first == kernel ? (EntryId)made.second : 0;
        add_member(arena, survey, kernel, site);
        if (RELAXED_LOAD(fingerprints_are_kept)) {
            Arguments arguments = {
                launch.kernelParams, launch.extra, {launch.gridDimX, launch.gridDimY, launch.gridDimZ}};
            fingerprints_note(kernel, site, &arguments, 0);
        }
    } else if (type == CU_GRAPH_NODE_TYPE_GRAPH &&
               QUICK_DRIVER(cuGraphChildGraphNodeGetGraph, node, &child) == CUDA_SUCCESS) {
        LIST_PUSH(arena, &survey->graphs, child);
    } else if (type == CU_GRAPH_NODE_TYPE_KERNEL || type == CU_GRAPH_NODE_TYPE_GRAPH ||
               type >= CU_GRAPH_NODE_TYPE_CONDITIONAL) {
        survey->is_whole = false;
    }
}

typedef LIST_OF(CUgraphNode) NodeList;

static bool read_nodes(Arena *arena, CUgraph graph, NodeList *nodes) {
    size_t count = 0;
    if (QUICK_DRIVER(cuGraphGetNodes, graph, NULL, &count) != CUDA_SUCCESS) {
        return false;
    }
    *nodes = (NodeList){(CUgraphNode *)arena_alloc(arena, count * sizeof(CUgraphNode)), count, count};
    return !count || QUICK_DRIVER(cuGraphGetNodes, graph, nodes->items, &nodes->count) == CUDA_SUCCESS;
}

static void add_graph(Arena *arena, GraphSurvey *survey, CUgraph graph) {
    NodeList nodes;
    if (!read_nodes(arena, graph, &nodes)) {
        survey->is_whole = false;
        return;
    }
    FOR_EACH (node, nodes) {
        add_node(arena, survey, *node);
    }
}

static void forget_nodes(Diagnosis *diagnosis, void *graph) {
    NodeList nodes;
    if (read_nodes(diagnosis->arena, graph, &nodes)) {
        FOR_EACH (node, nodes) {
            memo_forget(&node_sites, (uintptr_t)*node);
        }
    }
}

void graphs_forget(CUgraph graph) {
    if (graph && the_record) {
        record_learn(forget_nodes, graph);
        collectives_forget_graph(graph);
    }
}

static void survey_graphs(Diagnosis *diagnosis, void *context) {
    Arena *arena = diagnosis->arena;
    GraphSurvey *survey = context;
    uint32_t nothing[HEADER_WORDS] = {ENTRY_GRAPH, true};
    Bytes before = survey->adds ? record_entry(the_record, graphs_entry_of(survey->executable))
                                : bytes_of(nothing, sizeof nothing);
    memo_put(&executables, (uintptr_t)survey->executable, (Remembered){0});
    for (size_t at = 0; at < MAX(before.size, sizeof nothing); at += sizeof(uint32_t)) {
        LIST_PUSH(arena, &survey->words, bytes_u32(before, at));
    }
    survey->is_whole = survey->words.items[1];
    if (survey->kernel) {
        add_member(arena, survey, kernel_entry_in(arena, survey->kernel), 0);
    }
    for (size_t i = 0; i < survey->graphs.count; i++) {
        add_graph(arena, survey, survey->graphs.items[i]);
    }
    survey->words.items[0] = ENTRY_GRAPH;
    survey->words.items[1] = survey->is_whole;
    EntryId entry = record_intern(survey->words.items, survey->words.count);
    memo_put(&executables, (uintptr_t)survey->executable, (Remembered){entry, survey->collectives});
}

void graphs_note_executable(CUgraphExec executable, CUgraph graph) {
    if (record_is_ready()) {
        record_learn(survey_graphs, &(GraphSurvey){.executable = executable,
                                                   .graphs = {&graph, 1, 1},
                                                   .collectives = collectives_of_graph(graph)});
    }
}

static bool holds_kernel(CUgraphExec executable, EntryId kernel) {
    Bytes entry = record_entry(the_record, graphs_entry_of(executable));
    for (size_t at = HEADER_WORDS * sizeof(uint32_t); at < entry.size; at += 2 * sizeof(uint32_t)) {
        if (bytes_u32(entry, at) == kernel) {
            return true;
        }
    }
    return false;
}

void graphs_note_change(CUgraphExec executable, const void *kernel, CUgraph child) {
    fingerprints_note_changed_graph();
    /* Mostly only the arguments change, and often before each replay. */
    if (record_is_ready() && !(kernel && holds_kernel(executable, kernel_entry(kernel)))) {
        record_learn(survey_graphs, &(GraphSurvey){.executable = executable,
                                                   .graphs = {&child, child != NULL, 1},
                                                   .kernel = kernel,
                                                   .adds = true,
                                                   .collectives = graphs_collectives_of(executable)});
    }
}

void graphs_note_change_to(CUgraphExec executable, const CUgraphNodeParams *work) {
    if (work->type == CU_GRAPH_NODE_TYPE_KERNEL) {
        graphs_note_change(executable, KERNEL_OF_NODE(work->kernel), NULL);
    } else if (work->type == CU_GRAPH_NODE_TYPE_GRAPH) {
        graphs_note_change(executable, NULL, work->graph.graph);
    }
}

EntryId graphs_entry_of(CUgraphExec executable) {
    Remembered known;
    memo_get(&executables, (uintptr_t)executable, &known);
    return known.first ? (EntryId)known.first : record_intern((uint32_t[]){ENTRY_GRAPH, false}, HEADER_WORDS);
}

EntryId graphs_collectives_of(CUgraphExec executable) {
    Remembered known;
    memo_get(&executables, (uintptr_t)executable, &known);
    return (EntryId)known.second;
}
