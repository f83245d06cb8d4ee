/* What a call of one of NVIDIA's libraries was given. An arena owns everything. */
#pragma once

#include "core/base/text.h"

typedef struct {
    const char *name;
    int64_t value;    /* of a list, the least */
    const char *text; /* as it is shown */
} GivenValue;

/* As it is stored. */
typedef struct {
    char name;
    int64_t rows;
    int64_t columns;
    int64_t leading;
    int64_t type; /* a cudaDataType; -1 if the function's name tells it */
    int64_t batch;
    bool is_transposed;
    bool is_row_major;
} GivenMatrix;

typedef struct {
    LIST_OF(GivenValue) values;
    LIST_OF(GivenMatrix) matrices; /* of cuBLASLt's, in the order A, B, C, D */
    StringList tensors;            /* of cuDNN's: "x: float32 [8, 3, 32, 32]" */
} Given;
