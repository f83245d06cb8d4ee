#include "shim/hooks/call.h"

#include "core/rules/crash.h"
#include "shim/deliver/refusals.h"
#include "shim/fallback/loads.h"
#include "shim/gather/dispatch.h"
#include "shim/hooks/loader.h"
#include "shim/interpose/imports.h"
#include "shim/process/pointers.h"
#include "shim/record/collectives.h"
#include "shim/record/last_error.h"
#include "shim/record/launches.h"
#include "shim/record/sites.h"

#include <cuda.h>
#include <cuda_runtime_api.h>

static LaunchShape shape_of(dim3 grid, dim3 block, uint64_t shared) {
    return (LaunchShape){{grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, shared};
}

/* The driver's launch records start as the runtime's do, but for the width of the shared size. */
static void read_launch_records(Details *details, Api api) {
    cudaLaunchConfig_t config;
    struct cudaKernelNodeParams node;
    if (details->launch_config && memory_read(details->launch_config, &config, sizeof config)) {
        uint64_t shared = api == API_DRIVER ? (uint32_t)config.dynamicSmemBytes : config.dynamicSmemBytes;
        details->shape = shape_of(config.gridDim, config.blockDim, shared);
        details->has_shape = true;
    }
    if (details->kernel_node && memory_read(details->kernel_node, &node, sizeof node)) {
        details->kernel = node.func;
        details->shape = shape_of(node.gridDim, node.blockDim, node.sharedMemBytes);
        details->has_shape = true;
    }
}

/* A runtime that is shutting down, and work that is not done yet, are no failures. */
static bool is_routine(const Function *function, int result) {
    if (function->api == API_NCCL) {
        return result == NCCL_IN_PROGRESS;
    }
    return api_is_cudas(function->api) && (result == CUDA_ERROR_DEINITIALIZED || result == CUDA_ERROR_NOT_READY);
}

static void look_into(Call *call) {
    /* A library's launch shows as well as the program's own that the thread has moved on. */
    if (this_thread.follows_refusal && (call->outermost || call->function->role == ROLE_LAUNCH)) {
        refusal_call_ended(call);
    }
    if (!call->result && call->outermost && this_thread.follows_failure) {
        last_error_follow(call);
    } else if (call->result && !is_routine(call->function, call->result)) {
        read_launch_records(&call->details, call->function->api);
        call->result = load_original_result(call);
        call->site = the_record && record_is_ready() ? site_of_call(call->function) : 0;
        dispatch_failure(call);
    }
}

int call_leave_slowly(HookEntry entry, int result, const void *caller, const Details *details) {
    const Binding *binding = entry.binding->lazy_slot ? imports_rebind(entry.binding) : entry.binding;
    Call call = {binding, binding->function, caller, entry.outermost, result, *details, 0};
    if (result && call.function->role == ROLE_LAUNCH && !result_is_kernel_fault(result)) {
        launches_note_refusal();
    }
    if (result == CUDA_ERROR_NOT_READY && call.function->api == API_DRIVER) {
        waits_note_answer(WAIT_POLLING, false);
    }
    if (result && call.function->api == API_NCCL) {
        collectives_note_result(result);
    }
    if (!this_thread.diagnosing) {
        look_into(&call);
    }
    if (entry.outermost) {
        dispatch_end_of_call();
        this_thread.outermost = NULL;
        loader_prepare_new_files();
    }
    return call.result;
}
