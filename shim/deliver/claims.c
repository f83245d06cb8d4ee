#include "shim/deliver/claims.h"

#include "shim/deliver/handing_over.h"
#include "shim/process/tally.h"

#include <cuda.h>
#include <stdatomic.h>

static struct {
    atomic_uint of_code[CODE_COUNT];
    atomic_uint of_severity[SEVERITY_NOTE + 1];
    _Atomic uint64_t last_explained_status;
    atomic_bool explained_an_error;
} said;

static Tally causes;

Identity identity_of(const Finding *finding) {
    uint64_t cause =
        hash_add(hash_add(0, &finding->code, sizeof finding->code), finding->once_per, strlen(finding->once_per));
    return (Identity){hash_add(cause, &finding->severity, sizeof finding->severity), finding->code, finding->severity,
                      finding->call.result, finding->call.api};
}

unsigned claims_of_code(Code code) {
    return said.of_code[code];
}

unsigned claims_of_severity(Severity severity) {
    return said.of_severity[severity];
}

bool claims_explain_failure(void) {
    return said.explained_an_error;
}

/* After a failed GPU, a crashed kernel or a fork every call fails, and later calls may return an earlier error again.
 * Error 1 comes from any mistaken argument, so two calls that return it need not be related. */
static bool repeats_an_explained_failure(Identity identity) {
    if (claims_of_code(CODE_HARDWARE_FAULT) &&
        (identity.code == CODE_UNEXPLAINED || identity.code == CODE_KERNEL_FAULT)) {
        return true;
    }
    return identity.code == CODE_UNEXPLAINED &&
           (claims_of_code(CODE_KERNEL_FAULT) || claims_of_code(CODE_FORK_AFTER_INIT) ||
            ((identity.result > CUDA_ERROR_INVALID_VALUE || !api_is_cudas(identity.api)) &&
             status_key(identity.api, identity.result) == said.last_explained_status));
}

bool claim_to_say(Identity identity) {
    if (repeats_an_explained_failure(identity) || said.of_code[identity.code] > MOST_OF_ONE_CODE ||
        tally_add(&causes, identity.key, 1)) {
        return false;
    }
    if (identity.code != CODE_UNEXPLAINED && identity.severity == SEVERITY_ERROR) {
        said.last_explained_status = status_key(identity.api, identity.result);
        /* Programs recover from this one, so it does not account for what fails later. */
        if (identity.code != CODE_OUT_OF_MEMORY) {
            said.explained_an_error = true;
            handover_note_explained();
        }
    }
    said.of_severity[identity.severity]++;
    return said.of_code[identity.code]++ <= MOST_OF_ONE_CODE;
}

bool identity_was_said(Identity identity) {
    return tally_add(&causes, identity.key, 0);
}

bool claim_to_hold(Identity identity) {
    return tally_add(&causes, ~identity.key, 1) == 0;
}

void claims_forget(void) {
    memset((void *)&said, 0, sizeof said);
    tally_clear(&causes);
}
