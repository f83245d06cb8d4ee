/* Memory that could not be had. */
#include "core/rules/memory.h"
#include "shim/deliver/deliver.h"
#include "shim/deliver/refusals.h"
#include "shim/gather/diagnosers.h"
#include "shim/gather/holders.h"
#include "shim/process/ask_driver.h"
#include "shim/process/live_tables.h"
#include "shim/process/symbols.h"
#include "shim/process/tally.h"
#include "shim/process/thread.h"
#include "shim/process/unwinder.h"
#include "shim/record/last_error.h"
#include "shim/record/record.h"

#include <stdlib.h>
#include <sys/resource.h>

static bool shadow_gap_is_protected(void) {
    const char *options = getenv("ASAN_OPTIONS");
    return loaded_function("", "__asan_init") &&
           !(options && (strstr(options, "protect_shadow_gap=0") || strstr(options, "protect_shadow_gap=false")));
}

/* A pool that is refused keeps what it had gathered for the request, which may be the whole GPU. */
static uint64_t reserved_by_pool(CUmemoryPool pool) {
    cuuint64_t reserved = 0;
    if (pool || DRIVER(cuDeviceGetMemPool, &pool, driver_active_device()) == CUDA_SUCCESS) {
        DRIVER(cuMemPoolGetAttribute, pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, &reserved);
    }
    return reserved;
}

static MemoryFacts memory_facts(Diagnosis *diagnosis, const Call *call) {
    Arena *arena = diagnosis->arena;
    const Function *outermost = this_thread.outermost->function;
    struct rlimit addresses;
    bool registered = call_argument(call, "registered");
    MemoryFacts facts = {.gpu = driver_platform(arena).gpu,
                         .asked = registered ? *call_argument(call, "size") : call->details.size,
                         .ever_allocated = record_totals().allocated,
                         .pinned_host = call->function->role == ROLE_PIN || registered,
                         .needed_by =
                             outermost->role == ROLE_OTHER || !api_is_cudas(outermost->api) ? outermost->name : NULL,
                         .handle_of = outermost->role == ROLE_HANDLE ? api_name(outermost->api) : NULL,
                         .shadow_gap_protected = shadow_gap_is_protected()};
    size_t free_bytes = 0;
    size_t total = 0;
    if (driver_current_context() && DRIVER(cuMemGetInfo, &free_bytes, &total) == CUDA_SUCCESS) {
        facts.free = free_bytes;
        facts.total = total;
        facts.pool_reserved = call->details.from_pool ? reserved_by_pool(call->details.pool) : 0;
    }
    if (getrlimit(RLIMIT_AS, &addresses) == 0 && addresses.rlim_cur != RLIM_INFINITY) {
        facts.address_limit = addresses.rlim_cur;
    }
    ObjectList objects = diagnosis_objects(diagnosis);
    FOR_EACH (object, objects) {
        LIST_PUSH(arena, &facts.loaded_files, object->path);
    }
    return facts;
}

const Finding *diagnose_memory(Diagnosis *diagnosis, const Call *call) {
    if (!call_is_cudas(call) || call->result != CUDA_ERROR_OUT_OF_MEMORY) {
        return NULL;
    }
    MemoryFacts facts = memory_facts(diagnosis, call);
    CallRole role = call->function->role;
    /* Calls of any kind say this when they lack addresses or host memory. */
    if (role == ROLE_OTHER && !facts.pinned_host && facts.free > facts.total / 4 && !facts.address_limit) {
        return NULL;
    }
    add_own_holders(diagnosis, &facts);
    add_other_holders(diagnosis, &facts);
    CallRole outer = this_thread.outermost->function->role;
    bool may_do_without = role != ROLE_CONTEXT && (outer == ROLE_OTHER || outer == ROLE_TRY || outer == ROLE_OPERATION);
    /* Reading the last error tells nothing of what was asked for, and an allocator may have recovered since. */
    facts.request = may_do_without || role == ROLE_LAST_ERROR ? REQUEST_MAY_NOT_MATTER : REQUEST_FINAL;
    return rule_out_of_memory(diagnosis->arena, &facts);
}

static AllocatorHabits habits_on_stack(Diagnosis *diagnosis, const Trace *trace) {
    ObjectList objects = diagnosis_objects(diagnosis);
    const Object *shim = object_at(objects, (const void *)habits_on_stack);
    const char *names[UNWOUND_FRAMES] = {0};
    FOR_EACH (object, objects) {
        if (allocator_needs_names(object->path)) {
            symbols_name(diagnosis->arena, object, (const void *const *)trace->frames, names, trace->count);
        }
    }
    FrameList frames = {0};
    for (size_t i = 0; i < trace->count; i++) {
        const Object *object = object_at(objects, trace->frames[i]);
        if (object && object != shim) {
            LIST_PUSH(diagnosis->arena, &frames, (Frame){object->path, names[i]});
        }
    }
    return allocator_habits(frames);
}

/* Names take milliseconds to find, and a healthy convolution may be refused fifty times from a few places. */
static AllocatorHabits habits_of_caller(Diagnosis *diagnosis) {
    static Tally workspace_stacks;
    Trace trace = unwind_stack();
    uint64_t stack = hash_add(0, (const void *)trace.frames, trace.count * sizeof *trace.frames);
    uint64_t times = tally_add(&workspace_stacks, stack, 0);
    if (times && times != UINT64_MAX) {
        return (AllocatorHabits){.can_do_without = true, .is_persistent = true};
    }
    AllocatorHabits habits = habits_on_stack(diagnosis, &trace);
    tally_add(&workspace_stacks, stack, habits.can_do_without);
    return habits;
}

void diagnose_refusal(Diagnosis *diagnosis, void *context) {
    const Call *call = context;
    AllocatorHabits habits = habits_of_caller(diagnosis);
    bool is_full = refusal_merits_full_diagnosis(habits);
    MemoryFacts facts = memory_facts(diagnosis, call);
    if (!habits.can_do_without) {
        add_own_holders(diagnosis, &facts);
    }
    if (is_full && !facts.pinned_host && !(facts.total && facts.asked > facts.total)) {
        add_other_holders(diagnosis, &facts);
    }
    facts.asker = habits.package;
    facts.request = habits.can_do_without ? REQUEST_MAY_NOT_MATTER : REQUEST_MAY_BE_REPEATED;
    const Finding *finding = rule_out_of_memory(diagnosis->arena, &facts);
    deliver_debug(diagnosis, "%s returned %d: %s", call->function->name, call->result, code_name(finding->code));
    last_error_note_reason(call, finding);
    refusal_hold(diagnosis, finding, call, (Refusal){habits, memory_could_be_freed(&facts), is_full});
}
