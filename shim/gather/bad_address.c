#include "shim/gather/bad_address.h"

#include "core/knowledge/packages.h"
#include "shim/process/pages.h"
#include "shim/record/sites.h"

/* The framework that keeps the memory for its own allocator, or NULL. */
static const Package *pool_owner(Site site) {
    const Package *package = site.stack.count ? package_of(site.stack.items->file) : NULL;
    if (!package || !package->allocator.is_persistent) {
        return NULL;
    }
    const char *files = package->allocator.pool_files;
    return !files || LIST_FIND(place, site.stack, text_matches(files, place->file)) ? package : NULL;
}

Neighbour neighbour_of(Diagnosis *diagnosis, AllocationSlot slot) {
    Neighbour neighbour = {slot.address, slot.size, .kind = slot.kind};
    if (slot.kind != MEMORY_REGISTERED) {
        neighbour.pool = pool_owner(record_site(diagnosis->arena, the_record, slot.native_site));
    }
    if (!neighbour.pool) {
        neighbour.made = site_line(diagnosis, slot.python_site ? slot.python_site : slot.native_site, NULL);
    }
    return neighbour;
}

const AddressFacts *address_facts(Diagnosis *diagnosis, const Xid *xid) {
    AddressFacts *facts = ARENA_NEW(diagnosis->arena, AddressFacts);
    *facts = (AddressFacts){.page = xid->address, .access = xid->access};
    if (the_record) {
        Surroundings around = record_surroundings(the_record, xid->address, FAULT_PAGE);
        facts->knows_all_allocations = around.is_whole;
        facts->holder = neighbour_of(diagnosis, around.holder);
        facts->freed = neighbour_of(diagnosis, around.freed.allocation);
        facts->below = neighbour_of(diagnosis, around.below);
        facts->above = neighbour_of(diagnosis, around.above);
        facts->freed_at = site_line(diagnosis, around.freed.site, NULL);
    }
    /* Reading managed memory would ask a broken GPU for it. The driver keeps all other addresses unreadable. */
    facts->is_host_memory = !facts->holder.size && page_is_readable((const void *)xid->address);
    return facts;
}
