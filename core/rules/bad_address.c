#include "core/rules/bad_address.h"

#include <inttypes.h>

enum {
    FURTHEST_FROM_NULL = 256 << 20,
    NEAR_OVERRUN = 2 << 20,
    FURTHEST_OVERRUN = 1 << 30
};

/* UINT64_MAX if there is no allocation within reach. */
static uint64_t distance_past(const AddressFacts *facts) {
    uint64_t past = facts->page - (facts->below.address + facts->below.size);
    return facts->knows_all_allocations && facts->below.size && past <= FURTHEST_OVERRUN ? past : UINT64_MAX;
}

static const char *past_text(Arena *arena, const AddressFacts *facts) {
    uint64_t past = distance_past(facts);
    return text_format(arena, "%s the end of %s",
                       past ? text_format(arena, "%s past", text_size(arena, past)) : "right at",
                       neighbour_text(arena, &facts->below));
}

static AddressVerdict near_an_allocation(Arena *arena, const AddressFacts *facts) {
    uint64_t before = facts->above.address - facts->page;
    StringList readings = {0};
    if (!facts->knows_all_allocations) {
        return (AddressVerdict){0};
    }
    if (distance_past(facts) != UINT64_MAX) {
        LIST_PUSH(arena, &readings, past_text(arena, facts));
    }
    if (facts->above.size && before <= FURTHEST_OVERRUN && before < distance_past(facts)) {
        LIST_PUSH(arena, &readings,
                  text_format(arena, "%s before %s", text_size(arena, before), neighbour_text(arena, &facts->above)));
    }
    if (!readings.count) {
        return (AddressVerdict){
            "is far from every allocation that cudawhy saw",
            "look for an index or a stride that is far out of range, or a pointer that was never set"};
    }
    return (AddressVerdict){text_format(arena, "starts %s", text_join(arena, readings, ", and ")),
                            "check the kernel's indices against the sizes of its buffers"};
}

static AddressVerdict in_freed_memory(Arena *arena, const AddressFacts *facts) {
    const char *freed = text_format(arena, "was freed%s; it was in %s", user_line_after(arena, "", facts->freed_at),
                                    neighbour_text(arena, &facts->freed));
    /* An overrun lands in whatever comes next. */
    if (distance_past(facts) <= NEAR_OVERRUN) {
        return (AddressVerdict){text_format(arena, "starts %s, and also %s", past_text(arena, facts), freed),
                                "check whether the kernel overruns the first, or still uses the one that was freed"};
    }
    return (AddressVerdict){freed, "free that memory only after the last kernel that uses it"};
}

static AddressVerdict what_it_is(Arena *arena, const AddressFacts *facts) {
    if (facts->holder.size) {
        return (AddressVerdict){text_format(arena, "is in %s", neighbour_text(arena, &facts->holder)),
                                "check that this memory is on the kernel's GPU, and was not lost to a device reset"};
    }
    if (facts->is_host_memory) {
        return (AddressVerdict){"is host memory that the GPU cannot use",
                                "copy that data to the GPU, and give the kernel the GPU's pointer"};
    }
    if (facts->page < FURTHEST_FROM_NULL) {
        return (AddressVerdict){facts->page ? "is a null pointer plus an offset" : "is that of a null pointer",
                                "check that every pointer that the kernel is given has been allocated"};
    }
    return facts->freed.size ? in_freed_memory(arena, facts) : near_an_allocation(arena, facts);
}

AddressVerdict judge_address(Arena *arena, const AddressFacts *facts) {
    AddressVerdict verdict = what_it_is(arena, facts);
    const char *access = facts->access ? facts->access : "access";
    verdict.description =
        text_format(arena, "%s %s in the page at 0x%" PRIx64 "%s%s", access[0] == 'a' ? "an" : "a",
                    strcmp(access, "atomic") == 0 ? "atomic operation" : access, facts->page,
                    verdict.description ? ", which " : "", verdict.description ? verdict.description : "");
    return verdict;
}
