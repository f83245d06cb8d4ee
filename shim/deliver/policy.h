/* Whether a new finding is said, held or dropped, as docs/shim.md explains. Nothing here has state or does I/O. */
#pragma once

#include "core/facts/gpu_sign.h"
#include "shim/record/call.h"

/* What the program was doing. Zeroed for a finding that no failed call has prompted. */
typedef struct {
    FailedCall call;
    const void *caller;
    const void *kernel;      /* that the call is about, or NULL */
    bool has_no_stack;       /* the finding is not about what this thread is doing */
    bool work_failed;        /* and the failure reaches the program */
    bool launch_failed;      /* and that work was a kernel launch */
    bool is_incidental;      /* nothing shows that the program needs this call to work */
    bool is_one_of_several;  /* algorithms that it tries; it may log each one's error */
    bool is_a_question;      /* whose failure may be its answer */
    bool is_a_librarys;      /* one of NVIDIA's libraries made the call for itself */
    bool only_looking;       /* for a GPU, which it may do without */
    bool cuda_has_started;   /* for some other user of the driver in this process */
    bool may_look_elsewhere; /* for the driver, as a caller that is no CUDA runtime does */
    GpuIntent gpu;           /* needed only with WHEN_GPU_IS_WANTED */
} Occasion;

typedef enum {
    FATE_SAY,
    FATE_SUSPECT,       /* held; said if the program fails, or reads the error's text */
    FATE_UNTIL_FAILURE, /* a suspect whose text a healthy program may log */
    FATE_UNTIL_READ,    /* a suspect that is said only if the program reads its text */
    FATE_PROBE,         /* a suspect that is dropped if some release of its library loads */
    FATE_PENDING,       /* held; said when it is due or at any end, unless the memory is had after all */
    FATE_DROP
} Fate;

Fate policy_fate(const Finding *finding, const Occasion *occasion);

/* Whether the finding, if it is held, is forgotten once the program has launched or allocated again. */
bool policy_lapses(const Finding *finding, const Occasion *occasion);

/* Of the program's own call. `caller_file` may be NULL. */
Occasion policy_occasion(const Call *call, const char *caller_file);

/* A failure inside another wrapped call is diagnosed there, where most is known, and waits for the outer call's end. */
void policy_park(Parked *parked, const Finding *finding, int result);

/* Whether what is parked is more than one of a library's routine tries. */
bool policy_parked_is_a_cause(Parked parked);

/* The parked finding if the outer call has only passed that failure on; else NULL. */
const Finding *policy_passed_on(Parked parked, const Call *outer);

/* The parked finding if it may stand for an outer failure that has no cause of its own; else NULL. */
const Finding *policy_last_resort(Parked parked, const Call *outer);
