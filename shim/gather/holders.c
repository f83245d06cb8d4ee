#include "shim/gather/holders.h"

#include "core/rules/holders.h"
#include "shim/gather/hardware.h"
#include "shim/gather/nvml_helper.h"
#include "shim/process/ask_driver.h"
#include "shim/record/sites.h"

typedef LIST_OF(AllocationSlot) AllocationSums;

/* Managed memory gives way to other allocations. */
static bool takes_room_on(AllocationSlot allocation, int device) {
    DriverPointer pointer;
    return allocation.address > KEY_BEING_WRITTEN && allocation.kind < MEMORY_MANAGED &&
           (!driver_pointer(allocation.address, &pointer) || (pointer.type && pointer.device == device));
}

static int largest_sum_first(const void *left, const void *right) {
    const AllocationSlot *one = left;
    const AllocationSlot *other = right;
    return (one->size < other->size) - (one->size > other->size);
}

static AllocationSums sums_by_site(Arena *arena, uint64_t *from_pools) {
    AllocationSums sums = {0};
    int device = driver_active_device();
    for (size_t i = 0; i < RECORD_ALLOCATIONS; i++) {
        AllocationSlot live = record_allocation_in(&the_record->allocations[i]);
        if (!takes_room_on(live, device)) {
            continue;
        }
        *from_pools += live.kind == MEMORY_FROM_POOL ? live.size : 0;
        AllocationSlot *sum = LIST_FIND(known, sums,
                                        known->native_site == live.native_site &&
                                            known->python_site == live.python_site && known->api == live.api);
        if (sum) {
            sum->size += live.size;
        } else {
            LIST_PUSH(arena, &sums, live);
        }
    }
    LIST_SORT(sums, largest_sum_first);
    return sums;
}

static OwnHolder holder_of(Arena *arena, const AllocationSlot *sum) {
    Site site = record_site(arena, the_record, sum->native_site);
    const char *file = site.stack.count ? site.stack.items->file : NULL;
    const Package *package = file ? package_of(file) : NULL;
    if (!api_is_cudas(sum->api)) {
        return (OwnHolder){.name = api_name(sum->api)};
    }
    if (package && package_owns_its_kernels(package)) {
        return (OwnHolder){.name = package->name, .package = package};
    }
    if (!file) {
        return (OwnHolder){.name = "code that cudawhy could not trace"};
    }
    bool is_programs = !*file || text_starts_with(path_name(file), "libffi");
    return (OwnHolder){.name = is_programs ? "the program's own code" : path_name(file), .has_lines = true};
}

void add_own_holders(Diagnosis *diagnosis, MemoryFacts *facts) {
    Arena *arena = diagnosis->arena;
    if (!the_record) {
        return;
    }
    uint64_t from_pools = 0;
    AllocationSums sums = sums_by_site(arena, &from_pools);
    FOR_EACH (sum, sums) {
        OwnHolder holder = holder_of(arena, sum);
        OwnHolder *known = LIST_FIND(other, facts->own, strcmp(other->name, holder.name) == 0);
        if (known) {
            known->size += sum->size;
            continue;
        }
        holder.size = holder.size_at_line = sum->size;
        if (holder.has_lines && facts->own.count < MOST_HOLDERS_SHOWN) {
            holder.line = site_line(diagnosis, sum->python_site ? sum->python_site : sum->native_site, NULL);
        }
        LIST_PUSH(arena, &facts->own, holder);
    }
    if (facts->pool_reserved > from_pools) {
        LIST_PUSH(arena, &facts->own,
                  (OwnHolder){.name = "the spare memory of CUDA's pool", .size = facts->pool_reserved - from_pools});
    }
    facts->knows_own = !RELAXED_LOAD(the_record->has_dropped_allocations);
}

void add_other_holders(Diagnosis *diagnosis, MemoryFacts *facts) {
    Arena *arena = diagnosis->arena;
    facts->other_users = other_gpu_users(arena);
    if (!facts->other_users.count && memory_is_accounted_for(facts)) {
        return;
    }
    const GpuMemory *memory = nvml_memory_of(diagnosis, gpu_bus(arena, driver_active_device()));
    if (memory && gpu_memory_matches(memory, facts->total)) {
        facts->users = gpu_users_of(arena, memory);
        facts->has_context = facts->total;
        facts->free = facts->total ? facts->free : memory->free;
        facts->total = facts->total ? facts->total : memory->total;
    }
}
