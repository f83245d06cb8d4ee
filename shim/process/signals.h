/* Puts off the program's signal handlers while the shim allocates. A handler that forked or exited in the middle of
 * our malloc would wait for the allocator's lock for ever. */
#pragma once

/* These nest. Only the outermost pair makes system calls. Both keep errno. */
void signals_defer(void);
void signals_resume(void);

/* Gives the program its own mask for the length of a slow call of the driver. The second takes what the first gave. */
unsigned signals_let_through(void);
void signals_defer_again(unsigned depth);
