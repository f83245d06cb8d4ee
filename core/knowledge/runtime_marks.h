/* Strings by which a static CUDA runtime is known in a stripped file, which states no version anywhere. */
#pragma once

#include "core/base/bytes.h"
#include "core/base/version.h"

/* Every mark is a string that starts so. */
#define RUNTIME_MARK_START "\0cu"

typedef struct {
    bool has_texts;
    bool has_functions;
    Version release; /* the least that it can be */
} RuntimeMarks;

/* `rest` is what follows one RUNTIME_MARK_START in the file. */
void runtime_marks_add(RuntimeMarks *seen, Bytes rest);

/* From 11 on only the major release, which is what decides the driver. Unknown before 10.1, or with no runtime. */
static inline Version runtime_marks_release(RuntimeMarks seen) {
    return seen.has_texts && seen.has_functions ? seen.release : (Version){0};
}
