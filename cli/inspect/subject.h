/* A process that is being looked at, and what its record says that it is doing. */
#pragma once

#include "cli/inspect/sites.h"
#include "core/facts/record_file.h"
#include "core/rules/job/job.h"

typedef struct {
    const RunningProcess *process;
    RecordFile *file; /* NULL if it has no record */
    SiteReader sites;
    bool was_stopped; /* at the last look */
} Subject;

/* The arena owns it. It takes a first look at the record. */
Subject *subject_new(Arena *arena, const RunningProcess *process);

/* NULL, or the rest of a sentence that starts with "its record". */
const char *subject_trouble(const Subject *subject);

typedef struct {
    Activity activity;
    bool has_started_cuda;
    uint64_t allocated; /* on GPUs, as far as the record has it */
    StringList held;    /* the text of each finding */
} Sighting;

/* As of the last look at its record. The arena owns the result, and may be released before the subject's. */
Sighting subject_sighting(Arena *arena, Subject *subject, Patience patience);
