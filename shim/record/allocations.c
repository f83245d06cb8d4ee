#include "shim/record/allocations.h"

#include "shim/interpose/thunks.h"
#include "shim/record/sites.h"

void allocations_note_amount(uint64_t size) {
    if (record_is_ready()) {
        RELAXED_STORE(this_thread.slot->allocated, RELAXED_LOAD(this_thread.slot->allocated) + size);
    }
}

/* NULL if there is none. */
static AllocationSlot *take_slot_of(uint64_t address) {
    for (size_t probe = 0; probe < RECORD_PROBES; probe++) {
        AllocationSlot *slot = RECORD_SLOT(the_record->allocations, hash_word(0, address), probe);
        if (RELAXED_LOAD(slot->address) == address && record_take_slot(&slot->address, address)) {
            return slot;
        }
    }
    return NULL;
}

/* An empty one, or else that of the smallest allocation that is smaller than this. NULL if there is neither. */
static AllocationSlot *take_room_for(uint64_t address, uint64_t size) {
    AllocationSlot *smallest = NULL;
    for (size_t probe = 0; probe < RECORD_PROBES; probe++) {
        AllocationSlot *slot = RECORD_SLOT(the_record->allocations, hash_word(0, address), probe);
        if (!RELAXED_LOAD(slot->address) && record_take_slot(&slot->address, 0)) {
            return slot;
        }
        uint64_t its_size = RELAXED_LOAD(slot->size);
        smallest = its_size < size ? slot : smallest;
        size = its_size < size ? its_size : size;
    }
    if (!RELAXED_LOAD(the_record->has_dropped_allocations)) {
        RELAXED_STORE(the_record->has_dropped_allocations, true);
    }
    return smallest && record_take_slot(&smallest->address, RELAXED_LOAD(smallest->address)) ? smallest : NULL;
}

static void fill(AllocationSlot *slot, AllocationSlot allocation) {
    RELAXED_STORE(slot->size, allocation.size);
    RELAXED_STORE(slot->python_site, allocation.python_site);
    RELAXED_STORE(slot->native_site, allocation.native_site);
    RELAXED_STORE(slot->kind, allocation.kind);
    RELAXED_STORE(slot->api, allocation.api);
    record_publish_slot(&slot->address, allocation.address);
}

void allocations_note_range(MemoryKind kind, uint64_t address, uint64_t size) {
    if (address <= KEY_BEING_WRITTEN || !record_is_ready()) {
        return;
    }
    AllocationSlot allocation = {address,          size,
                                 site_in_python(), site_in_native_code(NULL),
                                 (uint8_t)kind,    (uint8_t)this_thread.outermost->function->api};
    /* An address that comes again went with its context, without a free. */
    AllocationSlot *slot = take_slot_of(address);
    if (slot || (slot = take_room_for(address, size))) {
        fill(slot, allocation);
    }
}

void allocations_note(MemoryKind kind, uint64_t address, uint64_t size) {
    allocations_note_amount(size);
    allocations_note_range(kind, address, size);
}

void allocations_note_unmapped(uint64_t address, uint64_t size) {
    AllocationSlot *slot = NULL;
    for (uint64_t done = 0; done < size && address + done > KEY_BEING_WRITTEN && record_is_ready() &&
                            (slot = take_slot_of(address + done));) {
        AllocationSlot allocation = record_allocation_in(slot);
        allocation.address = address + done;
        record_publish_slot(&slot->address, 0);
        uint64_t turn = __atomic_fetch_add(&the_record->frees_seen, 1, __ATOMIC_RELAXED);
        FreeSlot *freed = RECORD_SLOT(the_record->frees, turn, 0);
        RELAXED_STORE(freed->site, site_of_call(NULL));
        fill(&freed->allocation, allocation);
        done += allocation.size ? allocation.size : size;
    }
}
