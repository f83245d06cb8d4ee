/* What becomes of a new finding. test_delivery.c follows the held ones. */
#include "shim/deliver/policy.h"
#include "tests/unit/unit.h"

static Finding *finding_for(Code code, When when) {
    Finding *finding = finding_new(test_arena, code, SEVERITY_ERROR, NULL, "it failed");
    finding->when = when;
    return finding;
}

static Call call_of(Api api, CallRole role, int result) {
    Function function = {.name = "call", .api = api, .role = role};
    return (Call){.function = arena_copy(test_arena, &function, sizeof function), .outermost = true, .result = result};
}

static Fate fate_in(When when, Call call, const char *caller) {
    Occasion occasion = policy_occasion(&call, caller);
    return policy_fate(finding_for(CODE_NO_KERNEL_IMAGE, when), &occasion);
}

TEST(the_kind_of_call_decides_whether_its_failure_matters) {
    static const struct {
        When when;
        CallRole role;
        Fate fate;
    } cases[] = {{WHEN_FOUND, ROLE_QUERY, FATE_SAY},
                 {WHEN_WORK_FAILS, ROLE_LAUNCH, FATE_SAY},
                 {WHEN_WORK_FAILS, ROLE_WORK, FATE_SAY},
                 {WHEN_WORK_FAILS, ROLE_HANDLE, FATE_SAY},
                 {WHEN_WORK_FAILS, ROLE_LOOKUP, FATE_SUSPECT},
                 {WHEN_WORK_FAILS, ROLE_FREE, FATE_SUSPECT},
                 {WHEN_WORK_FAILS, ROLE_LAST_ERROR, FATE_SUSPECT},
                 {WHEN_LAUNCH_FAILS, ROLE_LAUNCH, FATE_SAY},
                 {WHEN_LAUNCH_FAILS, ROLE_LOAD, FATE_DROP},
                 {WHEN_PROGRAM_NOTICES, ROLE_LAUNCH, FATE_SUSPECT},
                 {WHEN_NO_RELEASE_LOADS, ROLE_LOAD, FATE_PROBE},
                 {WHEN_ALLOCATOR_GIVES_UP, ROLE_ALLOCATE, FATE_PENDING}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ck_assert_msg(fate_in(cases[i].when, call_of(API_RUNTIME, cases[i].role, 209), "/app") == cases[i].fate,
                      "case %zu", i);
    }
}

TEST(a_failure_inside_nvidias_libraries_need_not_reach_the_program) {
    Call launch = call_of(API_DRIVER, ROLE_LAUNCH, 209);
    ck_assert_int_eq(fate_in(WHEN_WORK_FAILS, launch, "/lib/libcudnn_ops.so.9"), FATE_SUSPECT);
    ck_assert_int_eq(fate_in(WHEN_LAUNCH_FAILS, launch, "/lib/libnccl.so.2"), FATE_DROP);
    ck_assert_int_eq(fate_in(WHEN_WORK_FAILS, launch, "/lib/libcudart.so.13"), FATE_SAY);
    ck_assert_int_eq(fate_in(WHEN_WORK_FAILS, launch, NULL), FATE_SAY);
}

TEST(a_calls_arguments_can_make_it_work_or_a_mere_question) {
    Call free_of_null = call_of(API_RUNTIME, ROLE_FREE, 209);
    free_of_null.details.makes_context = true;
    ck_assert_int_eq(fate_in(WHEN_WORK_FAILS, free_of_null, "/app"), FATE_SAY);
    Call trial = call_of(API_RUNTIME, ROLE_WORK, 1);
    trial.details.may_probe = true;
    ck_assert_int_eq(fate_in(WHEN_WORK_FAILS, trial, "/app"), FATE_SUSPECT);
}

TEST(a_failed_start_is_said_at_once_only_where_a_gpu_was_wanted_or_needed) {
    static const struct {
        Occasion occasion;
        Code code;
        Fate fate;
    } cases[] = {
        {{.gpu = GPU_WANTED, .only_looking = true}, CODE_DRIVER_STUB, FATE_SAY},
        {{.only_looking = true}, CODE_DRIVER_MISSING, FATE_SUSPECT},
        {{.work_failed = true}, CODE_DRIVER_MISSING, FATE_SAY},
        {{.gpu = GPU_TURNED_OFF, .only_looking = true, .work_failed = true}, CODE_DRIVER_MISSING, FATE_UNTIL_FAILURE},
        {{.gpu = GPU_TURNED_OFF, .work_failed = true}, CODE_DRIVER_MISSING, FATE_SAY},
        {{.gpu = GPU_WANTED, .cuda_has_started = true}, CODE_DRIVER_TOO_OLD, FATE_SUSPECT},
        {{.gpu = GPU_WANTED, .may_look_elsewhere = true}, CODE_DRIVER_OFF_PATH, FATE_SUSPECT},
        {{.gpu = GPU_WANTED, .may_look_elsewhere = true}, CODE_DRIVER_NOT_MOUNTED, FATE_SAY}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ck_assert_msg(policy_fate(finding_for(cases[i].code, WHEN_GPU_IS_WANTED), &cases[i].occasion) == cases[i].fate,
                      "case %zu", i);
    }
}

TEST(a_failed_start_is_judged_alike_whichever_call_was_the_first) {
    Call other = call_of(API_RUNTIME, ROLE_OTHER, 100);
    Occasion occasion = policy_occasion(&other, NULL);
    const Finding *finding = finding_for(CODE_DRIVER_MISSING, WHEN_GPU_IS_WANTED);
    occasion.gpu = GPU_TURNED_OFF;
    ck_assert(policy_fate(finding, &occasion) == FATE_UNTIL_FAILURE && !policy_lapses(finding, &occasion));
}

TEST(a_real_cause_inside_a_call_is_not_pushed_out_by_later_tries) {
    const Finding *try = finding_for(CODE_NO_KERNEL_IMAGE, WHEN_LAUNCH_FAILS);
    const Finding *cause = finding_for(CODE_OUT_OF_MEMORY, WHEN_FOUND);
    Parked parked = {0};
    policy_park(&parked, try, 209);
    ck_assert(!policy_parked_is_a_cause(parked));
    policy_park(&parked, cause, 2);
    policy_park(&parked, try, 209);
    policy_park(&parked, NULL, 1);
    ck_assert(parked.finding == cause && parked.result == 2);
}

TEST(an_inner_failure_explains_the_outer_one_that_passes_it_on) {
    Parked cause = {finding_for(CODE_OUT_OF_MEMORY, WHEN_FOUND), .result = 2};
    Parked try = {finding_for(CODE_NO_KERNEL_IMAGE, WHEN_LAUNCH_FAILS), .result = 209};
    Call same = call_of(API_RUNTIME, ROLE_LAUNCH, 2);
    Call other = call_of(API_RUNTIME, ROLE_LAUNCH, 1);
    Call of_library = call_of(API_CUDNN, ROLE_HANDLE, 2);
    ck_assert(policy_passed_on(cause, &same) == cause.finding);
    ck_assert(!policy_passed_on(cause, &other) && !policy_passed_on(cause, &of_library));
    ck_assert(policy_last_resort(cause, &of_library) == cause.finding);
    ck_assert(policy_last_resort(try, &other) == try.finding && !policy_last_resort(try, &of_library));
}
