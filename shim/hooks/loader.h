/* dlopen, dlsym and dladdr. The assembly asks a route where to jump, so that glibc still sees the program's call. */
#pragma once

void *route_dlopen(const char *name, int flags, const void *caller);
void *route_dlsym(void *handle, const char *name, const void *caller);

/* From inside CUDA, for a library that registers itself and is never given to dlsym. It does not use the loader. */
void loader_notice_own_opens(void);

void loader_after_fork(void);
