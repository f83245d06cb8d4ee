/* Findings as text for people and as JSON for programs. Results belong to the finding's arena and end in a newline. */
#pragma once

#include "core/report/finding.h"
#include "core/report/json.h"

/* One fact about a machine, such as its driver's version. */
typedef struct {
    const char *name;
    const char *value;
} Trait;

typedef LIST_OF(Trait) TraitList;

/* The process that a finding of the shim comes from. */
typedef struct {
    int pid;
    const char *host;
    const char *time;  /* RFC 3339, in UTC */
    const char *rank;  /* its place in a job, such as "torchrun rank 3"; may be NULL */
    TraitList machine; /* only in JSON; may be empty */
} Origin;

/* `origin` is NULL for the command line's findings. */
const char *finding_as_text(const Finding *finding, const Origin *origin, bool colour);
const char *finding_as_json(const Finding *finding, const Origin *origin);

/* "cudawhy: error[code]: summary", safe to print, without a newline. */
const char *finding_headline(const Finding *finding);

void json_put_origin(Json *json, const Origin *origin);
