/* dlopen, dlsym and dladdr. The assembly asks a route where to jump, so that glibc still sees the program's call. */
#pragma once

void *route_dlopen(const char *name, int flags, const void *caller);
void *route_dlsym(void *handle, const char *name, const void *caller);

void loader_after_fork(void);
