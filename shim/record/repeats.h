/* Keeps a failure that comes again and again from being diagnosed each time. It takes no lock and no memory. */
#pragma once

#include "shim/record/call.h"

/* False for a call that has failed in just this way before, or whose call site has used up its diagnoses. */
bool repeats_is_new(const Call *call);

/* The finding about this call, whose diagnosis `began` at that time, will lapse. So its next failure is new too, as far
 * as time allows. */
void repeats_note_lapsing(const Call *call, uint64_t began);

void repeats_forget(void);
