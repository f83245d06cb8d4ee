/* The shim's state for each thread. */
#pragma once

#include "core/facts/record_layout.h"

#define EXPORTED __attribute__((visibility("default")))

/* dlopen refuses a file whose thread variables need more alignment than glibc's own. */
#ifdef __aarch64__
#define THREAD_STATE_ALIGNMENT 16
#else
#define THREAD_STATE_ALIGNMENT 64
#endif

/* It fits in one cache line: a real launch empties the nearest caches, so each line that a hook touches is a miss. */
typedef struct {
    const struct Binding *entered;   /* written by the thunk, which relies on it coming first */
    const struct Binding *outermost; /* the wrapped call that the program itself made, while it runs */
    struct Diagnosis *parked;        /* of a call that failed inside the outermost one */
    ThreadSlot *slot;                /* in the record; NULL until the thread first writes there */
    uint64_t context;                /* the driver's handle; 0 if it is to be asked for */
    uint64_t python_key;             /* of the launch that is being made */
    union {
        struct {
            bool opened_library;  /* which an old runtime has yet to be prepared for */
            bool follows_refusal; /* some thread was refused memory, and this call may show whether it recovers */
            bool inner_failed;    /* some call inside the outermost one failed */
            bool follows_failure; /* the runtime's last error is set, and no call has succeeded since */
        };
        unsigned needs_slow_path; /* any of these, in one load */
    };
    bool inner_failure_is_old; /* and that failure was diagnosed before */
    bool diagnosing;           /* hooks only forward */
    bool is_exiting;           /* in the shim's exit handler */
    int last_failure;          /* the result that the program last got from a wrapped call that failed */
    uint32_t serial;           /* given with the slot, and never 0 then */
} __attribute__((aligned(THREAD_STATE_ALIGNMENT))) ThreadState;

extern __thread ThreadState this_thread;
