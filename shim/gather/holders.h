/* Who holds the memory of the thread's GPU. */
#pragma once

#include "core/rules/memory.h"
#include "shim/process/diagnosis.h"

/* The libraries of this process, from the record. */
void add_own_holders(Diagnosis *diagnosis, MemoryFacts *facts);

/* Other processes. It takes tens of milliseconds if there is a sign of any. Call it after add_own_holders. */
void add_other_holders(Diagnosis *diagnosis, MemoryFacts *facts);
