#include "core/rules/image_driver.h"

#include "core/knowledge/gpu_names.h"
#include "core/knowledge/toolkits.h"
#include "core/rules/image_requirements.h"
#include "core/rules/library_path.h"
#include "core/rules/rebuild.h"

static const char *driver_text(Arena *arena, const ImageDriverFacts *facts) {
    return text_format(arena, "%s, for CUDA %s", version_text(arena, facts->release), version_text(arena, facts->cuda));
}

static Finding *refused(Arena *arena, const ImageDriverFacts *facts, const char *variable, RequirementResult result) {
    const char *value = strchr(variable, '=') + 1;
    const char *name = text_of_bytes(arena, bytes_of(variable, (size_t)(value - 1 - variable)));
    Version least = requirement_least_cuda(arena, value);
    bool is_malformed = result == REQUIREMENT_MALFORMED;
    Finding *finding =
        finding_new(arena, is_malformed ? CODE_BAD_SETTING : CODE_DRIVER_TOO_OLD, SEVERITY_ERROR, name,
                    "NVIDIA's container toolkit will not start %s%s: its %s %s", path_name(facts->image),
                    facts->gpu.sm && !is_malformed ? text_format(arena, " on %s", gpu_text(arena, facts->gpu)) : "",
                    name, is_malformed ? "is malformed" : "is not met");
    finding_text(finding, "image", facts->image);
    if (is_malformed || !version_known(least) || version_compare(facts->cuda, least) >= 0) {
        finding_words(finding, "requires", value);
        finding_text(finding, "driver", is_malformed || !version_known(facts->cuda) ? NULL : driver_text(arena, facts));
        finding_fix(finding, is_malformed
                                 ? "write it as in cuda>=12.4, with no spaces or quotes inside a condition"
                                 : "run it on a GPU and driver that meet that, or change the variable with ENV");
        return finding;
    }
    StringList branches = requirement_branches(arena, value, facts->gpu);
    finding_fact(finding, "requires", "a driver for CUDA %s or newer%s%s", version_text(arena, least),
                 branches.count ? ", or one of branch " : "", text_series(arena, branches, "or"));
    finding_text(finding, "driver", driver_text(arena, facts));
    fix_by_newer_driver(finding, toolkit_of(least), facts->gpu);
    finding_fix(finding, "%sbuild it on a base image for CUDA %s or older", finding->fixes.count ? "or " : "",
                version_text(arena, facts->cuda));
    if (least.major == facts->cuda.major && least.major >= 11) {
        finding_fix(finding,
                    "or try it with ENV NVIDIA_DISABLE_REQUIRE=1%s, and check it again: machine code runs on any "
                    "driver of its major release",
                    facts->compat.path ? " and without /usr/local/cuda/compat" : "");
    }
    return finding;
}

static Finding *about_libcuda(Finding *finding, const ImageDriverFacts *facts, const Libcuda *used) {
    Arena *arena = finding->arena;
    bool is_on_the_path = used == &facts->libcuda.used;
    finding_text(finding, "image", facts->image);
    finding_fact(finding, "libcuda", "%s, %s", used->real_path,
                 is_on_the_path ? text_format(arena, "through %s", search_step_text(arena, facts->libcuda.place))
                                : "which NVIDIA's container toolkit turns on where it is newer than the host's");
    finding_text(finding, "driver", used->is_stub ? NULL : driver_text(arena, facts));
    if (is_on_the_path && facts->libcuda.place.step == FOUND_BY_LIBRARY_PATH) {
        finding_fix(
            finding, "take %s off the path, in the Dockerfile: ENV LD_LIBRARY_PATH=%s", facts->libcuda.place.folder,
            text_shell_quote(arena, folders_without(arena, facts->libcuda.library_path, facts->libcuda.place.folder)));
    }
    if (finding->code == CODE_COMPAT_UNSUPPORTED || !finding->fixes.count) {
        finding_fix(
            finding,
            "%sremove it, so that the host's is used, and check the image again: RUN rm %s/libcuda.so* && ldconfig",
            finding->fixes.count ? "and " : "", text_shell_quote(arena, path_folder(arena, used->real_path)));
    }
    return finding;
}

/* Like strcmp, for the copy against the host's. 0 also where only the host's branch is known, and is the copy's. */
static int order_of(const Libcuda *copy, Version host) {
    Version own = version_parse(copy->version);
    return host.parts == 1 ? own.major - host.major : version_compare(own, host);
}

static ImageDriver judge_newer_libcuda(Arena *arena, const ImageDriverFacts *facts, const Libcuda *used,
                                       bool is_admitted) {
    GpuMarket market = gpu_market(facts->gpu);
    Version level = cuda_of_driver(version_parse(used->version));
    level = version_known(level) ? level : toolkit_newest()->cuda;
    bool is_forced = used == &facts->libcuda.used || !facts->compat_is_tried_first;
    if ((market == MARKET_GEFORCE || market == MARKET_TITAN) && is_forced) {
        Finding *finding =
            about_libcuda(finding_new(arena, CODE_COMPAT_UNSUPPORTED, SEVERITY_ERROR, NULL,
                                      "%s brings the forward-compatibility libcuda %s, which %s may not use",
                                      path_name(facts->image), used->version, gpu_text(arena, facts->gpu)),
                          facts, used);
        finding_fix(finding, "or upgrade the host's driver to %s or newer", used->version);
        return (ImageDriver){.finding = finding};
    }
    if (market == MARKET_GEFORCE || market == MARKET_TITAN) {
        return (ImageDriver){0};
    }
    Version last = last_driver_level(facts->gpu.sm);
    bool keeps_the_gpu = !version_known(last) || version_compare(level, last) <= 0;
    bool is_a_known_pair =
        is_admitted || (branch_takes_compat(facts->release.major) && facts->cuda.major + 1 >= level.major);
    if (market == MARKET_DATA_CENTRE && keeps_the_gpu && is_a_known_pair) {
        return (ImageDriver){.cuda = level,
                             .unchecked =
                                 text_format(arena,
                                             "that the host's container toolkit turns on the forward-compatibility "
                                             "libcuda %s of %s, by which it was judged on older drivers",
                                             used->version, facts->image)};
    }
    return (ImageDriver){
        .unchecked = text_format(
            arena,
            "whether the forward-compatibility libcuda %s of %s works on %s with driver %s; the host's own was judged",
            used->version, facts->image, facts->gpu.sm ? gpu_text(arena, facts->gpu) : "a GPU",
            version_text(arena, facts->release))};
}

/* `is_admitted`: the image's own requirement lists the host's older branch. */
static ImageDriver judge_libcuda(Arena *arena, const ImageDriverFacts *facts, bool is_admitted) {
    const Libcuda *found = &facts->libcuda.used;
    /* The toolkit puts the host's copy into the cache, and it depends on its release which of the two comes first. */
    bool surely_wins = facts->libcuda.place.step == FOUND_BY_LIBRARY_PATH;
    Severity severity = surely_wins ? SEVERITY_ERROR : SEVERITY_WARNING;
    if (found->is_stub) {
        return (ImageDriver){.finding =
                                 about_libcuda(finding_new(arena, CODE_DRIVER_STUB, severity, NULL,
                                                           "%s %s the stub libcuda in place of the host's driver",
                                                           path_name(facts->image), surely_wins ? "loads" : "may load"),
                                               facts, found)};
    }
    if (!version_known(facts->release)) {
        return (ImageDriver){
            .unchecked = found->version
                             ? text_format(arena, "the libcuda %s that %s has on its path, as no driver was given",
                                           found->version, facts->image)
                             : NULL};
    }
    int order = found->version ? order_of(found, facts->release) : 0;
    if (order < 0 || (order > 0 && !found->is_compat)) {
        return (ImageDriver){
            .finding =
                about_libcuda(finding_new(arena, CODE_DRIVER_MISMATCH, severity, "image",
                                          "%s %s its own libcuda %s, which does not work with the host's driver",
                                          path_name(facts->image), surely_wins ? "loads" : "may load", found->version),
                              facts, found)};
    }
    if (order > 0) {
        return judge_newer_libcuda(arena, facts, found, is_admitted);
    }
    if (found->version && facts->release.parts == 1) {
        return (ImageDriver){.unchecked = text_format(arena,
                                                      "whether the host's driver is newer than the libcuda %s that %s "
                                                      "has on its path; give its whole version",
                                                      found->version, facts->image)};
    }
    bool is_turned_on = facts->compat.version && (facts->has_loader_cache || facts->compat_is_tried_first) &&
                        version_parse(facts->compat.version).major > facts->release.major;
    return is_turned_on ? judge_newer_libcuda(arena, facts, &facts->compat, is_admitted) : (ImageDriver){0};
}

ImageDriver judge_image_driver(Arena *arena, const ImageDriverFacts *facts) {
    const char *open = NULL;
    bool is_admitted = false;
    FOR_EACH (variable, facts->requirements) {
        const char *value = strchr(*variable, '=') + 1;
        RequirementResult result =
            requirement_test(arena, value, (RequiredOf){facts->gpu, facts->cuda, facts->release});
        if (result <= REQUIREMENT_UNMET) {
            return (ImageDriver){.finding = refused(arena, facts, *variable, result)};
        }
        is_admitted |=
            result == REQUIREMENT_MET && version_compare(facts->cuda, requirement_least_cuda(arena, value)) < 0;
        if (result == REQUIREMENT_MAY_BE_MET) {
            open = text_format(
                arena, "%.*s of %s (%.*s%s), which depends on %s", (int)(value - 1 - *variable), *variable,
                facts->image, (int)strcspn(value, " "), value, strchr(value, ' ') ? " ..." : "",
                version_known(facts->cuda) ? "the GPU's product name or the driver's whole version" : "the driver");
        }
    }
    ImageDriver driver = judge_libcuda(arena, facts, is_admitted);
    driver.unchecked = open ? open : driver.unchecked;
    return driver;
}
