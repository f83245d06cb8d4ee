/* One wrapped call, as its hook describes it. */
#pragma once

#include "core/facts/record_layout.h"
#include "core/rules/launch.h"
#include "shim/interpose/thunks.h"
#include "shim/process/diagnosis.h"
#include "shim/record/handles.h"

/* What the call's arguments say. Pointers are the program's: read them through shim/process/pointers.h. */
typedef struct {
    const void *kernel;        /* the driver's handle, or the host function that stands for it */
    const void *symbol;        /* the host variable that stands for one on the GPU */
    const uint64_t *arguments; /* at least as many as call_parameters names; NULL if the hook gives none */
    const void *launch_config;
    const void *kernel_node;
    LaunchShape shape;
    uint64_t size;
    void *pool;        /* NULL for the device's own */
    const void *image; /* a load gives this or the path */
    const char *path;
    const Loaded *loaded;
    const void *module; /* a look-up searches this for the name, and stores a handle in *found */
    const char *name;
    void *const *found;
    const char *const *options; /* of a compiler */
    int option_count;
    HandleKind finds;
    int ordinal;
    bool has_ordinal;
    bool has_shape;
    bool makes_context; /* cudaFree(NULL) is how programs ask for one */
    bool may_probe;
    bool from_pool;
    bool asks_what_is_free;
} Details;

typedef struct {
    const Binding *binding;
    const Function *function;
    const void *caller;
    bool outermost; /* not made from inside another wrapped call; that one is this_thread.outermost */
    int result;
    Details details;
    EntryId site; /* of a failure, once CUDA has started */
} Call;

static inline bool call_is_cudas(const Call *call) {
    return api_is_cudas(call->function->api);
}

/* As opposed to asking, tidying up or trying. */
bool call_does_work(const Call *call);

/* The one of that name in call_parameters, or NULL. The upper half of a 32-bit one is rubbish. */
const uint64_t *call_argument(const Call *call, const char *name);

/* Whether the program is likely to go on to another algorithm. */
bool call_is_one_of_several(const Call *call);

static inline FailedCall call_as_failed(const Call *call) {
    return (FailedCall){call->function->name, call->result, status_meaning(call->function->api, call->result),
                        call->function->api};
}
