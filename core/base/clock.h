/* Time that only goes forward. */
#pragma once

#include <stdint.h>
#include <time.h>

static inline uint64_t milliseconds_of(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

static inline uint64_t clock_milliseconds(void) {
    return milliseconds_of(CLOCK_MONOTONIC);
}

/* The same time, up to a tick behind. It is cheaper, and never a system call. */
static inline uint64_t clock_roughly(void) {
    return milliseconds_of(CLOCK_MONOTONIC_COARSE);
}
