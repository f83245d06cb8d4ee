/* The simulated runtime's insides. It reaches the driver by the same routes as the release that it stands for. */
#ifndef SIM_RUNTIME_H
#define SIM_RUNTIME_H

#include "driver_calls.h"

#include <cuda_runtime_api.h>
#include <stdbool.h>

#pragma GCC visibility push(hidden)

/* In the form of cudaRuntimeGetVersion, such as 11080. */
extern const int runtime_release;

enum {
    FIRST_RELEASE_WITH_VISIBLE_LOADS = 12000
};

#define DRIVER_FIELD(name, since) __typeof__(name) *(name);
typedef struct {
    DRIVER_CALLS(DRIVER_FIELD)
    const InvisibleLoader *invisible;
} Driver;

/* Filled by open_driver(). */
extern Driver driver;

/* Loads and initialises the driver, once. The runtime's error codes equal the driver's, so one type serves. */
int open_driver(void);

/* Makes the thread's device current, with its context and whatever must be loaded into that. */
int enter_context(void);

/* The ordinal that the thread chose with cudaSetDevice. */
int current_device(void);

/* Loads what this release loads before its kernels are wanted: everything, unless it is lazy. */
int load_ahead_of_use(void);

/* The driver's handle for the kernel or variable that the program knows by `host_address`. */
int find_function(const void *host_address, CUfunction *function);
int find_variable(const void *host_address, CUdeviceptr *address);

/* Keeps a failure as the thread's last error, and returns it. */
cudaError_t remember(int result);

#pragma GCC visibility pop

/* The body of most runtime functions: `call` is made only if `preparation` succeeded. */
#define AFTER(preparation, call)                                                                                       \
    ({                                                                                                                 \
        int outcome = (preparation);                                                                                   \
        remember(outcome ? outcome : (int)(call));                                                                     \
    })

#endif
