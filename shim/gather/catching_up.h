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

/* The parent, if this process is a fork of it that had the driver before it had the shim; otherwise 0. */
int catch_up_forked_from(Arena *arena);

/* Whether an unseen cuInit may have read another value of CUDA_VISIBLE_DEVICES than this one, which may be NULL. */
bool catch_up_may_have_missed_visible(Arena *arena, const char *visible);

/* A late shim's thread variables may have left no room for those of this file. */
void catch_up_note_failed_open(const char *name, const char *error);
