#include "core/rules/coverage.h"

#include "core/knowledge/toolkits.h"

const char *verdict_name(Verdict verdict) {
    static const char *const names[VERDICT_COUNT] = {"native", "JIT", "partial", "fallback", "fails"};
    return names[verdict];
}

Version runtime_least_driver(Version runtime) {
    const char *floor = toolkit_driver_floor(runtime);
    return floor ? toolkit_of_driver(version_parse(floor))->cuda : (Version){0};
}

bool driver_is_too_old(Version driver, Version runtime) {
    return version_known(driver) && version_compare(driver, runtime_least_driver(runtime)) < 0;
}

bool loads_all_at_once(CodeLoader loader, const Platform *platform) {
    bool lazy_by_default =
        !version_known(platform->driver) || version_compare(platform->driver, FIRST_LAZY_DRIVER) >= 0;
    bool is_lazy = version_compare(loader.release, FIRST_LAZY_RUNTIME) >= 0 &&
                   (loader.loading == LOADING_LAZY || (loader.loading == LOADING_DEFAULT && lazy_by_default));
    return loader.loading != LOADING_SINGLY && !is_lazy;
}

bool module_stops_the_context(const Module *module, CodeLoader loader, const Platform *platform) {
    return module_fit(module, platform).kind == (module->stripped ? FIT_NONE : FIT_PTX_TOO_NEW) &&
           version_compare(loader.release, FIRST_TOLERANT_RUNTIME) < 0 && loads_all_at_once(loader, platform);
}

static void add_units(Arena *arena, Coverage *coverage, const CodeFile *file, const Platform *platform, bool in_data) {
    FOR_EACH (unit, file->units) {
        if ((unit->role == FATBIN_IN_DATA) != in_data) {
            continue;
        }
        const Module *module = module_deciding(&unit->module, platform);
        UnitFit judged = {unit, module, fit_of(module->images, platform),
                          !in_data && module_stops_the_context(&unit->module, file->loader, platform)};
        LIST_PUSH(arena, &coverage->units, judged);
        coverage->fatbins += unit->fatbins;
        coverage->native += judged.fit.kind == FIT_NATIVE ? unit->fatbins : 0;
        coverage->jit += judged.fit.kind == FIT_JIT ? unit->fatbins : 0;
        coverage->unfit += fit_runs(judged.fit) ? 0 : unit->fatbins;
        coverage->ptx_bytes += judged.fit.kind == FIT_JIT ? module_ptx_bytes(&unit->module, platform) : 0;
    }
}

/* How well a unit explains the verdict, least first. */
typedef enum {
    BLAME_NONE,
    BLAME_JIT,
    BLAME_UNFIT,
    BLAME_STRIPPED,
    BLAME_REFUSED,
    BLAME_HAS_FALLBACK,
    BLAME_FATAL,
    BLAME_STRIPPED_AND_FATAL
} Blame;

static Blame blame(const UnitFit *unit, bool something_runs) {
    if (fit_runs(unit->fit)) {
        return unit->fit.kind == FIT_JIT ? BLAME_JIT : BLAME_NONE;
    }
    if (unit->stops_the_context) {
        return unit->module->stripped ? BLAME_STRIPPED_AND_FATAL : BLAME_FATAL;
    }
    if (!something_runs && fit_has_fallback(unit->fit)) {
        return BLAME_HAS_FALLBACK;
    }
    if (fit_is_refused(unit->fit)) {
        return BLAME_REFUSED;
    }
    return unit->module->stripped ? BLAME_STRIPPED : BLAME_UNFIT;
}

static const UnitFit *culprit_in(const Coverage *coverage) {
    const UnitFit *culprit = NULL;
    Blame most = BLAME_NONE;
    FOR_EACH (unit, coverage->units) {
        Blame own = blame(unit, coverage->unfit < coverage->fatbins);
        if (own > most || (culprit && own == most && unit->unit->fatbins > culprit->unit->fatbins)) {
            most = own;
            culprit = unit;
        }
    }
    return culprit;
}

static Verdict verdict_of(const Coverage *coverage) {
    if (!coverage->unfit) {
        return coverage->jit ? VERDICT_JIT : VERDICT_NATIVE;
    }
    if (coverage->unfit < coverage->fatbins && !coverage->culprit->stops_the_context) {
        return VERDICT_PARTIAL;
    }
    return fit_has_fallback(coverage->culprit->fit) ? VERDICT_FALLBACK : VERDICT_FAILS;
}

Coverage judge_code_file(Arena *arena, const CodeFile *file, const Platform *platform) {
    Coverage coverage = {0};
    add_units(arena, &coverage, file, platform, false);
    /* A file with machine code for the GPU was built for it. In any other, the data sections may hold the only code
     * that fits, as in cuFFT, or code that lacks the PTX which the rest runs from. */
    if (file->data_always_counts || !coverage.native) {
        add_units(arena, &coverage, file, platform, true);
    }
    coverage.culprit = culprit_in(&coverage);
    coverage.verdict = verdict_of(&coverage);
    coverage.driver_too_old =
        coverage.verdict != VERDICT_FAILS && driver_is_too_old(platform->driver, file->loader.release);
    coverage.verdict = coverage.driver_too_old ? VERDICT_FAILS : coverage.verdict;
    return coverage;
}
