/* The records of `cudawhy inspect --json` from many hosts, joined into one job. The census's arena owns everything. */
#pragma once

#include "cli/summarize/census.h"
#include "core/facts/activity.h"

/* For any record that names an inspection. */
void inspections_add(Census *census, const char *kind, const json_t *record);

/* Each process once, from the newest inspection of its host. Adds a complaint if records were lost on the way. */
Job inspections_join(Census *census, StringList *complaints);
