#include "shim/record/repeats.h"

#include "core/base/clock.h"
#include "shim/process/pointers.h"
#include "shim/process/tally.h"
#include "shim/process/thread.h"

#include <stdatomic.h>

enum {
    DIAGNOSES_FOR_A_SITE = 64,
    DIAGNOSES_FOR_A_LAUNCH_SITE = 2048, /* they are cheap, and all of a static runtime's launches share one site */
    LONGEST_NAME = 4096,
    /* Diagnosing the same failures again may take this long, and then a hundredth of the time. */
    FREE_MILLISECONDS = 250,
    TIME_SHARE = 100
};

static Tally sites;
static Tally failures;
static Tally lapsing;
static _Atomic uint64_t first_lapsing;
static _Atomic uint64_t milliseconds_spent;

static uint64_t hash_of_arguments(uint64_t site, const Call *call) {
    const Details *details = &call->details;
    const LaunchShape *shape = &details->shape;
    uint64_t values[] = {(uintptr_t)details->kernel,
                         (uintptr_t)details->symbol,
                         (uintptr_t)details->module,
                         details->size,
                         (uint64_t)details->ordinal,
                         shape->dynamic_shared,
                         call->site};
    Bytes name = details->name ? memory_text(details->name, LONGEST_NAME) : (Bytes){0};
    uint64_t hash = hash_add(hash_add(site, values, sizeof values), name.data, name.size);
    return hash_add(hash_add(hash, shape->grid, sizeof shape->grid), shape->block, sizeof shape->block);
}

static uint64_t hash_of_place(const Call *call) {
    uint64_t place[] = {(uintptr_t)this_thread.outermost->function, (uintptr_t)call->function, (uintptr_t)call->caller,
                        (uint64_t)call->result};
    return hash_add(0, place, sizeof place);
}

void repeats_note_lapsing(const Call *call, uint64_t began) {
    uint64_t now = clock_milliseconds();
    atomic_compare_exchange_strong(&first_lapsing, &(uint64_t){0}, now);
    milliseconds_spent += now - began;
    tally_add(&lapsing, hash_of_place(call), 1);
}

bool repeats_is_new(const Call *call) {
    uint64_t site = hash_of_place(call);
    uint64_t times_lapsing = tally_add(&lapsing, site, 0);
    if (times_lapsing && times_lapsing != UINT64_MAX) {
        return milliseconds_spent < FREE_MILLISECONDS + (clock_milliseconds() - first_lapsing) / TIME_SHARE;
    }
    uint64_t budget = call->function->role == ROLE_LAUNCH ? DIAGNOSES_FOR_A_LAUNCH_SITE : DIAGNOSES_FOR_A_SITE;
    if (tally_add(&sites, site, 0) >= budget) {
        return false;
    }
    /* What a load or a compilation is given lies behind a pointer, which may be the same for other contents. */
    bool arguments_tell = call->function->role != ROLE_LOAD && call->function->role != ROLE_COMPILE;
    uint64_t times = arguments_tell ? tally_add(&failures, hash_of_arguments(site, call), 1) : 0;
    return (times == 0 || times == UINT64_MAX) && tally_add(&sites, site, 1) < budget;
}

void repeats_forget(void) {
    tally_clear(&sites);
    tally_clear(&failures);
    tally_clear(&lapsing);
}
