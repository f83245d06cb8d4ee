#include "core/rules/running.h"

#include "core/rules/driver/advice.h"
#include "core/rules/libraries.h"

/* NULL if the same release was only installed again. */
static Finding *replaced_driver(Arena *arena, const RunningFacts *facts) {
    const char *loaded = path_name(facts->replaced_driver);
    const Libcuda *now = &facts->driver_now;
    if (now->path && strcmp(path_name(now->real_path), loaded) == 0) {
        return NULL;
    }
    Finding *finding =
        finding_new(arena, CODE_DRIVER_MISMATCH, SEVERITY_WARNING, "replaced",
                    "the driver was %s while this process was running", now->path ? "replaced" : "removed");
    finding_fact(finding, "loaded", "%s, which is no longer on the disk", facts->replaced_driver);
    finding_text(finding, "now", now->real_path);
    finding_text(finding, "module", facts->machine->module.version);
    finding_fact(finding, "effect",
                 "it keeps what it has loaded; parts that it loads later, such as the PTX compiler, may fail");
    const char *module = facts->machine->module.version;
    bool needs_reboot = module && !(now->version && strcmp(now->version, module) == 0);
    finding_fix(finding, "save its work, and then %s%s", needs_reboot ? on_the_host(facts->machine) : "",
                needs_reboot ? "reboot, as new processes will not match the kernel module" : "start it again");
    return finding;
}

/* Programs load files for several kinds of GPU, and use the ones that fit. */
static Finding *unfit_file(Arena *arena, const GpuCodeFacts *code) {
    Finding *finding = rule_gpu_code(arena, code);
    if (finding) {
        finding->severity = SEVERITY_WARNING;
        finding_fact(finding, "effect", "none, unless the program launches a kernel of this file");
    }
    return finding;
}

FindingList judge_running(Arena *arena, const RunningFacts *facts) {
    FindingList findings = {0};
    const Machine *machine = facts->machine;
    findings_add(&findings, facts->replaced_driver ? replaced_driver(arena, facts) : NULL);
    /* Where there is no GPU, a process that does without one is well. */
    if (!facts->uses_a_gpu && (machine->libcuda.used.is_stub || !machine_lacks_gpu(machine))) {
        FindingList causes = judge_machine(arena, machine);
        LIST_APPEND(arena, &findings, causes)
    }
    FindingList of_libraries = judge_libraries(arena, &facts->libraries);
    FOR_EACH (finding, of_libraries) {
        /* No call is seen to fail here, and the process may never use that copy. */
        bool is_sure = (*finding)->when == WHEN_FOUND && (!facts->uses_a_gpu || (*finding)->code == CODE_LIBRARY_MIXED);
        if (!is_sure && (*finding)->severity == SEVERITY_ERROR) {
            (*finding)->severity = SEVERITY_WARNING;
        }
        findings_add(&findings, *finding);
    }
    FOR_EACH (code, facts->unfit) {
        findings_add(&findings, unfit_file(arena, code));
    }
    return findings;
}
