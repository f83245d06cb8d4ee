/* Asking NVML who holds a GPU's memory. Opening that library here would take the loader's lock and start a thread, and
 * it can hang, so the shim runs its own file as a program to ask. The program that is watched gets no signal and sees
 * no child. */
#pragma once

#include "core/facts/gpu_users.h"
#include "shim/process/diagnosis.h"

/* Its total is 0 if there is no answer in time. NULL for a NULL bus. */
const GpuMemory *nvml_memory_of(Diagnosis *diagnosis, const char *bus);
