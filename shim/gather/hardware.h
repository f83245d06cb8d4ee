/* Program or hardware? What the kernel's log and the PCI bus say of a crash. */
#pragma once

#include "core/rules/hardware.h"
#include "shim/process/diagnosis.h"

/* The diagnosis owns both. */
typedef struct {
    const Finding *hardware; /* NULL unless the hardware or the GPU's firmware is at fault */
    const Xid *own;          /* of this process's own mistake, with an address if any has one; NULL if in doubt */
} CrashSigns;

/* `result` is the CUDA error, or 0 when the driver is aborting after a dump; then the driver is asked nothing.
 * `quiet_milliseconds` is how long ago this process last saw the GPU work. */
CrashSigns crash_signs(Diagnosis *diagnosis, int result, uint64_t quiet_milliseconds);

/* On the thread whose cuInit has just succeeded. Only the first call counts. */
void hardware_note_start(void);

/* As in an Xid. NULL if it is unknown. */
const char *gpu_bus(Arena *arena, int ordinal);
