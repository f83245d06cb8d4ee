#include "shim/gather/catching_up.h"

#include "core/facts/running.h"
#include "core/facts/visible_devices.h"
#include "core/rules/late_start.h"
#include "shim/deliver/deliver.h"
#include "shim/gather/driver_start.h"
#include "shim/gather/process_loader.h"
#include "shim/interpose/late.h"
#include "shim/process/ask_driver.h"
#include "shim/process/user_lines.h"
#include "shim/record/record.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

static atomic_bool is_unsettled;
static atomic_bool driver_came_first;

/* As the process began. But a program that gives itself a title writes over the first variables, and pads with NULs. */
static const char *first_value(Arena *arena, const char *variable) {
    Host first = host_with_first_variables(arena);
    bool is_intact = first.environment.count && !strings_contain(first.environment, "") && !getauxval(AT_SECURE);
    return is_intact ? host_variable(&first, variable) : secure_getenv(variable);
}

void catch_up(Diagnosis *diagnosis) {
    process_began = running_began(diagnosis->arena, getpid());
    process_loader_start(first_value(diagnosis->arena, "LD_LIBRARY_PATH"));
    driver_came_first = loaded_function("libcuda.so", "cuInit");
    is_unsettled = driver_came_first;
    record_put_off(driver_came_first);
}

int catch_up_forked_from(Arena *arena) {
    return driver_came_first && running_is_a_plain_fork(arena, getpid()) ? getppid() : 0;
}

bool catch_up_may_have_missed_visible(Arena *arena, const char *visible) {
    const char *first = driver_came_first ? first_value(arena, VISIBLE_DEVICES) : visible;
    return first && visible ? strcmp(first, visible) != 0 : first != visible;
}

static void explain_lack_of_room(Diagnosis *diagnosis, void *name) {
    deliver(diagnosis, rule_no_room_for_tls(diagnosis->arena, name), (Occasion){0});
}

void catch_up_note_failed_open(const char *name, const char *error) {
    if (shim_is_late() && strstr(error, "static TLS")) {
        diagnosis_run(explain_lack_of_room, (void *)name);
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
