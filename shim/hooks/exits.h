/* The ways out of a process. Unless the shim has something to say, none of them makes a system call. */
#pragma once

#include <stdbool.h>

/* Looks into what only an end can show, such as a load whose error was never read. */
void exits_explain_outcome(bool in_failure);

/* At the start, as on_exit takes a lock that a forked child could inherit. */
void exits_watch(void);

/* A file that came with the program is about to run its constructors. */
void exits_watch_ahead_of_destructors(const void *file);
