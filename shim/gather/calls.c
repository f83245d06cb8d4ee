/* Calls made at the wrong time or place: after a fork, without a context, for no such GPU. */
#include "core/rules/calls.h"
#include "shim/gather/catching_up.h"
#include "shim/gather/diagnosers.h"
#include "shim/gather/driver_start.h"
#include "shim/process/ask_driver.h"
#include "shim/process/live_tables.h"

#include <stdlib.h>
#include <unistd.h>

const Finding *diagnose_fork(Diagnosis *diagnosis, const Call *call) {
    if (!call_is_cudas(call) || call->result != CUDA_ERROR_NOT_INITIALIZED) {
        return NULL;
    }
    /* The driver's other functions give this error also to a program that has not called cuInit. */
    bool tried_to_start = call->function->role == ROLE_INIT || call->function->api == API_RUNTIME || start_failure();
    int parent = driver_initialised_by();
    parent = !parent && tried_to_start ? catch_up_forked_from(diagnosis->arena) : parent;
    if (!parent || parent == getpid()) {
        return NULL;
    }
    bool in_python = loaded_function("", "Py_IsInitialized");
    return rule_fork_after_init(diagnosis->arena, parent, in_python);
}

const Finding *diagnose_no_context(Diagnosis *diagnosis, const Call *call) {
    CallRole role = call->function->role;
    /* Libraries ask and free without a context all the time. */
    if (call->function->api != API_DRIVER || call->result != CUDA_ERROR_INVALID_CONTEXT || role == ROLE_QUERY ||
        role == ROLE_FREE || driver_current_context()) {
        return NULL;
    }
    return rule_no_context(diagnosis->arena, call->function->name, driver_has_made_a_context());
}

const Finding *diagnose_ordinal(Diagnosis *diagnosis, const Call *call) {
    if (!call->details.has_ordinal || call->result != CUDA_ERROR_INVALID_DEVICE) {
        return NULL;
    }
    OrdinalFacts facts = {.ordinal = call->details.ordinal,
                          .visible_count = (int)driver_gpus().count,
                          .visible_devices = getenv("CUDA_VISIBLE_DEVICES"),
                          .under_slurm = getenv("SLURM_JOB_ID")};
    return rule_bad_ordinal(diagnosis->arena, &facts);
}
