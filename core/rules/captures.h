/* Findings about stream captures. */
#pragma once

#include "core/facts/user_line.h"
#include "core/report/finding.h"

enum {
    FIRST_CAPTURE_RESULT = 900,
    LAST_CAPTURE_RESULT = 908
};

static inline bool result_is_about_capture(int result) {
    return result >= FIRST_CAPTURE_RESULT && result <= LAST_CAPTURE_RESULT;
}

typedef struct {
    bool has_capture; /* without one, only `function` and `result` count */
    UserLine began;
    uint32_t capturing_thread;
    bool is_global; /* its mode forbids unsafe calls to every thread */
    bool is_broken;
    const char *function; /* that broke it, or else that was refused; NULL if the one that broke it was not seen */
    int result;
    UserLine line;
    uint32_t thread;
    LIST_OF(UserLine) loose_forks; /* where streams came into it that cannot have been joined */
    bool in_pytorch;
} CaptureFacts;

/* NULL if the facts explain nothing. */
Finding *rule_capture(Arena *arena, const CaptureFacts *facts);
