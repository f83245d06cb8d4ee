#include "core/rules/gpu_code.h"

#include "core/rules/owners.h"
#include "core/rules/rebuild.h"

static StringList targets_of(Arena *arena, ImageList images, ImageKind kind) {
    StringList targets = {0};
    FOR_EACH (image, images) {
        if (image->kind == kind) {
            strings_add_once(arena, &targets,
                             arch_text(arena, kind == IMAGE_CUBIN ? "sm" : "compute", image_target(image)));
        }
    }
    return targets;
}

const char *images_text(Arena *arena, ImageList images, ImageList linked) {
    StringList cubins = targets_of(arena, linked.count ? linked : images, IMAGE_CUBIN);
    StringList ptx = targets_of(arena, images, IMAGE_PTX);
    const char *machine_code = text_format(arena, "machine code for %s", text_series(arena, cubins, "and"));
    const char *ptx_code = text_format(arena, "PTX for %s", text_series(arena, ptx, "and"));
    if (cubins.count) {
        return text_format(arena, "%s, and %s", machine_code, ptx.count ? ptx_code : "no PTX");
    }
    return ptx.count ? text_format(arena, "%s, and no machine code", ptx_code) : "neither machine code nor PTX";
}

static bool is_partial(const GpuCodeFacts *facts) {
    return facts->file.unfit < facts->file.fatbins;
}

const char *gpu_code_cause(Arena *arena, const GpuCodeFacts *facts, const char *variant) {
    return text_format(arena, "%s%s%s/sm_%d", variant ? variant : "", variant ? "/" : "",
                       facts->path ? path_name(facts->path) : "memory", facts->platform.gpu.sm);
}

const char *gpu_code_subject(Arena *arena, const GpuCodeFacts *facts) {
    if (!facts->path) {
        return "a module loaded from memory";
    }
    return text_format(arena, "%s%s", is_partial(facts) ? "part of " : "", path_name(facts->path));
}

void gpu_code_describe(Finding *finding, const GpuCodeFacts *facts) {
    Arena *arena = finding->arena;
    const char *contents = images_text(arena, facts->module->images, facts->linked);
    if (facts->path) {
        finding_text(finding, "file", facts->path);
        finding->once_per = text_format(arena, "%s sm_%d", facts->path, facts->platform.gpu.sm);
    }
    describe_owner(finding, "package", &facts->owner);
    finding_kernel(finding, "kernel", facts->kernel);
    if (is_partial(facts) && facts->file.unfit == 1) {
        finding_fact(finding, "contains", "in 1 of its %zu fatbins, %s", facts->file.fatbins, contents);
    } else if (is_partial(facts)) {
        finding_fact(finding, "contains", "%zu of its %zu fatbins do not fit; this one has %s", facts->file.unfit,
                     facts->file.fatbins, contents);
    } else {
        finding_text(finding, "contains", contents);
    }
    finding_number(finding, "sm", (uint64_t)facts->platform.gpu.sm);
}

static const char *needs_text(Arena *arena, int sm, Version driver) {
    StringList cubins = {0};
    for (int built = sm / 10 * 10; built <= sm; built++) {
        Image cubin = {.kind = IMAGE_CUBIN, .arch.sm = built};
        if (built == sm || (capability_of(built) && image_runs_with(&cubin, sm, driver))) {
            LIST_PUSH(arena, &cubins, arch_text(arena, "sm", cubin.arch));
        }
    }
    return text_format(arena, "machine code for %s, or PTX for compute_%d or older", text_series(arena, cubins, "or"),
                       sm);
}

/* Explains an image that the "needs" line would seem to allow. */
static void explain_near_miss(Finding *finding, ImageList images, int sm) {
    FOR_EACH (image, images) {
        bool is_ptx = image->kind == IMAGE_PTX;
        int built = image->arch.sm;
        if (built > sm || (!is_ptx && built / 10 != sm / 10)) {
            continue;
        }
        const char *name = arch_text(finding->arena, is_ptx ? "compute" : "sm", image->arch);
        if (image->arch.suffix == 'a') {
            finding_fact(finding, "why", "%s runs on sm_%d alone", name, built);
        } else if (image->arch.suffix == 'f') {
            finding_fact(finding, "why", "%s runs only within the family of sm_%d", name, built);
        } else if (image->kind == IMAGE_CUBIN) {
            const Capability *gpu = capability_of(sm);
            finding_fact(finding, "why", "%s does not serve: Tegra GPUs share no machine code with others%s", name,
                         gpu && version_known(gpu->shares_code_since)
                             ? text_format(finding->arena, " before CUDA %s",
                                           version_text(finding->arena, gpu->shares_code_since))
                             : "");
        }
    }
}

static void offer_retarget(Finding *finding, const GpuCodeFacts *facts) {
    const Image *ptx = facts->module->stripped ? NULL : fit_retargetable(facts->module->images, &facts->platform);
    if (facts->fallback_failed) {
        finding_fact(finding, "fallback", "its PTX was retargeted to this GPU, and the driver's compiler refused it");
        finding_items(finding, "compiler", facts->jit_log);
    } else if (ptx && facts->met != MET_PASSED_OVER) {
        finding_fix(finding,
                    "without a rebuild, you can try its compute_%d PTX on this GPU: set CUDAWHY_FALLBACK=retarget%s; "
                    "kernels that use the newer GPU's instructions will still fail",
                    ptx->arch.sm, facts->met == MET_BY_READING ? " and preload cudawhy" : "");
    } else if (!ptx && !facts->module->stripped) {
        finding_fact(finding, "fallback", "none exists: it has no PTX that could be made to run here");
    }
}

static void offer_fallback(Finding *finding, const GpuCodeFacts *facts, const char *what_it_does) {
    if (facts->fallback_failed) {
        finding_fact(finding, "fallback", "tried, but the driver refused the changed copy too");
        finding_items(finding, "compiler", facts->jit_log);
    } else if (facts->met == MET_BY_READING) {
        finding_fix(finding, "until then, start the program with 'cudawhy run', which %s", what_it_does);
    } else if (facts->fallback_off && facts->met != MET_PASSED_OVER) {
        finding_fix(finding, "until then, set CUDAWHY_FALLBACK=auto, which %s", what_it_does);
    }
}

static Finding *no_kernel_image(Arena *arena, const GpuCodeFacts *facts, const Image *picked) {
    Gpu gpu = facts->platform.gpu;
    Finding *finding = finding_new(arena, CODE_NO_KERNEL_IMAGE, SEVERITY_ERROR, gpu_code_cause(arena, facts, NULL),
                                   "%s has no GPU code for %s", gpu_code_subject(arena, facts), gpu_text(arena, gpu));
    gpu_code_describe(finding, facts);
    finding_text(finding, "needs", needs_text(arena, gpu.sm, facts->platform.driver));
    explain_near_miss(finding, facts->module->images, gpu.sm);
    if (picked) {
        Arch target = image_target(picked);
        finding_fact(finding, "why",
                     "the driver picks its PTX by the header, which says %s, but the text says .target %s%s",
                     arch_text(arena, "compute", picked->arch), arch_text(arena, "sm", target),
                     target.suffix == 'a' ? text_format(arena, ", which runs on sm_%d alone", target.sm) : "");
    }
    bool can_run_here = fix_by_building_for_gpu(finding, facts);
    if (facts->module->stripped) {
        finding_fact(finding, "why",
                     "it was linked with -rdc, and its PTX was stripped; old runtimes then fail to "
                     "make a context, even if it is never used");
    }
    if (facts->stops_the_context) {
        offer_fallback(finding, facts, "sets that fatbin aside so that the rest runs");
    } else if (can_run_here || facts->fallback_failed) {
        offer_retarget(finding, facts);
    }
    return finding;
}

static Finding *ptx_too_new(Arena *arena, const GpuCodeFacts *facts, const Image *ptx) {
    const Platform *platform = &facts->platform;
    const Toolkit *needed = toolkit_reading_ptx(ptx->version);
    Finding *finding = finding_new(arena, CODE_PTX_TOO_NEW, SEVERITY_ERROR, gpu_code_cause(arena, facts, NULL),
                                   "%s has only PTX for %s, and it is too new for the driver",
                                   gpu_code_subject(arena, facts), gpu_text(arena, platform->gpu));
    gpu_code_describe(finding, facts);
    finding_fact(finding, "ptx", "version %s%s", version_text(arena, ptx->version),
                 needed ? text_format(arena, ", from CUDA %s", version_text(arena, needed->cuda)) : "");
    finding_fact(finding, "driver", "CUDA %s, which reads PTX up to %s", version_text(arena, platform->driver),
                 version_text(arena, platform->ptx));
    fix_by_newer_driver(finding, needed, platform->gpu);
    fix_by_building_for_gpu(finding, facts);
    offer_fallback(finding, facts, "tries the PTX under the driver's own version");
    return finding;
}

static Finding *compression_too_new(Arena *arena, const GpuCodeFacts *facts, const Image *image) {
    Finding *finding =
        finding_new(arena, CODE_DRIVER_TOO_OLD, SEVERITY_ERROR, gpu_code_cause(arena, facts, "zstd"),
                    "the driver is too old to unpack the GPU code of %s", gpu_code_subject(arena, facts));
    gpu_code_describe(finding, facts);
    finding_fact(finding, "driver", "CUDA %s; the code is compressed with zstd, which needs CUDA %s",
                 version_text(arena, facts->platform.driver), version_text(arena, FIRST_CUDA_WITH_ZSTD));
    Version toolkit = image->kind == IMAGE_CUBIN ? module_toolkit(arena, facts->module) : (Version){0};
    if (image->kind == IMAGE_PTX && !platform_reads_ptx(&facts->platform, image->version)) {
        finding_fact(finding, "ptx", "version %s, which is too new for this driver as well",
                     version_text(arena, image->version));
        fix_by_newer_driver(finding, toolkit_reading_ptx(image->version), facts->platform.gpu);
        fix_by_building_for_gpu(finding, facts);
    } else if (toolkit.major > facts->platform.driver.major) {
        finding_fact(finding, "toolkit", "CUDA %s, whose machine code is too new for this driver as well",
                     version_text(arena, toolkit));
        fix_by_newer_driver(finding, toolkit_of(VERSION2(toolkit.major, 0)), facts->platform.gpu);
        fix_by_building_for_gpu(finding, facts);
        return finding;
    } else {
        fix_by_newer_driver(finding, toolkit_of(FIRST_CUDA_WITH_ZSTD), facts->platform.gpu);
        fix_by_building_for_gpu(finding, facts);
    }
    offer_fallback(finding, facts, "unpacks the code for the driver");
    return finding;
}

static Finding *jit_forbidden(Arena *arena, const GpuCodeFacts *facts, FitKind kind) {
    bool disabled = kind == FIT_JIT_DISABLED;
    const char *setting = disabled ? facts->platform.jit_disabled : facts->platform.jit_forced;
    Finding *finding = finding_new(
        arena, CODE_JIT_UNAVAILABLE, SEVERITY_ERROR, gpu_code_cause(arena, facts, disabled ? "disabled" : "forced"),
        "%s forbids %s, and %s has nothing else for %s", setting, disabled ? "compiling PTX" : "machine code",
        gpu_code_subject(arena, facts), gpu_text(arena, facts->platform.gpu));
    gpu_code_describe(finding, facts);
    finding_fix(finding, "unset %.*s", (int)strcspn(setting, "="), setting);
    if (disabled) {
        fix_by_building_for_gpu(finding, facts);
    }
    return finding;
}

Finding *rule_gpu_code(Arena *arena, const GpuCodeFacts *facts) {
    Fit fit = fit_of(facts->module->images, &facts->platform);
    switch (fit.kind) {
    case FIT_NONE:
        return no_kernel_image(arena, facts, fit.image);
    case FIT_PTX_TOO_NEW:
        return ptx_too_new(arena, facts, fit.image);
    case FIT_COMPRESSION_TOO_NEW:
        return compression_too_new(arena, facts, fit.image);
    case FIT_JIT_DISABLED:
    case FIT_JIT_FORCED:
        return jit_forbidden(arena, facts, fit.kind);
    default:
        return NULL;
    }
}
