/* Reading what a library's call was given, and what the library says of its failure. */
#pragma once

#include "core/facts/given.h"
#include "shim/record/call.h"

/* NULL if it gives no reason. Ask this first, as the questions of call_given can fail too. */
const char *library_words(Diagnosis *diagnosis, const Call *call);

Given call_given(Diagnosis *diagnosis, const Call *call);
