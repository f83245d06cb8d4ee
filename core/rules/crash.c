#include "core/rules/crash.h"

#include "core/base/mangled.h"
#include "core/knowledge/asserts.h"
#include "core/rules/candidates.h"
#include "core/rules/hardware.h"

#include <cuda.h>
#include <inttypes.h>

enum {
    LONGEST_CONDITION = 200
};

static const struct Fault {
    int result;
    CrashKind kind;
    const char *what_happened;
} faults[] = {
    {CUDA_ERROR_ILLEGAL_ADDRESS, CRASH_ILLEGAL_ADDRESS, "used an illegal address"},
    {CUDA_ERROR_ILLEGAL_ADDRESS, CRASH_OUT_OF_RANGE, "used an address outside its shared or local memory"},
    {CUDA_ERROR_LAUNCH_TIMEOUT, CRASH_NONE, "ran too long and was stopped"},
    {CUDA_ERROR_ASSERT, CRASH_ASSERT, "failed an assert"},
    {CUDA_ERROR_HARDWARE_STACK_ERROR, CRASH_STACK, "overran its stack"},
    {CUDA_ERROR_ILLEGAL_INSTRUCTION, CRASH_ILLEGAL_INSTRUCTION, "ran an illegal instruction"},
    {CUDA_ERROR_MISALIGNED_ADDRESS, CRASH_MISALIGNED, "used a misaligned address"},
    {CUDA_ERROR_INVALID_ADDRESS_SPACE, CRASH_ADDRESS_SPACE, "used an address of the wrong memory space"},
    {CUDA_ERROR_INVALID_PC, CRASH_INVALID_PC, "jumped to an invalid address"},
    {CUDA_ERROR_LAUNCH_FAILED, CRASH_OTHER, "crashed"},
    {CUDA_ERROR_LAUNCH_FAILED, CRASH_TRAP, "stopped itself with a trap"},
};

static const struct Fault *fault_of_result(int result) {
    return ARRAY_FIND(fault, faults, fault->result == result);
}

static const struct Fault *fault_of_kind(CrashKind kind) {
    return ARRAY_FIND(fault, faults, fault->kind == (kind ? kind : CRASH_OTHER));
}

bool result_is_kernel_fault(int result) {
    return fault_of_result(result) != NULL;
}

bool result_is_crash(int result) {
    return result_is_kernel_fault(result) || result_may_be_hardware(result);
}

int result_of_crash(CrashKind kind) {
    return fault_of_kind(kind)->result;
}

/* What the facts come to. */
typedef struct {
    const CrashFacts *facts;
    const Dump *dump; /* NULL unless it is sound */
    const struct Fault *fault;
    Candidates candidates;
    const char *kernel; /* its short name, if it is known which one crashed */
    const char *full_name;
    const char *symbol;
} Reasoning;

static Reasoning reason(Arena *arena, const CrashFacts *facts) {
    const Dump *dump = facts->exact.dump && !facts->exact.dump->damage ? facts->exact.dump : NULL;
    Reasoning found = {facts, dump, .candidates = candidates_of(arena, facts->suspects)};
    CrashKind guess = facts->assertion ? CRASH_ASSERT : CRASH_OTHER;
    found.fault = facts->result ? fault_of_result(facts->result) : fault_of_kind(dump ? dump->kind : guess);
    const Suspect *first = facts->suspects.count ? facts->suspects.items : NULL;
    if (dump && facts->exact.kernel) {
        found.symbol = dump->kernel;
        found.kernel = name_short(arena, facts->exact.kernel);
        found.full_name = facts->exact.kernel;
    } else if (first && found.candidates.names.count == 1 && first->name &&
               (first->match == MATCH_BY_NAME ||
                (facts->record_is_whole && (found.candidates.full_names.count == 1 || found.candidates.count == 1)))) {
        found.kernel = found.candidates.names.items[0];
        found.full_name = found.candidates.full_names.count == 1 ? first->name : NULL;
        found.symbol = first->launch.kernel;
    }
    return found;
}

static const char *headline(Arena *arena, const Reasoning *found) {
    const Assertion *assertion = found->facts->assertion;
    const Candidates *candidates = &found->candidates;
    const char *what = found->fault->what_happened;
    if (assertion) {
        return text_format(arena, "%s %s: %.*s%s", found->kernel ? found->kernel : "a kernel", what, LONGEST_CONDITION,
                           assertion->condition, strlen(assertion->condition) > LONGEST_CONDITION ? "..." : "");
    }
    if (found->kernel) {
        return text_format(arena, "%s %s", found->kernel, what);
    }
    if (!candidates->names.count) {
        return text_format(arena, "earlier work on the GPU %s", what);
    }
    size_t count = candidates->count + candidates->unplaced.count;
    if (count == 1 || candidates->full_names.count == 1) {
        return text_format(arena, "a kernel %s; cudawhy cannot be sure which", what);
    }
    if (candidates->names.count == 1 || candidates->own_names.count != 1) {
        return text_format(arena, "a kernel %s; there are %zu candidates", what, count);
    }
    return text_format(arena, "a kernel %s; of %zu candidates, only %s is the program's own", what, count,
                       candidates->own_names.items[0]);
}

/* A graph does not block, so its crash is reported by some later launch. */
static bool is_reported_by_its_launch(const Reasoning *found) {
    SuspectList suspects = found->facts->suspects;
    return found->facts->is_reported_by_a_blocking_launch && suspects.count == 1 &&
           !suspects.items->launch.is_in_graph && !suspects.items->launch.later_launches;
}

static void add_launches(Finding *finding, const Reasoning *found) {
    const CrashFacts *facts = found->facts;
    finding_items(finding, "launched", candidates_lines(finding->arena, &found->candidates, !found->kernel));
    finding_text(finding, "kernel", found->full_name);
    finding_keep_for_json(finding, "kernel");
    if (found->full_name) {
        finding_text(finding, "symbol", found->symbol);
        finding_keep_for_json(finding, "symbol");
    } else {
        finding_items(finding, "candidates", found->candidates.full_names);
        finding_keep_for_json(finding, "candidates");
    }
    bool is_by_elimination = !facts->assertion && !facts->exact.kernel && !is_reported_by_its_launch(found);
    if (facts->exact.is_read_later) {
        return;
    }
    if (facts->shim_came_too_late) {
        finding_fact(finding, "unseen", "cudawhy was turned on after CUDA had started, so it saw no launch");
    } else if (!facts->record_is_whole && (!found->kernel || found->candidates.count != 1)) {
        finding_fact(finding, "unseen", "cudawhy could not record every launch, so the one at fault may not be listed");
    } else if (!found->candidates.count) {
        finding_text(finding, "unseen",
                     is_by_elimination
                         ? "cudawhy saw no launch since the last successful wait; a copy or a memset with "
                           "a bad pointer can end this way too"
                         : "cudawhy did not see the kernel's launch");
    } else if (found->full_name && is_by_elimination) {
        finding_fact(finding, "why", "no other kernel was launched since the last successful wait");
    }
}

static const char *position_text(Arena *arena, const uint32_t at[3]) {
    return at[1] || at[2] ? text_format(arena, "(%u, %u, %u)", at[0], at[1], at[2]) : text_format(arena, "%u", at[0]);
}

static const char *thread_text(Arena *arena, const Reasoning *found) {
    const Assertion *assertion = found->facts->assertion;
    const Dump *dump = found->dump;
    if (assertion) {
        uint64_t others = found->facts->other_asserts;
        return text_format(arena, "%s of block %s%s", position_text(arena, assertion->thread),
                           position_text(arena, assertion->block),
                           others ? text_format(arena, ", and %" PRIu64 " more", others) : "");
    }
    if (!dump) {
        return NULL;
    }
    if (!dump->has_block) {
        return "the dump does not say which, as its warp had already ended";
    }
    const char *block = position_text(arena, dump->block);
    const char *thread = position_text(arena, dump->thread);
    if (!dump->has_thread && !dump->thread_is_one_of_several) {
        return text_format(arena, "one of block %s", block);
    }
    return text_format(arena, "%s of block %s%s", thread, block, dump->has_thread ? "" : ", or another in its warp");
}

static bool is_same_line(UserLine one, UserLine other) {
    return one.line == other.line && one.file && other.file && strcmp(one.file, other.file) == 0;
}

static void add_place_in_kernel(Finding *finding, const Reasoning *found) {
    Arena *arena = finding->arena;
    const DumpFacts *exact = &found->facts->exact;
    UserLine source = found->facts->assertion ? found->facts->asserted_at : exact->source;
    const char *thread = thread_text(arena, found);
    finding_text(finding, "source", user_line_text(arena, source));
    /* The headline has an assert's statement already. */
    if (found->facts->assertion) {
        finding_keep_for_json(finding, "source");
        thread = text_format(arena, "%s, %s", thread, user_line_brief(arena, source));
    }
    if (exact->called_at.file && !is_same_line(exact->called_at, exact->source)) {
        finding_text(finding, "called", user_line_phrase(arena, exact->called_at));
    }
    if (exact->stopped_at.file && !is_same_line(exact->stopped_at, exact->source)) {
        finding_fact(finding, "stopped", "just after that, %s, which is the line that cuda-gdb shows",
                     user_line_brief(arena, exact->stopped_at));
    }
    finding_text(finding, "thread", thread);
}

static const char *delay_text(Arena *arena, const Reasoning *found) {
    const Candidates *candidates = &found->candidates;
    const Unfinished *launch = found->kernel && candidates->count == 1 ? &candidates->items->suspect->launch : NULL;
    if (!launch || !launch->later_launches) {
        return "";
    }
    return text_format(arena, "%s%" PRIu64 " launch%s later, ",
                       launch->count_is_exact && found->facts->suspects.count == 1 ? "" : "at least ",
                       launch->later_launches, launch->later_launches == 1 ? "" : "es");
}

static void add_report(Finding *finding, const Reasoning *found) {
    Arena *arena = finding->arena;
    const CrashFacts *facts = found->facts;
    if (!facts->result) {
        finding_fact(finding, "reported", "%s%s",
                     found->dump ? text_format(arena, "as \"%s\"", found->dump->exception) : "only by a dump",
                     facts->exact.is_read_later ? "" : "; the driver now aborts the process");
    } else if (is_reported_by_its_launch(found) && found->kernel) {
        finding_fact(finding, "reported", "by the launch itself, as error %d", facts->result);
    } else {
        const char *place = user_line_brief(arena, facts->reported);
        finding_fact(finding, "reported", "%sas error %d from %s%s%s%s", delay_text(arena, found), facts->result,
                     strstr(facts->function, "LaunchKernel") ? "a launch" : facts->function, place ? " " : "",
                     place ? place : "",
                     found->candidates.count && !is_reported_by_its_launch(found) ? ", which only passes it on" : "");
    }
    if (facts->suspects.count && !LIST_FIND(suspect, facts->suspects, !suspect->launch.was_waited_for)) {
        finding_fact(finding, "late",
                     "a wait succeeded before the driver noticed, so do not trust that launch's results");
    }
    finding_fact(finding, "effect", "the context is lost, so every later CUDA call in this process fails too");
    finding_keep_for_json(finding, "effect");
}

static void add_dump(Finding *finding, const DumpFacts *exact) {
    Arena *arena = finding->arena;
    if (exact->dump && exact->dump->damage) {
        finding_item(finding, "dump", "cannot be read: %s", exact->dump->damage);
    } else if (!exact->dump && exact->was_asked_for && exact->was_expected) {
        finding_item(finding, "dump", "the driver wrote none; it needs libcudadebugger.so.1, and room in the folder");
    }
    if (exact->dump && exact->kept_at) {
        finding_item(finding, "dump", "kept at %s", text_shell_quote(arena, exact->kept_at));
    }
}

/* NULL if the finding has it all. */
static const char *what_is_unknown(const Reasoning *found, bool lacks_line) {
    if (!found->kernel) {
        return "which kernel and line";
    }
    if (found->candidates.count > 1) {
        return "which launch";
    }
    return lacks_line ? "the kernel's line and thread" : NULL;
}

static void add_ways_to_learn_more(Finding *finding, const Reasoning *found) {
    const CrashFacts *facts = found->facts;
    bool lacks_line = !facts->assertion && !facts->exact.source.file;
    const char *unknown = what_is_unknown(found, lacks_line);
    if (found->dump) {
        const Suspect *suspect = facts->suspects.count ? facts->suspects.items : NULL;
        if (lacks_line && (suspect ? suspect->owner == OWNER_PROGRAM : facts->exact.is_read_later)) {
            finding_fix(finding, "to learn the kernel's line, add -lineinfo if you compile it with nvcc or NVRTC");
        }
    } else if (facts->shim_came_too_late) {
        finding_fix(finding, "to learn which kernel, and where it was launched, restart and turn cudawhy on first");
    } else if (unknown && !facts->exact.was_asked_for && !facts->exact.dump) {
        finding_fix(finding, "to learn %s, run again with CUDAWHY_CRASH=exact; the driver then aborts at the crash",
                    unknown);
    } else if (unknown) {
        finding_fix(finding, "to learn %s, run again %s", unknown,
                    facts->assertion && !facts->launches_block ? "with CUDA_LAUNCH_BLOCKING=1"
                                                               : "under compute-sanitizer");
    }
}

static const char *general_advice(Arena *arena, const Reasoning *found) {
    const Assertion *assertion = found->facts->assertion;
    const KnownAssert *known = assertion ? assert_known(assertion->condition) : NULL;
    const Suspect *suspect = found->kernel && found->facts->suspects.count ? found->facts->suspects.items : NULL;
    if (known || assertion) {
        return known ? known->advice : "check the inputs of that launch against the assert's condition";
    }
    if (found->fault->kind == CRASH_ASSERT && found->facts->exact.is_read_later) {
        return "check the kernel's inputs against the assert, whose condition the driver printed at the crash";
    }
    if (found->fault->result == CUDA_ERROR_LAUNCH_TIMEOUT) {
        return "split the work into shorter kernels, or use a GPU that drives no display";
    }
    if (found->fault->kind == CRASH_MISALIGNED) {
        return "check casts and offsets of pointers: an access of N bytes needs an address that N divides";
    }
    if (found->fault->kind == CRASH_STACK) {
        return "recurse less deeply, or raise cudaLimitStackSize with cudaDeviceSetLimit";
    }
    if (found->fault->kind == CRASH_TRAP) {
        return "read the check that leads to the trap: the kernel refused its inputs";
    }
    if (suspect && suspect->package) {
        return text_format(arena,
                           "the kernel is %s's, so check the pointers, sizes and indices that your line gives it",
                           suspect->package);
    }
    return found->facts->exact.source.file ? "check the pointers and indices that the kernel uses on that line" : NULL;
}

static void add_fixes(Finding *finding, const Reasoning *found, const char *address_advice) {
    int sm = found->facts->sm_whose_features_are_missing;
    if (!found->kernel) {
        add_ways_to_learn_more(finding, found);
    }
    if (sm) {
        finding_fact(finding, "likely", "%s was built without sm_%da, and has CUTLASS's code that traps without it",
                     found->kernel ? "its file" : "a candidate's file", sm);
        finding_fix(finding, "rebuild it for sm_%da: nvcc -gencode arch=compute_%da,code=sm_%da", sm, sm, sm);
    }
    const char *advice = address_advice || sm ? address_advice : general_advice(finding->arena, found);
    if (advice) {
        finding_fix(finding, "%s", advice);
    }
    if (found->kernel) {
        add_ways_to_learn_more(finding, found);
    }
    const Suspect *first = found->candidates.count ? found->candidates.items->suspect : NULL;
    if (first && first->owner == OWNER_PROGRAM && first->launched.function && !first->launched.file) {
        finding_fix(finding, "to learn the launch's line, build %s with -g", first->launched.object);
    }
}

Finding *rule_kernel_fault(Arena *arena, const CrashFacts *facts) {
    Reasoning found = reason(arena, facts);
    const char *detail = found.full_name
                             ? text_format(arena, "%d/%s", found.fault->result, name_cut(arena, found.full_name))
                             : text_format(arena, "%d", found.fault->result);
    Finding *finding = finding_new(arena, CODE_KERNEL_FAULT, SEVERITY_ERROR, detail, "%s", headline(arena, &found));
    finding->once_per = "fault";
    finding->tells_its_call = true;
    AddressVerdict address = facts->address ? judge_address(arena, facts->address) : (AddressVerdict){0};
    add_launches(finding, &found);
    add_place_in_kernel(finding, &found);
    finding_text(finding, "address", address.description);
    add_report(finding, &found);
    add_dump(finding, &facts->exact);
    add_fixes(finding, &found, address.advice);
    return finding;
}

Finding *rule_running_kernel(Arena *arena, const DumpFacts *exact, size_t warps) {
    CrashFacts facts = {.exact = *exact};
    Reasoning found = reason(arena, &facts);
    Finding *finding = finding_new(arena, CODE_LONG_WAIT, SEVERITY_WARNING, found.kernel,
                                   "%s was running%s when the dump was asked for",
                                   found.kernel ? found.kernel : "a kernel", user_line_after(arena, "", exact->source));
    add_launches(finding, &found);
    add_place_in_kernel(finding, &found);
    finding_fact(finding, "warps", "%zu on the GPU%s", warps,
                 warps > 1 ? "; that thread is where most of them were" : "");
    add_dump(finding, exact);
    if (exact->source.file) {
        finding_fix(finding, "if it should have ended, check the loop or the barrier that this line belongs to");
    }
    add_ways_to_learn_more(finding, &found);
    return finding;
}
