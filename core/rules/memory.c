#include "core/rules/memory.h"

#include "core/rules/holders.h"

#include <inttypes.h>

static Finding *out_of_memory(Arena *arena, const MemoryFacts *facts, const char *cause, const char *summary) {
    Finding *finding = finding_new(arena, CODE_OUT_OF_MEMORY, SEVERITY_ERROR, cause, "%s", summary);
    static const When when[] = {[REQUEST_FINAL] = WHEN_FOUND,
                                [REQUEST_MAY_BE_REPEATED] = WHEN_ALLOCATOR_GIVES_UP,
                                [REQUEST_MAY_NOT_MATTER] = WHEN_PROGRAM_NOTICES};
    finding->when = when[facts->request];
    if (facts->asked) {
        finding_number(finding, "asked_bytes", facts->asked);
    }
    if (facts->total && !facts->pinned_host) {
        finding_fact(finding, "memory", "%s free of %s", text_size(arena, facts->free), text_size(arena, facts->total));
        finding_number(finding, "free_bytes", facts->free);
        finding_number(finding, "total_bytes", facts->total);
    }
    return finding;
}

static Finding *negative_size(Arena *arena, const MemoryFacts *facts) {
    Finding *finding = out_of_memory(
        arena, facts, "negative",
        text_format(arena, "the size asked for is a negative number, %" PRId64 " bytes", (int64_t)facts->asked));
    finding_fix(finding, "correct the sum that gives the size; if an int overflowed, compute it in size_t");
    return finding;
}

static Finding *larger_than_the_gpu(Arena *arena, const MemoryFacts *facts) {
    Finding *finding = out_of_memory(arena, facts, "larger",
                                     text_format(arena, "%s was asked for in one piece, more than %s has in all",
                                                 text_size(arena, facts->asked), gpu_text(arena, facts->gpu)));
    finding_fix(finding, "check the size; if it is meant, work in smaller pieces");
    return finding;
}

static Finding *no_address_space(Arena *arena, const MemoryFacts *facts) {
    Finding *finding = out_of_memory(
        arena, facts, facts->shadow_gap_protected ? "sanitizer" : "addresses",
        facts->shadow_gap_protected
            ? "CUDA ran out of addresses, likely because AddressSanitizer protects the range that it uses"
            : text_format(arena, "CUDA ran out of addresses, likely because the process is limited to %s of them",
                          text_size(arena, facts->address_limit)));
    finding_fix(finding, facts->shadow_gap_protected
                             ? "export ASAN_OPTIONS=protect_shadow_gap=0"
                             : "lift the limit: ulimit -v unlimited, or the scheduler's limit on virtual memory");
    return finding;
}

static Finding *no_pinned_memory(Arena *arena, const MemoryFacts *facts) {
    Finding *finding = out_of_memory(
        arena, facts, "pinned",
        text_format(arena, "%s of the host's memory could not be pinned", text_size(arena, facts->asked)));
    finding_fix(finding, "pin less, or give the process more of the host's memory; the GPU's is not at issue");
    return finding;
}

static Finding *gpu_is_full(Arena *arena, const MemoryFacts *facts) {
    const char *wanted = facts->asked ? text_size(arena, facts->asked) : "a context or its code";
    if (facts->handle_of) {
        wanted = text_format(arena, "a %s handle", facts->handle_of);
    } else if (!facts->asked && facts->needed_by) {
        wanted = text_format(arena, "what %s needs", facts->needed_by);
    }
    Holdings holdings = holdings_of(arena, facts);
    Finding *finding = out_of_memory(arena, facts, "full",
                                     text_format(arena, "%s has no room for %s%s",
                                                 facts->gpu.sm ? gpu_text(arena, facts->gpu) : "the GPU", wanted,
                                                 holdings_headline(arena, &holdings)));
    describe_holdings(finding, facts, &holdings);
    return finding;
}

Finding *rule_out_of_memory(Arena *arena, const MemoryFacts *facts) {
    bool gpu_has_room = !facts->total || facts->asked < facts->free / 2;
    if (facts->asked > INT64_MAX) {
        return negative_size(arena, facts);
    }
    if (!facts->pinned_host && facts->total && facts->asked > facts->total) {
        return larger_than_the_gpu(arena, facts);
    }
    if (gpu_has_room && (facts->address_limit || facts->shadow_gap_protected)) {
        return no_address_space(arena, facts);
    }
    return facts->pinned_host ? no_pinned_memory(arena, facts) : gpu_is_full(arena, facts);
}

bool memory_could_be_freed(const MemoryFacts *facts) {
    bool is_larger = facts->total && facts->asked > facts->total;
    return facts->pinned_host ||
           (!is_larger && facts->asked <= facts->free + facts->ever_allocated + facts->pool_reserved);
}
