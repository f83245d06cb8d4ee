/* A signal that kills a process takes its held findings with it. So the program that `cudawhy run` starts keeps a copy
 * of them in one of that command's open files, which the variable names. */
#pragma once

#define HANDOVER_VARIABLE "CUDAWHY_HANDOVER"
#define HANDOVER_FOLDER "/proc/%d/fd/"

void handover_start(void);

/* The emptied file; -1 unless this process was started by `cudawhy run` itself. Safe in a signal handler. */
int handover_open(void);
