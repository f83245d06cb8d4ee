#include "core/rules/code_check.h"

#include "core/knowledge/packages.h"
#include "core/rules/driver_functions.h"
#include "core/rules/owners.h"
#include "core/rules/rebuild.h"

static Finding *machine_code_required(Arena *arena, GpuCodeFacts facts) {
    facts.file.unfit = facts.file.jit;
    Finding *finding = finding_new(arena, CODE_PTX_JIT, SEVERITY_ERROR, gpu_code_cause(arena, &facts, NULL),
                                   "%s has only PTX for %s, which the driver has to compile first",
                                   gpu_code_subject(arena, &facts), gpu_text(arena, facts.platform.gpu));
    gpu_code_describe(finding, &facts);
    fix_by_building_for_gpu(finding, &facts);
    return finding;
}

/* A file of which only a part is unfit gets a note. It is a warning if the driver picks that part and then refuses it,
 * or if the part is stripped, as an old runtime fails on that. */
static void soften(Finding *finding, const GpuCodeFacts *facts) {
    finding->severity = SEVERITY_NOTE;
    if (file_is_nvidias(facts->path)) {
        finding_fact(finding, "effect",
                     "usually none: NVIDIA's libraries carry code for single GPUs, and choose among it");
        finding->fixes.count = 0;
    } else if (facts->module->stripped) {
        finding->severity = SEVERITY_WARNING;
        finding_fact(finding, "effect",
                     "the program fails at once with a runtime before CUDA %s, or with that one and eager loading; "
                     "otherwise only if it launches a kernel of that part",
                     version_text(finding->arena, FIRST_LAZY_RUNTIME));
    } else {
        finding->severity = fit_is_refused(facts->file.culprit->fit) ? SEVERITY_WARNING : SEVERITY_NOTE;
        finding_fact(finding, "effect", "none, unless the program launches a kernel of that part");
    }
}

/* Programs choose among code for single GPUs. They cannot know of a false header, nor do without most of a file. */
static bool is_meant_to_run(const Coverage *coverage) {
    size_t refused = 0;
    FOR_EACH (unit, coverage->units) {
        refused += fit_is_refused(unit->fit) ? unit->unit->fatbins : 0;
    }
    return 2 * refused > coverage->fatbins ||
           LIST_FIND(unit, coverage->units, unit->fit.kind == FIT_NONE && unit->fit.image);
}

bool file_meets_requirement(const char *path, Verdict verdict, Requirement requirement, bool wants_details) {
    return verdict == VERDICT_NATIVE || (verdict == VERDICT_JIT && requirement != REQUIRE_NATIVE) ||
           (verdict == VERDICT_PARTIAL && !wants_details && file_is_nvidias(path));
}

Finding *rule_checked_file(Arena *arena, const GpuCodeFacts *facts, Requirement requirement, StringList unfit) {
    Verdict verdict = facts->file.verdict;
    bool is_nvidias = file_is_nvidias(facts->path);
    if (verdict == VERDICT_JIT) {
        return machine_code_required(arena, *facts);
    }
    Finding *finding = rule_gpu_code(arena, facts);
    bool may_go_unused = requirement == REQUIRE_SOME && !is_meant_to_run(&facts->file);
    if (verdict == VERDICT_PARTIAL && (is_nvidias || may_go_unused)) {
        soften(finding, facts);
    }
    finding_items(finding, "unfit", unfit);
    return finding;
}

Finding *rule_checked_driver_function(Arena *arena, const char *path, const char *function,
                                      const Constraints *constraints, bool may_go_uncalled) {
    Finding *finding = rule_driver_function(arena, path, function, constraints, NULL);
    if (may_go_uncalled) {
        finding->severity = SEVERITY_WARNING;
        finding_fact(finding, "effect", "the JVM loads it all the same, and ends if the program calls such a function");
    }
    return finding;
}

Finding *rule_no_gpu_code(Arena *arena, const char *path) {
    Finding *finding =
        finding_new(arena, CODE_NO_KERNEL_IMAGE, SEVERITY_ERROR, text_format(arena, "no-gpu-code/%s", path_name(path)),
                    "%s has no GPU code for this platform", path);
    finding_text(finding, "file", path);
    finding_fix(finding, "check that this is the GPU build, for Linux and this processor");
    finding_fix(finding, "if it is meant to have none, or compiles its kernels as it runs, check it without --require");
    return finding;
}

Finding *rule_toolkit_too_new(Arena *arena, const char *path, const Owner *owner, Version toolkit,
                              const Platform *platform, PlatformList others) {
    const char *floor = toolkit_driver_floor(toolkit);
    Finding *finding = finding_new(
        arena, CODE_DRIVER_TOO_OLD, SEVERITY_ERROR, text_format(arena, "toolkit/%s", path_name(path)),
        "the driver is too old for %s, which was built with CUDA %s", path_name(path), version_text(arena, toolkit));
    finding_text(finding, "file", path);
    finding_fact(finding, "driver", "CUDA %s", version_text(arena, platform->driver));
    Gpu gpu = platform->gpu;
    Constraints constraints = constraints_of((GpuList){&gpu, gpu.sm != 0, 1}, platform->driver);
    bool has_release = offer_suiting_release(finding, path, owner, &constraints);
    fix_by_newer_driver(finding, floor ? toolkit_of_driver(version_parse(floor)) : NULL, platform->gpu);
    if (!has_release) {
        finding_fix(finding, "use a build for %s", toolkits_serving(arena, platform, others));
    }
    return finding;
}

Finding *rule_gpu_needs_arm(Arena *arena, const char *path, Gpu gpu) {
    Finding *finding =
        finding_new(arena, CODE_HOST_ABI, SEVERITY_ERROR, text_format(arena, "processor/%s", path_name(path)),
                    "%s is for x86-64, and %s comes only with an Arm processor", path_name(path), gpu_text(arena, gpu));
    finding_text(finding, "file", path);
    finding_fix(finding, "use a build for aarch64 there, and check that one on an aarch64 machine");
    return finding;
}

Finding *as_optional_part(Finding *finding) {
    if (finding->severity == SEVERITY_ERROR) {
        finding->severity = SEVERITY_WARNING;
        finding_fact(finding, "effect", "none, unless the program chooses this part of its package");
    }
    return finding;
}

void name_concerned_gpus(Finding *finding, StringList gpus) {
    if (!strstr(finding->summary, "sm_")) {
        finding_items(finding, "affects", gpus);
    }
}
