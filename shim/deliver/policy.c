#include "shim/deliver/policy.h"

#include "core/knowledge/packages.h"

#include <driver_types.h>

static Fate fate_of_failed_start(const Finding *finding, const Occasion *occasion) {
    bool driver_exists = finding->code != CODE_DRIVER_MISSING && finding->code != CODE_DRIVER_NOT_MOUNTED;
    bool may_recover = occasion->cuda_has_started || (driver_exists && occasion->may_look_elsewhere);
    if (occasion->gpu == GPU_WANTED && !may_recover) {
        return FATE_SAY;
    }
    /* A program whose user has hidden the GPUs may look for one, log the error and go on without. */
    if (occasion->gpu == GPU_TURNED_OFF && occasion->only_looking) {
        return FATE_UNTIL_FAILURE;
    }
    return occasion->work_failed ? FATE_SAY : FATE_SUSPECT;
}

bool policy_lapses(const Finding *finding, const Occasion *occasion) {
    bool may_do_without = finding->may_be_a_probe || occasion->is_incidental || occasion->is_one_of_several;
    return may_do_without && finding->when != WHEN_GPU_IS_WANTED;
}

static Fate fate_of_suspect(const Finding *finding, const Occasion *occasion) {
    if (occasion->is_a_librarys && policy_lapses(finding, occasion)) {
        return FATE_DROP;
    }
    if (occasion->is_one_of_several) {
        return FATE_UNTIL_FAILURE;
    }
    return finding->code == CODE_UNEXPLAINED && occasion->is_a_question ? FATE_UNTIL_READ : FATE_SUSPECT;
}

Fate policy_fate(const Finding *finding, const Occasion *occasion) {
    switch (finding->when) {
    case WHEN_WORK_FAILS:
        return occasion->work_failed ? FATE_SAY : fate_of_suspect(finding, occasion);
    case WHEN_LAUNCH_FAILS:
        return occasion->launch_failed ? FATE_SAY : FATE_DROP;
    case WHEN_GPU_IS_WANTED:
        return fate_of_failed_start(finding, occasion);
    case WHEN_PROGRAM_NOTICES:
        return fate_of_suspect(finding, occasion);
    case WHEN_NO_RELEASE_LOADS:
        return FATE_PROBE;
    case WHEN_ALLOCATOR_GIVES_UP:
        return FATE_PENDING;
    default:
        return FATE_SAY;
    }
}

Occasion policy_occasion(const Call *call, const char *caller_file) {
    CallRole role = call->function->role;
    /* NVIDIA's libraries try kernels in turn, and their failures need not reach the program. The runtime's do. */
    bool reaches_the_program = !caller_file || !file_is_nvidias(caller_file) || file_is_runtime(caller_file);
    bool is_one_of_several = call_is_one_of_several(call);
    bool work_failed = call_does_work(call) && !is_one_of_several && reaches_the_program;
    return (Occasion){.call = call_as_failed(call),
                      .caller = call->caller,
                      .kernel = call->details.kernel,
                      .work_failed = work_failed,
                      .launch_failed = work_failed && role == ROLE_LAUNCH,
                      .is_incidental = role == ROLE_OTHER || role == ROLE_OPERATION,
                      .is_one_of_several = is_one_of_several,
                      .is_a_question = role == ROLE_QUERY || role == ROLE_LOOKUP || role == ROLE_LAST_ERROR ||
                                       role == ROLE_INIT || role == ROLE_COMPILE,
                      .is_a_librarys = !reaches_the_program,
                      .only_looking = role == ROLE_INIT || role == ROLE_QUERY || role == ROLE_CONTEXT ||
                                      role == ROLE_OTHER || call->details.makes_context};
}

static bool is_a_cause(const Finding *finding) {
    return finding && finding->when != WHEN_LAUNCH_FAILS && !finding->may_be_a_probe;
}

bool policy_parked_is_a_cause(Parked parked) {
    return is_a_cause(parked.finding);
}

void policy_park(Parked *parked, const Finding *finding, int result) {
    /* What follows a real cause is cleaning up, or more tries. */
    if (finding && (is_a_cause(finding) || !parked->finding || parked->finding->may_be_a_probe)) {
        parked->finding = finding;
        parked->result = result;
    }
}

const Finding *policy_passed_on(Parked parked, const Call *outer) {
    /* Runtimes before 13 give a bad launch another number than the driver does. */
    bool is_renumbered = parked.result == cudaErrorInvalidValue && outer->result == cudaErrorInvalidConfiguration;
    return call_is_cudas(outer) && (parked.result == outer->result || is_renumbered) ? parked.finding : NULL;
}

const Finding *policy_last_resort(Parked parked, const Call *outer) {
    bool is_of_a_try = parked.finding && parked.finding->may_be_a_probe;
    return policy_parked_is_a_cause(parked) || (call_is_cudas(outer) && !is_of_a_try) ? parked.finding : NULL;
}
