#include "core/rules/calls.h"
#include "core/rules/driver/causes.h"

#include <cuda.h>

/* The first of these that applies hides all others. What the driver said of itself comes before what its surroundings
 * suggest. */
static DriverRule *const overriding_causes[] = {
    cause_stub,    cause_no_library,  cause_unloadable_library,    cause_unresponsive, cause_linux_driver_in_wsl,
    cause_too_old, cause_denied_call, cause_incomplete_wsl_driver, cause_fabric,       cause_no_module,
};

/* All of these that apply are reported, as mending one would only uncover the next. */
static DriverRule *const independent_causes[] = {cause_mismatch, cause_missing_nodes, cause_denied_nodes, cause_uvm,
                                                 cause_busy};

static FindingList known_causes(Arena *arena, const Machine *facts) {
    FindingList findings = {0};
    for (size_t i = 0; i < COUNT_OF(overriding_causes) && !findings.count; i++) {
        findings_add(&findings, overriding_causes[i](arena, facts));
    }
    bool is_overridden = findings.count > 0;
    for (size_t i = 0; i < COUNT_OF(independent_causes) && !is_overridden; i++) {
        findings_add(&findings, independent_causes[i](arena, facts));
    }
    if (!findings.count) {
        findings_add(&findings, cause_likely_sandbox(arena, facts));
        findings_add(&findings, cause_likely_hmm(arena, facts));
    }
    /* The variable hides nothing on a machine that has nothing to hide. */
    if (findings.count && machine_lacks_gpu(facts)) {
        return findings;
    }
    findings_add(&findings, cause_visible_devices(arena, facts));
    if (!findings.count) {
        findings_add(&findings, cause_likely_visible_devices(arena, facts));
    }
    return findings;
}

Finding *rule_failed_start(Arena *arena, const Machine *facts) {
    bool is_turned_off = visible_devices_turned_off(&facts->visible) && driver_failed_with(facts, CUDA_ERROR_NO_DEVICE);
    FindingList findings = is_turned_off ? (FindingList){0} : known_causes(arena, facts);
    if (!is_turned_off && (!findings.count || findings.items[0]->severity != SEVERITY_ERROR)) {
        return NULL;
    }
    Finding *finding = is_turned_off ? cause_visible_devices(arena, facts) : findings.items[0];
    if (facts->visible_is_in_doubt && driver_failed_with(facts, CUDA_ERROR_NO_DEVICE)) {
        finding_fact(finding, "unless",
                     "the program tried CUDA before it changed CUDA_VISIBLE_DEVICES and turned cudawhy on; "
                     "the driver reads that only once, so restart it then");
    }
    /* Every runtime in a process runs into the same cause. */
    finding->once_per = "start";
    finding->when = finding->when == WHEN_FOUND ? WHEN_GPU_IS_WANTED : finding->when;
    finding->call.result = facts->trial.result;
    return finding;
}

FindingList judge_machine(Arena *arena, const Machine *facts) {
    FindingList findings = known_causes(arena, facts);
    findings_add(&findings, cause_uncached(arena, facts));
    const DriverTrial *trial = &facts->trial;
    /* A driver that failed for no known reason must not pass for healthy. */
    if (trial->outcome == TRIAL_FAILED && !rule_failed_start(arena, facts)) {
        FailedCall call = {trial->function, trial->result, status_meaning(API_RUNTIME, trial->result), API_DRIVER};
        Finding *finding = rule_unexplained(arena, call, trial->log.count ? text_join(arena, trial->log, "; ") : NULL);
        finding_fix(finding, "see what the kernel module says, on the host: sudo dmesg | grep -E 'NVRM|Xid'");
        findings_add(&findings, finding);
    }
    return findings;
}
