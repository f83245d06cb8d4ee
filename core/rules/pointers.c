#include "core/rules/pointers.h"

#include <inttypes.h>

static bool is_release(PointerUse use) {
    return use == POINTER_FREED || use == POINTER_FREED_AS_PINNED || use == POINTER_UNREGISTERED;
}

static bool is_hosts(MemoryKind kind) {
    return kind == MEMORY_PINNED || kind == MEMORY_REGISTERED;
}

/* `what` completes "the pointer given to cudaFree ...". */
static Finding *bad_pointer(Arena *arena, const PointerFacts *facts, const char *cause, const char *what,
                            const char *fix) {
    static const char *const subjects[] = {[POINTER_COPIED_TO] = "the destination of",
                                           [POINTER_COPIED_FROM] = "the source of",
                                           [POINTER_FILLED] = "the buffer given to",
                                           [POINTER_UNREGISTERED] = NULL};
    const char *subject = subjects[facts->use] ? subjects[facts->use] : "the pointer given to";
    Finding *finding =
        finding_new(arena, CODE_BAD_POINTER, SEVERITY_ERROR, text_format(arena, "%s/%s", facts->function, cause),
                    "%s %s %s", subject, facts->function, what);
    finding->when = WHEN_WORK_FAILS;
    finding->may_be_a_probe = true;
    finding->is_a_mistake = true;
    finding_fact(finding, "pointer", "0x%" PRIx64, facts->address);
    finding_keep_for_json(finding, "pointer");
    finding_fix(finding, "%s", fix);
    return finding;
}

static Finding *with_memory(Finding *finding, const Neighbour *allocation) {
    Arena *arena = finding->arena;
    finding->once_per = text_format(arena, "%s%s", finding->once_per, user_line_after(arena, "", allocation->made));
    finding_text(finding, "memory", neighbour_text(arena, allocation));
    return finding;
}

/* Exact, as a few bytes may be the whole mistake. */
static const char *bytes_text(Arena *arena, uint64_t size) {
    return text_count(arena, size, "byte");
}

static Finding *was_freed(Arena *arena, const PointerFacts *facts) {
    const char *verb = facts->freed.kind == MEMORY_REGISTERED ? "unregistered" : "freed";
    bool is_twice = is_release(facts->use) && facts->address == facts->freed.address;
    Finding *finding =
        bad_pointer(arena, facts, "freed",
                    text_format(arena, "was already %s%s", verb, user_line_after(arena, "", facts->freed_at)),
                    is_twice ? "release it only once; if two objects hold the pointer, let one of them own it"
                             : "release that memory only after its last use");
    finding_text(finding, verb[0] == 'f' ? "freed" : "released", user_line_phrase(arena, facts->freed_at));
    return with_memory(finding, &facts->freed);
}

static Finding *outside_every_allocation(Arena *arena, const PointerFacts *facts) {
    if (!facts->address) {
        return bad_pointer(arena, facts, "null", "is null", "check that the allocation worked, and set this pointer");
    }
    if (facts->is_read_only) {
        return bad_pointer(arena, facts, "read-only", "is read-only memory", "add the flag cudaHostRegisterReadOnly");
    }
    if (facts->is_readable && !facts->must_be_cudas) {
        return NULL;
    }
    /* The host's memory stays readable when it is unregistered, and may also have taken a freed range. */
    bool is_that_memory = facts->freed.kind == MEMORY_REGISTERED
                              ? facts->use == POINTER_UNREGISTERED
                              : !facts->is_readable || facts->address == facts->freed.address;
    if (facts->freed.size && is_that_memory) {
        return was_freed(arena, facts);
    }
    if (facts->lost.size) {
        return with_memory(bad_pointer(arena, facts, "reset", "likely went with its context, in a reset of the device",
                                       "free memory before cudaDeviceReset, and allocate afresh after it"),
                           &facts->lost);
    }
    if (!facts->is_readable) {
        return bad_pointer(arena, facts, "unknown", "is in no allocation, on the GPU or on the host",
                           "check that the pointer was set, is not past the end of its buffer, and was not freed");
    }
    if (facts->use == POINTER_UNREGISTERED) {
        return bad_pointer(arena, facts, "unregistered", "is host memory that is not registered",
                           "unregister only a pointer for which cudaHostRegister has worked");
    }
    return bad_pointer(
        arena, facts, "host", "is ordinary host memory",
        is_release(facts->use)
            ? "release it as it was allocated, with free or delete"
            : "give the GPU's pointer here; in a copy, check the order of the arguments and the direction");
}

static Finding *bad_release(Arena *arena, const PointerFacts *facts) {
    static const struct {
        PointerUse use;
        const char *name;
        const char *fix;
    } releases[] = {
        [MEMORY_PLAIN] = {POINTER_FREED, "the GPU's memory", "release it with cudaFree"},
        [MEMORY_FROM_POOL] = {POINTER_FREED, "the GPU's memory", "release it with cudaFreeAsync"},
        [MEMORY_MAPPED] = {POINTER_FILLED, "mapped virtual memory", "release it with cuMemUnmap and cuMemRelease"},
        [MEMORY_MANAGED] = {POINTER_FREED, "managed memory", "release it with cudaFree"},
        [MEMORY_PINNED] = {POINTER_FREED_AS_PINNED, "pinned host memory", "release it with cudaFreeHost"},
        [MEMORY_REGISTERED] = {POINTER_UNREGISTERED, "registered host memory",
                               "call cudaHostUnregister, and then release it as it was allocated"}};
    const Neighbour *holder = &facts->holder;
    const char *leave_it =
        holder->pool ? text_format(arena, "leave that memory for %s to release", holder->pool->name) : NULL;
    if (releases[holder->kind].use != facts->use) {
        return bad_pointer(arena, facts, "kind", text_format(arena, "is %s", releases[holder->kind].name),
                           leave_it ? leave_it : releases[holder->kind].fix);
    }
    if (facts->address == holder->address) {
        return NULL;
    }
    return bad_pointer(arena, facts, "interior",
                       text_format(arena, "is %s into an allocation, not at its start",
                                   bytes_text(arena, facts->address - holder->address)),
                       leave_it ? leave_it : "keep the pointer that the allocation gave, and release that one");
}

static Finding *bad_registration(Arena *arena, const PointerFacts *facts) {
    const Neighbour *holder = &facts->holder;
    bool is_inside =
        facts->address >= holder->address && facts->size <= holder->address + holder->size - facts->address;
    if (holder->kind == MEMORY_REGISTERED) {
        return bad_pointer(arena, facts, "registered",
                           text_format(arena, "%s already registered%s", is_inside ? "was" : "overlaps memory that was",
                                       user_line_after(arena, "", holder->made)),
                           "register each buffer once, or call cudaHostUnregister on it first");
    }
    return holder->kind == MEMORY_PINNED
               ? bad_pointer(arena, facts, "pinned", "is pinned already", "use it as it is, without registering it")
               : bad_pointer(arena, facts, "gpu", "is the GPU's memory", "register only the host's memory");
}

static Finding *bad_range(Arena *arena, const PointerFacts *facts) {
    const Neighbour *holder = &facts->holder;
    uint64_t offset = facts->address - holder->address;
    if (facts->size > holder->size - offset) {
        Finding *finding = bad_pointer(
            arena, facts, "overrun",
            text_format(arena, "is too short by %s", bytes_text(arena, facts->size - (holder->size - offset))),
            facts->size > INT64_MAX ? "the size is a negative number; compute it in size_t"
                                    : "correct the size, which is in bytes, or allocate more");
        finding_fact(finding, "size", "%s asked for, %s from the pointer to the allocation's end",
                     bytes_text(arena, facts->size), bytes_text(arena, holder->size - offset));
        return finding;
    }
    return NULL;
}

static Finding *bad_sharing(Arena *arena, const PointerFacts *facts) {
    static const FeatureId features[] = {[MEMORY_FROM_POOL] = FEATURE_POOLS,
                                         [MEMORY_MAPPED] = FEATURE_VIRTUAL_MEMORY,
                                         [MEMORY_MANAGED] = FEATURE_MANAGED_MEMORY,
                                         [MEMORY_PINNED] = FEATURE_PINNING,
                                         [MEMORY_REGISTERED] = FEATURE_REGISTERING};
    const Neighbour *holder = &facts->holder;
    if (holder->kind == MEMORY_PLAIN) {
        return NULL;
    }
    const char *setting =
        holder->pool && !is_hosts(holder->kind) ? holder->pool->without[features[holder->kind]] : NULL;
    return bad_pointer(arena, facts, "unshareable",
                       text_format(arena, "comes from %s, and only cudaMalloc's memory can be shared that way",
                                   is_hosts(holder->kind) ? "the host" : feature_of(features[holder->kind])->name),
                       setting ? text_format(arena, "make %s use cudaMalloc: %s", holder->pool->name, setting)
                               : "allocate that buffer with cudaMalloc");
}

Finding *rule_bad_pointer(Arena *arena, const PointerFacts *facts) {
    if (!facts->holder.size) {
        return outside_every_allocation(arena, facts);
    }
    Finding *finding = NULL;
    if (is_release(facts->use)) {
        finding = bad_release(arena, facts);
    } else if (facts->use == POINTER_SHARED) {
        finding = bad_sharing(arena, facts);
    } else {
        finding = facts->use == POINTER_REGISTERED ? bad_registration(arena, facts) : bad_range(arena, facts);
    }
    return finding ? with_memory(finding, &facts->holder) : NULL;
}

Finding *rule_other_gpus_pointer(Arena *arena, const PointerFacts *facts) {
    if (!facts->holder.size || is_hosts(facts->holder.kind) || facts->holders_gpu == facts->own_gpu) {
        return NULL;
    }
    return with_memory(
        bad_pointer(
            arena, facts, "other-gpu",
            text_format(arena, "is on GPU %d while the thread uses GPU %d, which is likely the cause",
                        facts->holders_gpu, facts->own_gpu),
            text_format(arena, "call cudaSetDevice(%d) first, and use a stream of that GPU", facts->holders_gpu)),
        &facts->holder);
}
