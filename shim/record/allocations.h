/* Writing allocations and frees into the record. From a site that has been seen, neither takes a lock, an allocation or
 * a system call. When the record is crowded it keeps the larger ones. */
#pragma once

#include "core/facts/record_layout.h"

/* Memory of the GPU's that the process has got. It has no address until it is mapped. */
void allocations_note_amount(uint64_t size);

void allocations_note_range(MemoryKind kind, uint64_t address, uint64_t size);

/* Both at once. */
void allocations_note(MemoryKind kind, uint64_t address, uint64_t size);

/* All the allocations that lie one after another in the range. */
void allocations_note_unmapped(uint64_t address, uint64_t size);

static inline void allocations_note_freed(uint64_t address) {
    allocations_note_unmapped(address, 1);
}
