/* What the pointers are that a failed copy, fill, free or registration was given. */
#include "core/rules/pointers.h"

#include "core/facts/mapping.h"
#include "shim/gather/bad_address.h"
#include "shim/gather/diagnosers.h"
#include "shim/process/ask_driver.h"
#include "shim/process/pages.h"
#include "shim/record/sites.h"

#include <driver_types.h>

static const struct {
    const char *name; /* in call_parameters */
    PointerUse use;
    bool must_be_cudas;
} parameters[] = {{"to", POINTER_COPIED_TO, false},
                  {"gpu_to", POINTER_COPIED_TO, true},
                  {"from", POINTER_COPIED_FROM, false},
                  {"gpu_from", POINTER_COPIED_FROM, true},
                  {"filled", POINTER_FILLED, true},
                  {"shared", POINTER_SHARED, true},
                  {"freed", POINTER_FREED, true},
                  {"freed_pinned", POINTER_FREED_AS_PINNED, true},
                  {"registered", POINTER_REGISTERED, false},
                  {"unregistered", POINTER_UNREGISTERED, true}};

static uint64_t size_in_bytes(const Call *call) {
    static const char *const names[] = {"size", "size_in_2", "size_in_4"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const uint64_t *size = call_argument(call, names[i]);
        if (size) {
            return *size << i;
        }
    }
    return 0;
}

/* Pieces of virtual memory that lie one after another are one buffer. Only its end matters here. */
static void join_pieces(Neighbour *holder, uint64_t end) {
    for (size_t i = 0; i < RECORD_ALLOCATIONS && holder->address + holder->size < end; i++) {
        AllocationSlot next = record_surroundings(the_record, holder->address + holder->size, 1).holder;
        if (!next.size || next.kind != MEMORY_MAPPED) {
            return;
        }
        holder->size += next.size;
    }
}

/* The record has the lines, and the driver has the last word on what is live. */
static void look_up(Diagnosis *diagnosis, PointerFacts *facts) {
    bool is_range = facts->use == POINTER_REGISTERED && facts->size;
    Surroundings around = record_surroundings(the_record, facts->address, is_range ? facts->size : 1);
    DriverPointer known;
    uint64_t asked = is_range && around.holder.size ? around.holder.address : facts->address;
    bool has_answer = driver_pointer(asked, &known);
    facts->own_gpu = driver_active_device();
    facts->holders_gpu = known.type ? known.device : facts->own_gpu;
    if (around.holder.size && (known.type || !has_answer)) {
        facts->holder = neighbour_of(diagnosis, around.holder);
        if (facts->holder.kind == MEMORY_MAPPED) {
            join_pieces(&facts->holder, facts->address + facts->size);
        }
    } else if (known.type) {
        facts->holder = (Neighbour){known.start, known.size,
                                    .kind = known.type == CU_MEMORYTYPE_HOST ? MEMORY_PINNED : MEMORY_PLAIN};
    } else {
        facts->lost = neighbour_of(diagnosis, around.holder);
        facts->freed = neighbour_of(diagnosis, around.holder.size ? (AllocationSlot){0} : around.freed.allocation);
        facts->freed_at = site_line(diagnosis, facts->freed.size ? around.freed.site : 0, NULL);
        facts->is_readable = page_is_readable((const void *)facts->address);
    }
}

const Finding *diagnose_pointer(Diagnosis *diagnosis, const Call *call) {
    static const int results[] = {cudaErrorInvalidValue, cudaErrorInvalidDevicePointer,
                                  cudaErrorHostMemoryAlreadyRegistered, cudaErrorHostMemoryNotRegistered};
    if (!the_record || !call_is_cudas(call) || !ARRAY_FIND(result, results, *result == call->result)) {
        return NULL;
    }
    const Finding *likely = NULL;
    for (size_t i = 0; i < COUNT_OF(parameters); i++) {
        const uint64_t *address = call_argument(call, parameters[i].name);
        if (!address) {
            continue;
        }
        PointerFacts facts = {.function = this_thread.outermost->function->name,
                              .use = parameters[i].use,
                              .must_be_cudas = parameters[i].must_be_cudas,
                              .address = *address,
                              .size = size_in_bytes(call)};
        look_up(diagnosis, &facts);
        const uint64_t *flags = call_argument(call, "flags");
        if (flags && facts.is_readable) {
            Mapping mapping = mapping_at(diagnosis->arena, facts.address);
            facts.is_read_only = mapping.exists && !mapping.is_writable && !(*flags & CU_MEMHOSTREGISTER_READ_ONLY);
        }
        const Finding *finding = rule_bad_pointer(diagnosis->arena, &facts);
        if (finding) {
            return finding;
        }
        likely = likely ? likely : rule_other_gpus_pointer(diagnosis->arena, &facts);
    }
    return likely;
}
