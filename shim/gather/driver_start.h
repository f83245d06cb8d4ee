/* Watches the driver being loaded and started. A runtime that is linked statically and finds no usable driver makes no
 * wrapped call that fails, so its steps are followed: dlopen, the functions that it asks for, cuDriverGetVersion. */
#pragma once

#include "shim/process/diagnosis.h"

/* Before a dlopen, of libcuda or of another of the driver's libraries. The first is cheap, and true if the second
 * should follow. */
bool start_note_open(const char *name);
void start_check_open(const void *caller);

/* A driver function was asked for, as of this CUDA version or 0. Calls nothing but strcmp. */
void start_note_request(const char *name, int cuda_version);

/* cuDriverGetVersion has returned. The version counts only if the result is 0. */
void start_note_version(int result, int cuda_version, const void *caller, bool outermost);

/* Just before cuInit, and just after. */
void start_init_begins(void);
void start_init_ended(int result, const void *caller);

void start_note_context(void);

/* What a runtime that could not start returns; 0 unless one has failed to. */
int start_failure(void);

/* The cause of that result, or NULL. `caller` is in the runtime, or in whatever else uses the driver. */
const Finding *start_explain(Diagnosis *diagnosis, int result, const void *caller);

/* CUDA started before the shim did, so what the driver read then is unknown. */
void start_note_missed(void);
