#include "core/rules/rebuild.h"

#include "core/formats/cubin.h"
#include "core/rules/owners.h"
#include "core/rules/releases.h"

#include <limits.h>
#include <stdlib.h>

enum {
    FIRST_SM_WITH_SUFFIX = 90,
    FIRST_CUDA_WITH_SUFFIX = 12
};

typedef LIST_OF(Arch) ArchList;

Version module_toolkit(Arena *arena, const Module *module) {
    FOR_EACH (image, module->images) {
        const Toolkit *toolkit = image->kind == IMAGE_PTX ? toolkit_reading_ptx(image->version) : NULL;
        /* PTX that stands alone may be written by hand, to any version. */
        if (toolkit && module->format == MODULE_FATBIN) {
            return toolkit->cuda;
        }
    }
    const Image *cubin = LIST_FIND(image, module->images, image->kind == IMAGE_CUBIN);
    return cubin ? cubin_toolkit(image_unpack(arena, cubin)) : (Version){0};
}

static bool toolkit_targets(Version toolkit, const Capability *capability) {
    return version_compare(toolkit, capability->first_toolkit) >= 0 && !toolkit_is_too_new(toolkit, capability);
}

/* Machine code loads only on a driver of its own major release or a later one. */
static bool driver_limits_toolkit(Version driver, Version toolkit, const Capability *capability) {
    return version_known(driver) && driver.major < toolkit.major && capability->first_toolkit.major <= driver.major;
}

static const char *toolkits_text(Arena *arena, const Capability *capability, Version driver, const char *which) {
    const char *first = version_text(arena, capability->first_toolkit);
    Version last = version_known(capability->last_toolkit) ? capability->last_toolkit : toolkit_newest()->cuda;
    if (driver_limits_toolkit(driver, last, capability)) {
        return capability->first_toolkit.major == driver.major
                   ? text_format(arena, "CUDA %s or a later %d.x, %s", first, driver.major, which)
                   : text_format(arena, "CUDA %s to %d.x, %s", first, driver.major, which);
    }
    if (version_compare(capability->first_toolkit, capability->last_toolkit) == 0) {
        return text_format(arena, "CUDA %s", first);
    }
    if (version_known(capability->last_toolkit)) {
        return text_format(arena, "CUDA %s to %s", first, version_text(arena, capability->last_toolkit));
    }
    return text_format(arena, "CUDA %s or newer", first);
}

static int compare_archs(const void *left, const void *right) {
    return arch_compare(*(const Arch *)left, *(const Arch *)right);
}

static void add_target(Arena *arena, ArchList *targets, Arch arch) {
    if (!LIST_FIND(target, *targets, compare_archs(target, &arch) == 0)) {
        LIST_PUSH(arena, targets, arch);
        LIST_SORT(*targets, compare_archs);
    }
}

/* Source that was built for an `a` target of the GPU's family may use instructions that the plain target lacks. */
static Arch target_for_gpu(const GpuCodeFacts *facts, int sm) {
    Arch target = {.sm = sm};
    FOR_EACH (image, facts->module->images) {
        if (image->arch.sm / 10 == sm / 10 && image->arch.suffix) {
            target.suffix = image->arch.suffix;
        }
    }
    return target;
}

/* What one build has to serve. */
typedef struct {
    GpuList gpus;          /* the one that failed, then the others that one toolkit can target with it */
    Capability toolkits;   /* of which only the first and last toolkit are set; zeroed if the GPU is unknown */
    Version driver;        /* the oldest of theirs */
    StringList left_out;   /* the GPUs that need a build of their own */
    const char *described; /* those toolkits, for that driver */
    bool same_toolkit;     /* the one that built the file is among them */
} Goal;

static void add_gpu(Arena *arena, Goal *goal, const Platform *platform) {
    Gpu gpu = platform->gpu;
    Version driver = version_older(goal->driver, platform->driver);
    const Capability *capability = capability_of(gpu.sm);
    Capability both = goal->toolkits;
    if (capability && version_compare(capability->first_toolkit, both.first_toolkit) > 0) {
        both.first_toolkit = capability->first_toolkit;
    }
    if (capability && version_known(capability->last_toolkit) && !toolkit_is_too_new(capability->last_toolkit, &both)) {
        both.last_toolkit = capability->last_toolkit;
    }
    bool is_possible = capability && !toolkit_is_too_new(both.first_toolkit, &both) &&
                       (!version_known(driver) || both.first_toolkit.major <= driver.major);
    if (!goal->gpus.count || is_possible) {
        goal->toolkits = both;
        goal->driver = driver;
        LIST_PUSH(arena, &goal->gpus, gpu);
    } else if (capability && gpu.sm != goal->gpus.items[0].sm) {
        strings_add_once(arena, &goal->left_out, gpu_text(arena, gpu));
    }
}

static Goal goal_of(Arena *arena, const GpuCodeFacts *facts, Version toolkit) {
    Goal goal = {.described = "a CUDA release that knows this GPU"};
    add_gpu(arena, &goal, &facts->platform);
    if (!version_known(goal.toolkits.first_toolkit)) {
        return goal;
    }
    FOR_EACH (other, facts->others) {
        add_gpu(arena, &goal, other);
    }
    bool is_this_driver = version_compare(goal.driver, facts->platform.driver) == 0;
    goal.described = toolkits_text(arena, &goal.toolkits, goal.driver,
                                   is_this_driver ? "for this driver" : "to suit the oldest driver");
    goal.same_toolkit = version_known(toolkit) && toolkit_targets(toolkit, &goal.toolkits) &&
                        !driver_limits_toolkit(goal.driver, toolkit, &goal.toolkits);
    return goal;
}

/* The old targets stay only where the same toolkit will do: another may refuse them. */
static ArchList targets_to_build(Arena *arena, const GpuCodeFacts *facts, const Goal *goal, bool keeps_old_ones) {
    ArchList targets = {0};
    Version newest = version_older(goal->toolkits.last_toolkit, goal->driver);
    bool has_suffixes = !version_known(newest) || newest.major >= FIRST_CUDA_WITH_SUFFIX;
    FOR_EACH (gpu, goal->gpus) {
        add_target(arena, &targets, has_suffixes ? target_for_gpu(facts, gpu->sm) : (Arch){.sm = gpu->sm});
    }
    ImageList built = facts->linked.count ? facts->linked : facts->module->images;
    FOR_EACH (image, built) {
        if (keeps_old_ones && image->kind == IMAGE_CUBIN) {
            add_target(arena, &targets, image->arch);
        }
    }
    return targets;
}

static const char *spelled(Arena *arena, Arch arch, Spelling spelling) {
    const char *sm = arch_text(arena, "sm", arch);
    switch (spelling) {
    case AS_NUMBER:
        return sm + strlen("sm_");
    case AS_FAMILY:
        return text_format(arena, "%d", arch.sm / 10 * 10);
    case AS_SPECIFIC:
        return arch_dotted(arena, (Arch){arch.sm, arch.sm >= FIRST_SM_WITH_SUFFIX ? 'a' : '\0'});
    case AS_DOTTED:
        return arch_dotted(arena, arch);
    case AS_SM:
        return sm;
    default:
        return text_format(arena, "%sarch=%s,code=%s", spelling == AS_GENCODE_FLAG ? "-gencode " : "",
                           arch_text(arena, "compute", arch), sm);
    }
}

static const char *setting_text(Arena *arena, const BuildSetting *setting, ArchList targets) {
    StringList words = {0};
    FOR_EACH (target, targets) {
        strings_add_once(arena, &words, spelled(arena, *target, setting->spelling));
    }
    return text_format(arena, "%s%s%s", setting->before, text_join(arena, words, setting->separator), setting->after);
}

static void fix_standalone(Finding *finding, const GpuCodeFacts *facts, const char *with_toolkit) {
    const char *target = arch_text(finding->arena, "sm", target_for_gpu(facts, facts->platform.gpu.sm));
    const char *output = facts->module->format == MODULE_PTX ? "machine code" : "it";
    finding_fix(finding, "compile %s for this GPU%s: nvcc -cubin -arch=%s, or NVRTC's --gpu-architecture=%s", output,
                with_toolkit, target, target);
}

/* A build may ask for zstd itself, and nvcc has the switch only from 12.8 on. */
static const char *compression_text(const GpuCodeFacts *facts, const Goal *goal) {
    if (fit_of(facts->module->images, &facts->platform).kind != FIT_COMPRESSION_TOO_NEW) {
        return "";
    }
    return goal->same_toolkit ? ", after export NVCC_APPEND_FLAGS=--compress-mode=speed"
                              : " (from 12.8 on, after export NVCC_APPEND_FLAGS=--compress-mode=speed)";
}

static void fix_by_rebuilding(Finding *finding, const GpuCodeFacts *facts, const Package *package, const Goal *goal) {
    Arena *arena = finding->arena;
    const char *how = text_format(arena, "%s%s%s", goal->same_toolkit ? "" : ", using ",
                                  goal->same_toolkit ? "" : goal->described, compression_text(facts, goal));
    if (facts->module->format != MODULE_FATBIN) {
        fix_standalone(finding, facts, how);
        return;
    }
    const char *verb = "rebuild it";
    if (package->builds_as_it_runs) {
        verb = text_format(arena, "have %s compile it", package->name);
    } else if (facts->owner.package.installer) {
        verb = text_format(arena, "%sbuild %s from its source",
                           facts->owner.package.is_from_no_index && !finding->fixes.count ? "" : "as a last resort, ",
                           package_owns_its_kernels(package) ? package->name : facts->owner.package.name);
    }
    const char *lead = text_format(arena, "%s for sm_%d%s", verb, facts->platform.gpu.sm, how);
    ArchList targets = targets_to_build(arena, facts, goal, goal->same_toolkit && !package->builds_as_it_runs);
    /* Who installed a package does not run its compiler, but can tell its build what to pass on. */
    if (facts->owner.package.installer && !package->name) {
        finding_fix(finding, "%s; with CMake: %s", lead, setting_text(arena, &package->builds[1], targets));
        return;
    }
    for (size_t i = 0; i < COUNT_OF(package->builds) && package->builds[i].before; i++) {
        finding_fix(finding, "%s: %s", i ? "or" : lead,
                    with_its_pip(arena, &facts->owner.package, setting_text(arena, &package->builds[i], targets)));
    }
}

/* The command that shows which releases there are, and changes nothing. */
static const char *listing_command(Arena *arena, const Distribution *package) {
    static const char *const commands[] = {[INSTALLER_PIP] = "pip index versions",
                                           [INSTALLER_CONDA] = "conda search",
                                           [INSTALLER_NPM] = "npm view",
                                           [INSTALLER_DEBIAN] = "apt-cache policy"};
    const char *command = commands[package->installer];
    return command ? text_format(arena, "; to list them: %s %s%s", command, text_shell_quote(arena, package->name),
                                 package->installer == INSTALLER_NPM ? " versions" : "")
                   : "";
}

static void fix_by_other_release(Finding *finding, const GpuCodeFacts *facts, const Package *package,
                                 const Goal *goal) {
    Arena *arena = finding->arena;
    Constraints constraints = constraints_of(goal->gpus, goal->driver);
    const char *release = release_for_gpus(arena, package, &facts->owner, &constraints);
    if (release) {
        finding_fix(finding, "%s", release);
        return;
    }
    const Distribution *owner = &facts->owner.package;
    const Capability *capability = capability_of(facts->platform.gpu.sm);
    bool is_released = (owner->installer && !owner->is_from_no_index) || package->is_nvidias ||
                       (package->name && !package->builds[0].before);
    if (!is_released || package->builds_as_it_runs) {
        return;
    }
    if (owner->installer == INSTALLER_MAVEN && package->name && releases_list_code(package, owner->installer)) {
        finding_fix(
            finding, "no release of %s that cudawhy knows suits this machine; see whether %s one has code for sm_%d",
            package->edition ? package->edition : package->name,
            capability && version_known(capability->last_toolkit) ? "an earlier" : "a later", facts->platform.gpu.sm);
        return;
    }
    const char *name = package->name && !package->is_nvidias ? package->name : path_name(facts->path);
    finding_fix(finding, "use a release%s of %s that supports sm_%d; look among those for %s%s",
                package->is_nvidias ? "" : " or variant", owner->installer ? owner->name : name, facts->platform.gpu.sm,
                capability && capability->tegra ? "this board's JetPack" : goal->described,
                listing_command(arena, owner));
}

static bool is_for_another_family(const GpuCodeFacts *facts) {
    return facts->module->images.count &&
           !LIST_FIND(image, facts->module->images,
                      !image->arch.suffix || image->arch.sm / 10 == facts->platform.gpu.sm / 10);
}

/* True if the source is for other GPUs, so that no build of it would help. */
static bool fix_by_avoiding(Finding *finding, const GpuCodeFacts *facts, const Package *package) {
    Arena *arena = finding->arena;
    int sm = facts->platform.gpu.sm;
    const BackEnd *back_end = package->back_ends;
    while (back_end && back_end->files && !text_matches(back_end->files, facts->path)) {
        back_end++;
    }
    if (back_end && back_end->files && (sm < back_end->first_sm || (back_end->last_sm && sm > back_end->last_sm))) {
        const char *last = back_end->last_sm ? text_format(arena, " to sm_%d", back_end->last_sm) : " and later";
        finding_fact(finding, "limit", "this part of %s is written for sm_%d%s; a rebuild would not help",
                     package->name, back_end->first_sm, back_end->last_sm == back_end->first_sm ? " alone" : last);
        finding_fix(finding, "%s", back_end->avoid);
        return true;
    }
    if (!is_for_another_family(facts) || package->builds_as_it_runs || package->is_nvidias) {
        return false;
    }
    /* The user's own file may have got that target only from the machine that it was built on. */
    bool is_one_of_several = facts->file.unfit < facts->file.fatbins;
    if (!is_one_of_several && !facts->owner.package.installer) {
        finding_fact(finding, "limit", "if its source uses that target's own instructions, no rebuild can help");
        return false;
    }
    finding_fact(finding, "limit",
                 "this code is likely written for that family of GPUs alone; a rebuild would not help");
    finding_fix(finding,
                "have %s use another back end than the one with this code, or take a release that has one for sm_%d",
                facts->owner.package.installer ? facts->owner.package.name : "the program", sm);
    return true;
}

bool fix_by_building_for_gpu(Finding *finding, const GpuCodeFacts *facts) {
    Arena *arena = finding->arena;
    int sm = facts->platform.gpu.sm;
    const Package *package = package_of_linked(facts->path ? facts->path : "", facts->needed);
    if (fix_by_avoiding(finding, facts, package)) {
        return false;
    }
    const Capability *capability = capability_of(sm);
    Version toolkit = version_known(facts->toolkit) ? facts->toolkit : module_toolkit(arena, facts->module);
    if (capability && version_known(toolkit) && !toolkit_targets(toolkit, capability)) {
        finding_fact(finding, "toolkit", "built with CUDA %s, which %s sm_%d", version_text(arena, toolkit),
                     toolkit_is_too_new(toolkit, capability) ? "no longer supports" : "is older than", sm);
    }
    Goal goal = goal_of(arena, facts, toolkit);
    if (goal.left_out.count) {
        finding_fact(finding, "limit",
                     "no CUDA release serves both this GPU and %s with their drivers, so one build cannot",
                     text_series(arena, goal.left_out, "or"));
    }
    int last = cuda_range_of(goal.toolkits.last_toolkit).last;
    CudaRange toolkits = {cuda_range_of(goal.toolkits.first_toolkit).first, last ? last : INT_MAX};
    offer_overwritten(finding, &facts->owner, (Version){0}, toolkits);
    fix_by_other_release(finding, facts, package, &goal);
    fix_by_rebuilding(finding, facts, package, &goal);
    return true;
}

const char *toolkits_serving(Arena *arena, const Platform *platform, PlatformList others) {
    Goal goal = goal_of(arena, &(GpuCodeFacts){.platform = *platform, .others = others}, (Version){0});
    /* Before 11, a runtime needs the driver of its own minor release. */
    return version_known(goal.toolkits.first_toolkit) && goal.driver.major >= 11
               ? goal.described
               : text_format(arena, "CUDA %s or older", version_text(arena, goal.driver));
}

void fix_by_newer_driver(Finding *finding, const Toolkit *needed, Gpu gpu) {
    const Capability *capability = capability_of(gpu.sm);
    int last_branch = capability ? capability->last_driver_branch : 0;
    if (last_branch && (!needed || toolkit_driver_branch(needed) > last_branch)) {
        finding_fact(finding, "limit", "no driver that new supports this GPU; its last is branch %d", last_branch);
    } else if (!needed) {
        finding_fix(finding, "upgrade the NVIDIA driver (in a container, the host's) to the newest release");
    } else if (capability && capability->tegra) {
        finding_fix(finding, "upgrade to a JetPack with CUDA %s or newer, if this board has one",
                    version_text(finding->arena, needed->cuda));
    } else {
        finding_fix(finding, "upgrade the NVIDIA driver (in a container, the host's) to %s or newer%s", needed->driver,
                    last_branch ? text_format(finding->arena, ", up to branch %d", last_branch) : "");
    }
}
