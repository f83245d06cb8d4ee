/* The ways out of a process, and of a notebook's cell. Unless the shim has something to say, none of them makes a
 * system call. */
#pragma once

/* At the start, as on_exit takes a lock that a forked child could inherit. */
void exits_watch(void);

/* A file that came with the program is about to run its constructors. */
void exits_watch_ahead_of_destructors(const void *file);
