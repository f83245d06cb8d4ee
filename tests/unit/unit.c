#include "tests/unit/unit.h"

#include "core/report/writer.h"

#include <errno.h>
#include <stdlib.h>

enum {
    TIMEOUT_SECONDS = 120
};

static Arena arena;
Arena *const test_arena = &arena;

static TCase *tests;

static void release_arena(void) {
    arena_release(test_arena);
}

void unit_register(const TTest *test) {
    if (!tests) {
        tests = tcase_create("tests");
        tcase_set_timeout(tests, TIMEOUT_SECONDS);
        tcase_add_checked_fixture(tests, NULL, release_arena);
    }
    tcase_add_test(tests, test);
}

static const char *printed(const Finding *finding) {
    ck_assert_msg(finding != NULL, "there is no finding");
    return finding_as_text(finding, NULL, false);
}

void assert_code(const Finding *finding, Code code) {
    const char *text = printed(finding);
    ck_assert_msg(finding->code == code, "expected %s, got:\n%.1500s", code_name(code), text);
}

void assert_says(const Finding *finding, const char *phrase) {
    const char *text = printed(finding);
    ck_assert_msg(strstr(text, phrase), "\"%s\" is missing from:\n%.1500s", phrase, text);
}

void assert_never_says(const Finding *finding, const char *phrase) {
    const char *text = printed(finding);
    ck_assert_msg(!strstr(text, phrase), "\"%s\" should not be in:\n%.1500s", phrase, text);
}

int main(void) {
    Suite *suite = suite_create(program_invocation_short_name);
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
