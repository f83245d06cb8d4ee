/* The finding about a kernel that crashed. */
#pragma once

#include "core/facts/dump_facts.h"
#include "core/report/finding.h"
#include "core/rules/bad_address.h"
#include "core/rules/suspects.h"

/* A pointer is NULL where there is no such fact. */
typedef struct {
    int result;           /* 0 if the driver is aborting the process */
    const char *function; /* that returned it */
    UserLine reported;
    bool is_reported_by_a_blocking_launch; /* with CUDA_LAUNCH_BLOCKING=1 */
    bool launches_block;
    SuspectList suspects; /* the first of them have their lines */
    bool record_is_whole;
    bool shim_came_too_late; /* after CUDA had started, so that it saw no launch */
    const Assertion *assertion;
    UserLine asserted_at;
    uint64_t other_asserts;
    const AddressFacts *address;
    int sm_whose_features_are_missing; /* see code_lacks_its_features */
    DumpFacts exact;
} CrashFacts;

/* Whether this result of the runtime or the driver means that a kernel crashed. */
bool result_is_kernel_fault(int result);

/* The same, or that the hardware may have failed. */
bool result_is_crash(int result);

/* The result that the program would have got for it. */
int result_of_crash(CrashKind kind);

Finding *rule_kernel_fault(Arena *arena, const CrashFacts *facts);

/* For a kernel that had not crashed when a dump was made on request. */
Finding *rule_running_kernel(Arena *arena, const DumpFacts *exact, size_t warps);
