/* Each of these gathers the facts for one kind of failed call, and returns what a rule makes of them. It gives NULL for
 * a failure that is not its kind. dispatch.c lists them in the order that they are asked. */
#pragma once

#include "shim/record/call.h"

typedef const Finding *Diagnoser(Diagnosis *diagnosis, const Call *call);

Diagnoser diagnose_fork, diagnose_no_context, diagnose_ordinal; /* calls.c */
Diagnoser diagnose_crash, diagnose_failed_start, diagnose_memory, diagnose_gpu_code, diagnose_launch, diagnose_library;

Diagnoser diagnose_capture, diagnose_pointer, diagnose_feature, diagnose_nccl, diagnose_nvrtc;

/* For a library's failure that stands for this result of CUDA's. */
const Finding *diagnose_as_cudas(Diagnosis *diagnosis, const Call *call, int result, Diagnoser *diagnose);

/* The last resort for a library's call. Never NULL. */
Diagnoser describe_library_call;

/* For refusal_note. The context is the call. */
Work diagnose_refusal;
