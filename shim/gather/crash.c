#include "shim/gather/crash.h"

#include "core/base/clock.h"
#include "core/rules/candidates.h"
#include "shim/deliver/backtrace.h"
#include "shim/gather/bad_address.h"
#include "shim/gather/diagnosers.h"
#include "shim/gather/dumps.h"
#include "shim/gather/hardware.h"
#include "shim/gather/kernels.h"
#include "shim/process/ask_driver.h"
#include "shim/record/assertions.h"
#include "shim/record/fingerprints.h"
#include "shim/record/sites.h"

#include <sys/param.h>

enum {
    MOST_MODULES_READ = 32 /* each may take 50 ms to unpack */
};

static SuspectList named_suspects(Diagnosis *diagnosis, bool may_be_late, bool *is_whole) {
    UnfinishedWork work =
        the_record ? record_unfinished(diagnosis->arena, the_record, may_be_late) : (UnfinishedWork){0};
    SuspectList suspects = suspects_among(diagnosis->arena, &work);
    FOR_EACH (suspect, suspects) {
        const Suspect *first = LIST_FIND(other, suspects, other->launch.kernel_id == suspect->launch.kernel_id);
        suspect->name =
            first && first != suspect ? first->name : kernel_readable(diagnosis->arena, suspect->launch.kernel);
    }
    *is_whole = work.is_whole;
    return suspects;
}

static LoadedList loads_of(Arena *arena, const Suspect *suspect) {
    return suspect->launch.kernel ? handles_loads_of_kernel(arena, suspect->launch.kernel) : (LoadedList){0};
}

/* NULL if it cannot be read. */
static const Module *module_of(Diagnosis *diagnosis, const Loaded *loaded) {
    CodeSource source = loaded_source(diagnosis, loaded, AS_WHOLE);
    return source.is_gone ? NULL : arena_copy(diagnosis->arena, &source.module, sizeof source.module);
}

/* Several modules may have a kernel of its name, as with Triton's variants, so it is judged by the one that fits best.
 */
static Match match_by_code(Diagnosis *diagnosis, const Assertion *assertion, const Suspect *suspect, Platform platform,
                           size_t *modules_read) {
    Arena *arena = diagnosis->arena;
    LoadedList loads = loads_of(arena, suspect);
    Match best = loads.count ? MATCH_RULED_OUT : assertion_matches_code(arena, assertion, suspect, NULL, &platform);
    FOR_EACH (loaded, loads) {
        const Module *module = ++*modules_read <= MOST_MODULES_READ ? module_of(diagnosis, *loaded) : NULL;
        Match match = assertion_matches_code(arena, assertion, suspect, module, &platform);
        best = MAX(best, match);
    }
    return best;
}

static SuspectList those_that_fit(Diagnosis *diagnosis, const Assertion *assertion, SuspectList suspects) {
    Platform platform = driver_platform(diagnosis->arena);
    size_t modules_read = 0;
    FOR_EACH (suspect, suspects) {
        const Suspect *first = LIST_FIND(other, suspects, other->launch.kernel_id == suspect->launch.kernel_id);
        suspect->match = first && first != suspect
                             ? first->match
                             : match_by_code(diagnosis, assertion, suspect, platform, &modules_read);
    }
    return suspects_best(diagnosis->arena, suspects);
}

static SuspectList those_that_asserted(Diagnosis *diagnosis, const CrashFacts *facts) {
    Arena *arena = diagnosis->arena;
    SuspectList named = LIST_FILTER(arena, suspect, facts->suspects, assertion_names(arena, facts->assertion, suspect));
    /* A driver that is aborting cannot say which image it runs. */
    SuspectList able = facts->result ? those_that_fit(diagnosis, facts->assertion, named) : named;
    if (!able.count) {
        /* The message may name a helper, even one that has the name of some kernel. */
        SuspectList callers =
            facts->result ? those_that_fit(diagnosis, facts->assertion, facts->suspects) : facts->suspects;
        if (!named.count || (callers.count && callers.items->match == MATCH_BY_CODE)) {
            return callers;
        }
        able = named;
    }
    FOR_EACH (suspect, able) {
        suspect->match = MATCH_BY_NAME;
    }
    return able;
}

static SuspectList those_in_the_dump(Arena *arena, SuspectList suspects, const Dump *dump) {
    FOR_EACH (suspect, suspects) {
        bool is_named = suspect->launch.kernel && strcmp(suspect->launch.kernel, dump->kernel) == 0;
        bool is_it = is_named && dump->has_grid && fingerprints_match(&suspect->launch, dump->grid, dump->parameters);
        Match otherwise = is_named ? MATCH_BY_CODE : MATCH_RULED_OUT;
        suspect->match = is_it ? MATCH_BY_NAME : otherwise;
    }
    return suspects_best(arena, suspects);
}

static int sm_whose_features_are_missing(Diagnosis *diagnosis, SuspectList suspects, Platform platform) {
    for (size_t i = 0; i < suspects.count && i < MOST_MODULES_READ && suspects.items[i].owner == OWNER_PROGRAM; i++) {
        LoadedList loads = loads_of(diagnosis->arena, &suspects.items[i]);
        if (loads.count == 1 &&
            code_lacks_its_features(diagnosis->arena, module_of(diagnosis, *loads.items), &platform)) {
            return platform.gpu.sm;
        }
    }
    return 0;
}

static void add_lines(Diagnosis *diagnosis, SuspectList suspects) {
    for (size_t i = 0; i < suspects.count && i < MOST_SUSPECTS_PLACED; i++) {
        Suspect *suspect = &suspects.items[i];
        const Unfinished *launch = &suspect->launch;
        /* A framework's own frames would tell the user nothing, and take long to name. */
        bool is_in_framework = launch->python_before && (suspect->package || launch->is_from_no_file);
        Site site = record_site(diagnosis->arena, the_record, launch->site);
        suspect->launched =
            is_in_framework && !site.file ? (UserLine){0} : site_line(diagnosis, launch->site, launch->kernel);
        suspect->replayed = is_in_framework ? (UserLine){0} : site_line(diagnosis, launch->replay_site, NULL);
        suspect->python_before = site_line(diagnosis, launch->python_before, NULL);
    }
}

static void add_assertion(Arena *arena, CrashFacts *facts) {
    const char *message = assertions_first(&facts->other_asserts);
    Assertion *assertion = ARENA_NEW(arena, Assertion);
    if (message && assertion_parse(arena, message, assertion)) {
        facts->assertion = assertion;
        facts->asserted_at = (UserLine){.file = assertion->file, .line = assertion->line};
    }
}

/* `result` is what the program got, or would have got. */
static const Finding *judge_crash(Diagnosis *diagnosis, CrashFacts *facts, int result, Platform platform) {
    Arena *arena = diagnosis->arena;
    uint64_t quiet = the_record ? clock_milliseconds() - RELAXED_LOAD(the_record->healthy_at) : 0;
    CrashSigns signs = result_may_be_hardware(result) ? crash_signs(diagnosis, facts->result, quiet) : (CrashSigns){0};
    if (signs.hardware || !result_is_kernel_fault(result)) {
        return signs.hardware;
    }
    const Dump *dump = facts->exact.kernel ? facts->exact.dump : NULL;
    /* A kernel whose warp had ended may have passed a wait: see late_dumps.h. */
    facts->suspects = named_suspects(diagnosis, dump && !dump->has_grid, &facts->record_is_whole);
    if (result == CUDA_ERROR_ASSERT || (!facts->result && facts->exact.dump->damage)) {
        add_assertion(arena, facts);
    }
    if (dump) {
        facts->suspects = those_in_the_dump(arena, facts->suspects, dump);
    } else if (facts->assertion) {
        facts->suspects = those_that_asserted(diagnosis, facts);
    }
    add_lines(diagnosis, facts->suspects);
    if (result == CUDA_ERROR_LAUNCH_FAILED || result == CUDA_ERROR_ILLEGAL_INSTRUCTION) {
        facts->sm_whose_features_are_missing = sm_whose_features_are_missing(diagnosis, facts->suspects, platform);
    }
    /* With a dump armed, the kernel's log has rubbish in place of the address. */
    if (signs.own && signs.own->has_address && !facts->exact.was_expected) {
        facts->address = address_facts(diagnosis, signs.own);
    }
    return rule_kernel_fault(arena, facts);
}

const Finding *diagnose_crash(Diagnosis *diagnosis, const Call *call) {
    if (!call_is_cudas(call) || !result_is_crash(call->result)) {
        return NULL;
    }
    Arena *arena = diagnosis->arena;
    Trace trace = unwind_stack();
    CrashFacts facts = {.result = call->result,
                        .function = this_thread.outermost->function->name,
                        .reported =
                            backtrace_user_line(arena, diagnosis_objects(diagnosis), &trace, call->details.kernel),
                        .launches_block = launches_block,
                        .shim_came_too_late = record_is_forgone(),
                        .is_reported_by_a_blocking_launch = launches_block && call->function->role == ROLE_LAUNCH,
                        .exact = dump_expectation()};
    return judge_crash(diagnosis, &facts, call->result, driver_platform(arena));
}

const Finding *crash_from_dump(Diagnosis *diagnosis, DumpFacts exact) {
    GpuList gpus = driver_gpus();
    CrashFacts facts = {.launches_block = launches_block, .exact = exact};
    return judge_crash(diagnosis, &facts, result_of_crash(exact.dump->kind),
                       driver_platform_of(diagnosis->arena, gpus.count ? gpus.items[0] : (Gpu){0}));
}
