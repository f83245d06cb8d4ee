/* Timing two things in turns, and the 95% interval of their difference. */
#pragma once

#include <math.h>
#include <stdio.h>
#include <time.h>

static inline double nanoseconds_of(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static inline double nanoseconds(void) {
    return nanoseconds_of(CLOCK_MONOTONIC);
}

typedef struct {
    int count;
    double base;
    double difference;
    double squares;
} Pairs;

static inline void pairs_add(Pairs *pairs, double base, double other) {
    pairs->count++;
    pairs->base += base;
    pairs->difference += other - base;
    pairs->squares += (other - base) * (other - base);
}

static inline void pairs_print(const Pairs *pairs, const char *title, const char *unit) {
    double base = pairs->base / pairs->count;
    double mean = pairs->difference / pairs->count;
    double margin = 1.96 * sqrt((pairs->squares / pairs->count - mean * mean) / (pairs->count - 1));
    printf("%-46s bare %9.2f %s, %+8.2f +/- %.2f %s (%+.2f%% +/- %.2f%%), %d pairs\n", title, base, unit, mean, margin,
           unit, 100 * mean / base, 100 * margin / base, pairs->count);
}
