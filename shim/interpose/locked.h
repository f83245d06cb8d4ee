/* Runs code while no other thread can load or unload a file. */
#pragma once

/* It takes the lock of dlopen and dlsym, and ends a pending dlerror as they do. So only their hooks and the
 * shim's start may call it. `work` must not wait. */
void with_loader_locked(void (*work)(void));
