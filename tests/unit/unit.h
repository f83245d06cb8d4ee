/* What every unit test program shares. A test defined with TEST runs without being listed. */
#pragma once

#include "core/report/finding.h"

#include <check.h>

/* Released after each test. */
extern Arena *const test_arena;

void unit_register(const TTest *test);

#define TEST(name)                                                                                                     \
    static void name##_body(void);                                                                                     \
    START_TEST(name) {                                                                                                 \
        name##_body();                                                                                                 \
    }                                                                                                                  \
    END_TEST                                                                                                           \
    __attribute__((constructor)) static void name##_register(void) {                                                   \
        unit_register(name);                                                                                           \
    }                                                                                                                  \
    static void name##_body(void)

/* Check the code of a finding, and that its printed text does or does not hold a phrase. */
void assert_code(const Finding *finding, Code code);
void assert_says(const Finding *finding, const char *phrase);
void assert_never_says(const Finding *finding, const char *phrase);
