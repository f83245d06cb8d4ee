/* From a logged JSON object back to a finding. Any part of it may be missing or of the wrong type. */
#pragma once

#include "core/report/finding.h"

#include <jansson.h>

typedef struct {
    Code code; /* CODE_COUNT if this release does not know it */
    Severity severity;
    const char *summary; /* the record's own string */
    const char *kernel;  /* likewise; NULL unless the record names one that is itself at fault */
} Heading;

/* The record's own string, or NULL. `object` may be NULL. */
const char *record_string(const json_t *object, const char *key);

/* False if the record is not a finding. */
bool record_heading(const json_t *record, Heading *heading);

/* Equal for findings with one cause: it leaves out what differs from rank to rank, such as sizes and folders. */
const char *heading_key(Arena *arena, Heading heading);

/* A copy that the arena owns. */
Finding *record_finding(Arena *arena, const json_t *record, Heading heading);
