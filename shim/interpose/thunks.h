/* Thunks: one entry point for each pair of wrapped function and real address. They last for the whole process.
 * A thunk puts its binding in this_thread.entered and jumps to the hook, so the hook sees the program as its caller. */
#pragma once

#define THUNK_COUNT 6144
#ifdef __aarch64__
#define THUNK_SIZE 12
#else
#define THUNK_SIZE 10
#endif
#define BINDING_SIZE 40

#ifndef __ASSEMBLER__

#include "shim/interpose/functions.h"

/* What the general hook has found out about a binding, at its first call. */
typedef enum __attribute__((packed)) {
    STANDING_UNKNOWN,
    STANDING_WATCHED,
    STANDING_PASSED_BY /* it is no function of NVIDIA's that returns a status */
} Standing;

/* The assembly relies on the order of the first three fields. */
typedef struct Binding {
    void *hook;
    void *real;
    void **lazy_slot; /* set if `real` is only the loader's stub, whose first call fills this import slot */
    const Function *function;
    bool imported;      /* handed out through an import slot, which no CUDA runtime uses to reach the driver */
    bool is_per_thread; /* the form in which the NULL stream is the thread's own */
    Standing standing;
} Binding;

/* A copy of a hook that has one binding built in, and so needs no thunk. It serves whoever asks first. After a real
 * launch the processor's caches are cold, and the thunk's jump is a good part of the cost. */
typedef struct {
    void *copy_of;
    void *code;
    Binding *binding;
} DirectHook;

/* Up to a zeroed one. */
extern const DirectHook direct_hooks[];

/* `wanted.real` itself if the thunks have run out, or if it is a thunk already. */
void *thunk_for(Binding wanted);

/* Whether the process has shown any sign of CUDA. */
bool thunks_are_in_use(void);

/* NULL if the address is no thunk. */
const Binding *thunk_binding(const void *address);

#endif
