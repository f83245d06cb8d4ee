#include "shim/gather/catching_up.h"

#include "core/facts/running.h"
#include "core/rules/calls.h"
#include "shim/deliver/deliver.h"
#include "shim/gather/driver_start.h"
#include "shim/gather/process_loader.h"
#include "shim/process/ask_driver.h"
#include "shim/process/user_lines.h"
#include "shim/record/record.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

static atomic_bool is_unsettled;

/* The program may have changed the variable since, to no effect. But one that gives itself a title writes over the
 * first variables, and pads with NULs. */
static const char *first_library_path(Arena *arena) {
    Host first = host_with_first_variables(arena);
    bool is_intact = first.environment.count && !strings_contain(first.environment, "") && !getauxval(AT_SECURE);
    return is_intact ? host_variable(&first, "LD_LIBRARY_PATH") : secure_getenv("LD_LIBRARY_PATH");
}

void catch_up(Diagnosis *diagnosis) {
    process_began = running_began(diagnosis->arena, getpid());
    process_loader_start(first_library_path(diagnosis->arena));
    if (loaded_function("libcuda.so", "cuInit")) {
        record_put_off(true);
        is_unsettled = true;
    }
}

static void ask_the_driver(Diagnosis *diagnosis, void *context UNUSED) {
    if (driver_gpus().count && atomic_exchange(&is_unsettled, false)) {
        record_forgo();
        driver_note_initialised();
        /* Nothing may be said that rests on there being none. */
        driver_note_context(0, true);
        start_note_missed();
        deliver(diagnosis, rule_late_start(diagnosis->arena), (Occasion){.has_no_stack = true});
    }
}

void catch_up_with_cuda(void) {
    if (is_unsettled) {
        diagnosis_run(ask_the_driver, NULL);
    }
}

void catch_up_with_cuda_once(void) {
    static atomic_flag has_asked = ATOMIC_FLAG_INIT;
    if (is_unsettled && !atomic_flag_test_and_set(&has_asked)) {
        catch_up_with_cuda();
    }
}

void catch_up_before_init(void) {
    catch_up_with_cuda();
    if (atomic_exchange(&is_unsettled, false)) {
        record_put_off(false);
    }
}
