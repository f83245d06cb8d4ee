#include "core/rules/image_driver.h"

#include "core/knowledge/gpu_names.h"
#include "core/knowledge/toolkits.h"
#include "core/rules/gpu_drivers.h"
#include "core/rules/image_requirements.h"
#include "core/rules/library_path.h"
#include "core/rules/rebuild.h"

static const char *driver_text(Arena *arena, const ImageDriverFacts *facts) {
    return text_format(arena, "%s, for CUDA %s", facts->release ? facts->release : "one",
                       version_text(arena, facts->cuda));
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
    if (is_on_the_path && facts->libcuda.place.step == FOUND_BY_PATH) {
        finding_fact(finding, "libcuda", "%s, through LD_PRELOAD", used->real_path);
        finding_fix(finding, "take it out of LD_PRELOAD, in the Dockerfile");
    }
    if (finding->code == CODE_COMPAT_UNSUPPORTED || !finding->fixes.count) {
        finding_fix(
            finding,
            "%sremove it, so that the host's is used, and check the image again: RUN rm %s/libcuda.so* && ldconfig",
            finding->fixes.count ? "and " : "", text_shell_quote(arena, path_folder(arena, used->real_path)));
    }
    return finding;
}

typedef struct {
    Arena *arena;
    const ImageDriverFacts *facts;
    const char *name; /* of the image, without its folder */
    Version host;     /* the driver's version or branch */
    bool is_admitted; /* the image's own requirement lists that older branch */
    ImageDriver result;
} DriverJudge;

static void leave_unchecked(DriverJudge *judge, const char *format, ...) PRINTF_LIKE(2);

static void leave_unchecked(DriverJudge *judge, const char *format, ...) {
    LIST_PUSH(judge->arena, &judge->result.unchecked, TEXT_OF_ARGUMENTS(judge->arena, format));
}

static void judge_newer_libcuda(DriverJudge *judge, const Libcuda *used) {
    Arena *arena = judge->arena;
    const ImageDriverFacts *facts = judge->facts;
    GpuMarket market = gpu_market(facts->gpu);
    Version level = cuda_of_driver(version_parse(used->version));
    level = version_known(level) ? level : toolkit_newest()->cuda;
    bool has_dropped_gpu = version_known(last_driver_level(facts->gpu.sm)) && !driver_drives(level, facts->gpu);
    bool is_refused = market == MARKET_GEFORCE || market == MARKET_TITAN || has_dropped_gpu;
    bool is_a_known_pair =
        judge->is_admitted || (branch_takes_compat(judge->host.major) && facts->cuda.major + 1 >= level.major);
    if (is_refused && (used == &facts->libcuda.used || !facts->compat_is_tried_first)) {
        Finding *finding =
            finding_new(arena, CODE_COMPAT_UNSUPPORTED, SEVERITY_ERROR, NULL,
                        has_dropped_gpu ? "%s brings the forward-compatibility libcuda %s, which no longer supports %s"
                                        : "%s brings the forward-compatibility libcuda %s, which %s may not use",
                        judge->name, used->version, gpu_text(arena, facts->gpu));
        findings_add(&judge->result.findings, about_libcuda(finding, facts, used));
        if (!has_dropped_gpu) {
            finding_fix(finding, "or upgrade the host's driver to %s or newer", used->version);
        }
    } else if (!is_refused && market == MARKET_DATA_CENTRE && is_a_known_pair) {
        judge->result.cuda = level;
        leave_unchecked(judge,
                        "that the host's container toolkit turns on the forward-compatibility libcuda %s of %s, which "
                        "the verdicts for older drivers rely on",
                        used->version, facts->image);
    } else if (!is_refused) {
        leave_unchecked(
            judge,
            "whether the forward-compatibility libcuda %s of %s works on %s with driver %s; the host's own was judged",
            used->version, facts->image, facts->gpu.sm ? gpu_text(arena, facts->gpu) : "a GPU", facts->release);
    }
}

/* The toolkit puts the host's copy into the cache, and it depends on its release which of the two comes first there. */
static void add_hiding_libcuda(DriverJudge *judge, Code code, const char *what) {
    bool surely_wins = judge->facts->libcuda.place.step < FOUND_IN_CACHE;
    Finding *finding = finding_new(judge->arena, code, surely_wins ? SEVERITY_ERROR : SEVERITY_WARNING, "image",
                                   "%s %s %s", judge->name, surely_wins ? "loads" : "may load", what);
    findings_add(&judge->result.findings, about_libcuda(finding, judge->facts, &judge->facts->libcuda.used));
}

static void judge_own_libcuda(DriverJudge *judge, const Libcuda *own) {
    Version version = version_parse(own->version);
    int order = judge->host.parts == 1 ? version.major - judge->host.major : version_compare(version, judge->host);
    if (!version_known(judge->host) || (!order && judge->host.parts == 1)) {
        leave_unchecked(
            judge,
            "whether the libcuda %s that %s has on its path suits the host's driver; give that driver's whole version",
            own->version, judge->facts->image);
    } else if (order > 0 && own->is_compat) {
        judge_newer_libcuda(judge, own);
    } else if (order) {
        add_hiding_libcuda(
            judge, CODE_DRIVER_MISMATCH,
            text_format(judge->arena, "its own libcuda %s, which does not work with the host's driver", own->version));
    }
}

static void judge_requirement(DriverJudge *judge, const char *variable) {
    const ImageDriverFacts *facts = judge->facts;
    const char *value = strchr(variable, '=') + 1;
    RequirementResult result =
        requirement_test(judge->arena, value, (RequiredOf){facts->gpu, facts->cuda, judge->host});
    if (result <= REQUIREMENT_UNMET) {
        findings_add(&judge->result.findings, refused(judge->arena, facts, variable, result));
    } else if (result == REQUIREMENT_MAY_BE_MET) {
        leave_unchecked(judge, "%.*s of %s (%.*s%s), which depends on %s", (int)(value - 1 - variable), variable,
                        facts->image, (int)strcspn(value, " "), value, strchr(value, ' ') ? " ..." : "",
                        version_known(facts->cuda) ? "the GPU's product name or the driver's whole version"
                                                   : "the driver");
    } else {
        judge->is_admitted |= version_compare(facts->cuda, requirement_least_cuda(judge->arena, value)) < 0;
    }
}

ImageDriver judge_image_driver(Arena *arena, const ImageDriverFacts *facts) {
    DriverJudge judge = {arena, facts, path_name(facts->image),
                         facts->release ? version_parse(facts->release) : (Version){0}, .is_admitted = false};
    FOR_EACH (variable, facts->requirements) {
        judge_requirement(&judge, *variable);
    }
    if (facts->libcuda.used.is_stub) {
        add_hiding_libcuda(&judge, CODE_DRIVER_STUB, "the stub libcuda in place of the host's driver");
    } else if (facts->libcuda.used.version) {
        judge_own_libcuda(&judge, &facts->libcuda.used);
    } else if (facts->release && facts->compat.version && (facts->has_loader_cache || facts->compat_is_tried_first) &&
               version_parse(facts->compat.version).major > judge.host.major) {
        judge_newer_libcuda(&judge, &facts->compat);
    }
    return judge.result;
}
