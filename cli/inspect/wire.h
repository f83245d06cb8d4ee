/* The words that stand for an activity's enumerations in JSON. `inspect` writes them, and `summarize` reads them. */
#pragma once

#include "core/facts/activity.h"

static const char *const wait_kind_words[WAIT_KIND_COUNT] = {"none",    "gpu",       "launch", "polling",
                                                             "loading", "compiling", "ranks"};
static const char *const lateness_words[LATENESS_COUNT] = {"usual", "long", "overdue"};
static const char *const communicator_state_words[] = {"open", "closing", "closed"};
