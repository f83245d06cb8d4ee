/* A process's place in a job, from what its launcher left in its variables or on its command line. */
#pragma once

#include "core/facts/host.h"

/* "MPI rank 3", "Spark executor 7", "pod train-0"; NULL outside a job. It belongs to the host's arena. */
const char *process_rank(const Host *host);

/* What is unknown is 0. */
typedef struct {
    uint64_t job; /* the same in all of its processes */
    int number;   /* known only with the size */
    int size;
    int hosts;
} JobPlace;

JobPlace process_job_place(const Host *host);
