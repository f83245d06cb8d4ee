/* The driver's entry points, its start, and the making of contexts. */
#include "shim/deliver/handing_over.h"
#include "shim/deliver/origin.h"
#include "shim/deliver/probes.h"
#include "shim/fallback/old_runtimes.h"
#include "shim/gather/catching_up.h"
#include "shim/gather/driver_start.h"
#include "shim/gather/dumps.h"
#include "shim/gather/hardware.h"
#include "shim/gather/late_dumps.h"
#include "shim/hooks/call.h"
#include "shim/hooks/hooks.h"
#include "shim/process/ask_driver.h"
#include "shim/record/launches.h"
#include "shim/record/queues.h"
#include "shim/record/runtimes.h"
#include "shim/record/words.h"

/* A newer CUDA may change a function's signature. It is unchanged if a known version gets the same address. */
static bool signature_is_known(HookEntry entry, const char *name, const void *found, int version, cuuint64_t flags) {
    void *known = NULL;
    /* The first form of cuGetProcAddress ignores the last argument. */
    return version <= NEWEST_KNOWN_CUDA ||
           (REAL(entry, cuGetProcAddress_v2)(name, &known, NEWEST_KNOWN_CUDA, flags, NULL) == 0 && known == found);
}

/* Gives out a thunk in place of the function. Failures are routine: callers ask for functions newer than the driver. */
static int hand_out(HookEntry entry, int result, const char *name, void **out, int version, cuuint64_t flags) {
    if (result == 0 && name && out) {
        runtimes_note_request(name);
        start_note_request(name, version);
        const Function *function = function_of_version(name, version);
        if (function && signature_is_known(entry, name, *out, version, flags)) {
            *out = thunk_for((Binding){.function = function,
                                       .real = *out,
                                       .is_per_thread = flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM});
        }
    }
    CALL_LEAVE(entry, 0);
    return result;
}

int hook_cuGetProcAddress(const char *name, void **out, int version, cuuint64_t flags) {
    HookEntry entry = call_enter();
    return hand_out(entry, REAL(entry, cuGetProcAddress)(name, out, version, flags), name, out, version, flags);
}

int hook_cuGetProcAddress_v2(const char *name, void **out, int version, cuuint64_t flags, void *status) {
    HookEntry entry = call_enter();
    int result = REAL(entry, cuGetProcAddress_v2)(name, out, version, flags, status);
    return hand_out(entry, result, name, out, version, flags);
}

int hook_cuDriverGetVersion(int *out) {
    HookEntry entry = call_enter();
    int result = REAL(entry, cuDriverGetVersion)(out);
    start_note_version(result, result == 0 ? *out : 0, CALLER, entry.outermost);
    return CALL_LEAVE(entry, result);
}

int hook_cuInit(unsigned flags) {
    HookEntry entry = call_enter();
    catch_up_before_init();
    start_init_begins();
    int result = REAL(entry, cuInit)(flags);
    if (result == 0) {
        driver_note_initialised();
        record_start();
        handover_offer_record();
        gpu_use_note(required_gpu_use, REACHED_DRIVER);
        driver_words_listen();
        hardware_note_start();
        dump_arm();
        machine_announce();
    }
    start_init_ended(result, CALLER);
    const Runtime *runtime = entry.binding->imported ? NULL : runtimes_note_init(CALLER);
    if (result == 0 && runtime && runtime->loads_unseen) {
        old_runtimes_prepare();
    }
    return CALL_LEAVE(entry, result);
}

static int context_made(HookEntry entry, int result, const void *caller, const CUcontext *out, CUdevice device) {
    driver_note_context(device, result == 0);
    context_forget();
    if (result == 0) {
        start_note_context();
        probes_note_context();
        gpu_use_note(required_gpu_use, REACHED_CONTEXT);
        late_dumps_watch_exit();
        old_runtimes_context_ready(*out);
    }
    Details details = {.has_ordinal = true, .ordinal = device};
    return call_leave_quietly(entry, result) ? 0 : call_leave_slowly(entry, result, caller, &details);
}

int hook_cuDevicePrimaryCtxRetain(CUcontext *out, CUdevice device) {
    HookEntry entry = call_enter_wait(WAIT_LOADING);
    late_dumps_note_retain(device);
    return context_made(entry, REAL(entry, cuDevicePrimaryCtxRetain)(out, device), CALLER, out, device);
}

int hook_cuCtxCreate_v2(CUcontext *out, unsigned flags, CUdevice device) {
    HookEntry entry = call_enter_wait(WAIT_LOADING);
    return context_made(entry, REAL(entry, cuCtxCreate_v2)(out, flags, device), CALLER, out, device);
}

int hook_cuCtxCreate_v3(CUcontext *out, void *affinities, int count, unsigned flags, CUdevice device) {
    HookEntry entry = call_enter_wait(WAIT_LOADING);
    return context_made(entry, REAL(entry, cuCtxCreate_v3)(out, affinities, count, flags, device), CALLER, out, device);
}

int hook_cuCtxCreate_v4(CUcontext *out, void *parameters, unsigned flags, CUdevice device) {
    HookEntry entry = call_enter_wait(WAIT_LOADING);
    return context_made(entry, REAL(entry, cuCtxCreate_v4)(out, parameters, flags, device), CALLER, out, device);
}
