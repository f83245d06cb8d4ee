/* Why the processes of a job are waiting. `inspect`, `summarize` and the watcher of `run` ask this. */
#pragma once

#include "core/facts/activity.h"
#include "core/report/finding.h"

typedef struct {
    uint64_t warning_after; /* milliseconds */
    uint64_t error_after;
    bool heeds_history; /* a wait is usual until it has taken twice as long as any before it at its site */
} Patience;

#define USUAL_PATIENCE ((Patience){10000, 60000, true})

Lateness wait_lateness(const ThreadWait *wait, Patience patience);

typedef struct {
    FindingList findings;
    StringList remarks; /* what can be said of waits that have not lasted long enough for a finding */
} JobVerdict;

JobVerdict judge_job(Arena *arena, const Job *job);

/* "for 35 s in cudaStreamSynchronize, at train.py:41, x.item()". */
const char *wait_text(Arena *arena, const ThreadWait *wait);

/* "all-reduce 1,042 at train.py:88". */
const char *collective_text(Arena *arena, const Membership *membership, uint64_t number);
