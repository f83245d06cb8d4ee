/* dlopen, dlsym and dladdr. The assembly asks a route where to jump, so that glibc still sees the program's call. */
#pragma once

void *route_dlopen(const char *name, int flags, const void *caller);
void *route_dlsym(void *handle, const char *name, const void *caller);

/* From inside CUDA, for a library that registers itself and is never given to dlsym. It does not use the loader. */
void loader_notice_own_opens(void);

/* This thread's last dlopen failed, or what it loaded has been noticed. */
void loader_nothing_to_notice(void);

void loader_thread_ends(void);
void loader_before_fork(void);
void loader_after_fork(void);
