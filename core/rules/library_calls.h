/* Findings about a call that cuBLAS, cuDNN, cuFFT, cuSOLVER, cuSPARSE or nvJitLink has refused. */
#pragma once

#include "core/facts/given.h"
#include "core/report/finding.h"

typedef struct {
    FailedCall call;
    Given given;
    const char *words; /* the library's own, or NULL */
    const char *file;  /* the library's; may be NULL */
    FailedCall inner;  /* the last call of CUDA's that failed inside it, if any */
    const char *inner_words;
    uint64_t free;  /* of the GPU's memory */
    uint64_t total; /* 0 if it is unknown */
} LibraryCallFacts;

/* NULL unless an argument breaks one of the library's rules. */
Finding *rule_bad_argument(Arena *arena, const LibraryCallFacts *facts);

/* Says what is known, and that the failure is unexplained if that is no more than its status. */
Finding *rule_library_refused(Arena *arena, const LibraryCallFacts *facts) __attribute__((returns_nonnull));
