/* What happened before a late shim was loaded. */
#pragma once

#include "shim/process/diagnosis.h"

/* Learns how the process began. It asks the driver nothing, as the loader is locked. */
void catch_up(Diagnosis *diagnosis);

/* If the driver was loaded before the shim, the program may have started it, or may yet do so by an address that it
 * has kept. These ask the driver, until that is settled, and warn if it has started. Otherwise they cost one load. */
void catch_up_with_cuda(void);
void catch_up_with_cuda_once(void);

/* Just before a call of cuInit, which settles it. */
void catch_up_before_init(void);
