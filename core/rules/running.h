/* What is wrong with the files that a running process has loaded, or keeps it from its GPU. */
#pragma once

#include "core/facts/process.h"
#include "core/rules/gpu_code.h"

typedef struct {
    Process libraries;
    const Machine *machine; /* all of it only if the process has no GPU open; otherwise its libcuda and module */
    bool uses_a_gpu;
    const char *replaced_driver; /* the libcuda that it loaded, if that has since gone from the disk */
    Libcuda driver_now;          /* in that folder */
    LIST_OF(GpuCodeFacts) unfit; /* files of which nothing runs on its GPU */
} RunningFacts;

FindingList judge_running(Arena *arena, const RunningFacts *facts);
