#include "core/rules/libraries.h"

#include "core/knowledge/packages.h"
#include "core/rules/loading.h"
#include "core/rules/machine.h"

/* A file that lacks only other makers' libraries may be one of several that the program tries in turn. */
static bool is_cudas_concern(const Process *process) {
    return LIST_FIND(absent, process->load->absent,
                     cuda_library_of(absent->need->name) || absent->need->flaw == FLAW_OTHER_PROCESSOR) ||
           process->load->unmet.count || process->load->unmappable.path || process->machine;
}

/* Installing CUDA would not give this process a GPU. */
static void advise_doing_without_first(Finding *finding) {
    StringList for_a_gpu = finding->fixes;
    finding->fixes = (StringList){0};
    finding_fix(finding, "if it is meant to run without a GPU, it needs no CUDA: use its CPU build or its CPU setting");
    FOR_EACH (fix, for_a_gpu) {
        finding_fix(finding, "%s%s", fix == for_a_gpu.items ? "otherwise " : "", *fix);
    }
}

static void place_in_image(Finding *finding, const Process *process) {
    finding_text(finding, "image", process->load->image);
    if (process->needs_ldconfig) {
        finding_fact(finding, "effect",
                     "none under NVIDIA's container toolkit, which runs ldconfig as a container starts; it fails where "
                     "that is not used, as on GKE");
    } else if (process->purpose == LOAD_MAY_NOT_BE) {
        finding_fact(finding, "effect", "none, unless the program loads this file");
    }
    if (LIST_FIND(fix, finding->fixes, !strstr(*fix, "RUN ") && !strstr(*fix, "ENV "))) {
        finding_fact(
            finding, "note",
            "the fixes belong in the image's Dockerfile, with RUN before a command and ENV in place of export");
    }
}

static void weigh_load(Finding *finding, const Process *process, LoadPurpose purpose) {
    const SharedObject *asker = process->load->needs.items[0].asker;
    finding->when = purpose == LOAD_TRIED ? WHEN_NO_RELEASE_LOADS : WHEN_FOUND;
    if (purpose == LOAD_OF_PLUGIN && !process->gpu_is_meant) {
        finding->severity = SEVERITY_WARNING;
        finding->when = WHEN_NO_RELEASE_LOADS;
        finding_fact(finding, "gpu", "this process shows no sign of a GPU");
    } else if (purpose == LOAD_FOR_GPU) {
        finding->severity = SEVERITY_WARNING;
        finding->when = process->gpu_is_meant ? WHEN_FOUND : WHEN_PROGRAM_NOTICES;
        finding_fact(finding, "effect", "%s goes on without the GPU", package_of(asker->path)->name);
    } else if (purpose == LOAD_MAY_NOT_BE) {
        finding->severity = SEVERITY_WARNING;
    }
    if ((purpose == LOAD_OF_PLUGIN || purpose == LOAD_FOR_GPU) && !process->gpu_is_meant &&
        (finding->code == CODE_LIBRARY_MISSING || finding->code == CODE_LIBRARY_WRONG_VERSION)) {
        advise_doing_without_first(finding);
    }
}

static FindingList judge_load(Arena *arena, const Process *process) {
    const LoadFacts *load = process->load;
    LoadPurpose purpose =
        process->purpose == LOAD_OF_PLUGIN && !is_cudas_concern(process) ? LOAD_TRIED : process->purpose;
    FindingList findings = rule_loading(arena, load);
    if (load->absent.count && process->library_path_changed) {
        finding_fact(findings.items[0], "note",
                     "LD_LIBRARY_PATH was changed inside this process, but the loader reads it only at the start");
    }
    Finding *driver = process->machine ? rule_needed_driver(arena, process->machine, load->needs) : NULL;
    if (driver) {
        finding_text(driver, "needed by", load->needs.items[0].found->path);
        findings_add(&findings, driver);
    }
    findings.count = purpose == LOAD_TRIED && findings.count ? 1 : findings.count;
    FOR_EACH (finding, findings) {
        weigh_load(*finding, process, purpose);
        if (load->image) {
            place_in_image(*finding, process);
        }
        (*finding)->may_be_a_probe |=
            purpose == LOAD_TRIED && library_is_an_extra(path_name(load->needs.items[0].name));
    }
    return findings;
}

static Finding *first_mixed(Arena *arena, const Process *process, const char *names) {
    FOR_EACH (second, process->parts) {
        for (const LibraryPart *first = process->parts.items; first != second; first++) {
            if (text_matches(names, first->library.soname) && text_matches(names, second->library.soname) &&
                parts_are_mixed(&first->library, &second->library)) {
                return rule_mixed_parts(arena, *first, *second,
                                        process->installed ? process->installed : &(Installed){0});
            }
        }
    }
    return NULL;
}

/* cuDNN's inner parts refuse each other. Any other mix works until a newer function is called. */
static Finding *judge_parts(Arena *arena, const Process *process) {
    Finding *finding = first_mixed(arena, process, "libcudnn_*");
    if (!finding && (finding = first_mixed(arena, process, "*"))) {
        finding->when = WHEN_WORK_FAILS;
    }
    return finding;
}

static bool suits(Family family, Version wanted, Version present) {
    return family == FAMILY_CUDNN ? cudnn_suits(wanted, present) : nccl_suits(wanted, present);
}

static Finding *judge_version(Arena *arena, const Process *process, LibraryInUse library, Expectation expected) {
    library.installed = process->installed;
    return (library.family == FAMILY_CUDNN ? rule_cudnn_version : rule_nccl_version)(arena, expected, &library);
}

/* The copy that a program would likely get: one that the loader picks or, if none, one that it brings itself. */
static const LibraryInUse *likely_copy(const Process *process, Family family, Version wanted) {
    const LibraryInUse *likely = NULL;
    FOR_EACH (copy, process->libraries) {
        if (copy->family != family) {
            continue;
        }
        /* Only a copy of the same major answers to the program's soname. */
        bool shadowed = likely && likely->use != USE_UNLIKELY && likely->version.major == wanted.major;
        if (!shadowed && suits(family, wanted, copy->version)) {
            return copy;
        }
        likely = !likely || (!shadowed && copy->version.major == wanted.major) ? copy : likely;
    }
    return likely;
}

static Finding *judge_expectation(Arena *arena, const Process *process, Family family) {
    Expectation expected = process->expected[family];
    if (!version_known(expected.version)) {
        return NULL;
    }
    const char *name = family_name(family);
    const char *wanted = version_text(arena, expected.version);
    const LibraryInUse *copy = likely_copy(process, family, expected.version);
    if (!copy) {
        Finding *finding = finding_new(arena, CODE_LIBRARY_MISSING, SEVERITY_ERROR, name,
                                       "%s names %s %s, and no %s was found", expected.source, name, wanted, name);
        finding_fix(finding, "install %s %s; if it is installed, add its folder to LD_LIBRARY_PATH", name, wanted);
        return finding;
    }
    Finding *finding = judge_version(arena, process, *copy, expected);
    Version declared = copy->header.version;
    if (!finding && !suits(family, expected.version, declared) && declared.major == copy->version.major) {
        finding = finding_new(arena, family == FAMILY_CUDNN ? CODE_CUDNN_VERSION : CODE_NCCL_VERSION, SEVERITY_WARNING,
                              text_format(arena, "header/%s/%s", version_text(arena, declared), wanted),
                              "the header is for %s %s, and %s names %s", name, version_text(arena, declared),
                              expected.source, wanted);
        finding_text(finding, "header", copy->header.source);
        finding_fact(finding, "library", "%s, %s", copy->path, version_text(arena, copy->version));
        finding_fix(finding, "before building here, install the headers of %s %s", name, wanted);
    }
    return finding;
}

static Finding *judge_header(Arena *arena, const Process *process, const LibraryInUse *library) {
    Expectation header = library->header;
    if (!header.source) {
        return NULL;
    }
    /* Two majors of cuDNN can share a prefix, and its one header belongs to only one of them. */
    if (LIST_FIND(other, process->libraries,
                  other->header.source && strcmp(other->header.source, header.source) == 0 &&
                      suits(other->family, other->header.version, other->version))) {
        return NULL;
    }
    Finding *finding = judge_version(arena, process, *library, header);
    finding->summary = text_format(arena, "the %s library is %s, but its header is %s", family_name(library->family),
                                   version_text(arena, library->version), version_text(arena, header.version));
    return finding;
}

static Finding *judge_runtime(Arena *arena, const Process *process, Version runtime, const char *file) {
    if (!process->machine || !version_known(runtime)) {
        return NULL;
    }
    Machine machine = *process->machine;
    machine.runtime = runtime;
    machine.runtime_file = file;
    return rule_runtime_too_new(arena, &machine);
}

/* Against the driver and the GPUs. */
static Finding *judge_support(Arena *arena, const Process *process, const LibraryInUse *library) {
    Finding *finding = NULL;
    if (library->family == FAMILY_TOOLKIT && !version_known(process->expected[FAMILY_TOOLKIT].version)) {
        finding = judge_runtime(arena, process, library->version, library->path);
    }
    for (size_t i = 0; library->family == FAMILY_CUDNN && !finding && i < process->gpus.count; i++) {
        LibraryInUse cudnn = *library;
        cudnn.installed = process->installed;
        finding = rule_cudnn_gpu(arena, &cudnn, process->gpus.items[i]);
    }
    /* cuDNN makes a handle on many a GPU that it cannot compute on. */
    if (finding && library->use != USE_HANDLE_REFUSED) {
        finding->severity = SEVERITY_WARNING;
    }
    if (finding && library->use == USE_LIKELY) {
        finding_fact(finding, "affects", "only the programs that use this copy");
    }
    return finding;
}

FindingList judge_libraries(Arena *arena, const Process *process) {
    FindingList findings = process->load ? judge_load(arena, process) : (FindingList){0};
    findings_add(&findings, judge_parts(arena, process));
    findings_add(&findings, judge_runtime(arena, process, process->expected[FAMILY_TOOLKIT].version,
                                          "the one that CUDAWHY_EXPECT names"));
    findings_add(&findings, judge_expectation(arena, process, FAMILY_CUDNN));
    findings_add(&findings, judge_expectation(arena, process, FAMILY_NCCL));
    FOR_EACH (library, process->libraries) {
        findings_add(&findings, judge_header(arena, process, library));
        if (library->use != USE_UNLIKELY && library->use != USE_VERSION_ASKED) {
            findings_add(&findings, judge_support(arena, process, library));
        }
        if (library->family == FAMILY_CUDNN && library->use >= USE_HANDLE_MADE) {
            findings_add(&findings, rule_cudnn_cuda(arena, library, process->runtime));
        }
    }
    return findings;
}

bool fixes_need_installed_copies(FindingList findings) {
    static const Code codes[] = {CODE_LIBRARY_MIXED, CODE_CUDNN_VERSION, CODE_NCCL_VERSION, CODE_CUDNN_GPU_UNSUPPORTED,
                                 CODE_CUDNN_CUDA_MISMATCH};
    return LIST_FIND(finding, findings, ARRAY_FIND(code, codes, (*finding)->code == *code));
}
