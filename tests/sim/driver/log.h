/* The driver's error log. */
#ifndef SIM_LOG_H
#define SIM_LOG_H

#include "machine.h"

/* Logs the reason, if it is not NULL, and then that the function returns `error`. Returns `error`. */
CUresult logged_failure(CUresult error, const char *function, const char *reason);

#define REFUSE(error, reason) logged_failure(error, __func__, reason)

#endif
