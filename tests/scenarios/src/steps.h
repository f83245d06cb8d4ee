/* A scenario program is a set of named steps, which its arguments choose: `program saxpy launch=2048`. */
#ifndef SCENARIO_STEPS_H
#define SCENARIO_STEPS_H

#ifdef __cplusplus
extern "C" {
#endif

/* Receives the number after the step's "=", or 0. */
typedef void StepFunction(long long argument);

/* Keeps `name`, which must outlive the program. */
void step_add(const char *name, StepFunction *function);

/* Runs one step, given as NAME or NAME=NUMBER. The only name that a scenario library exports. */
__attribute__((visibility("default"))) void step_run(const char *step);

/* Prints "FUNCTION returned RESULT", which the tests read. `call` is the call's source text. */
void report_failure(const char *call, int result);

/* Prints a checksum of what the GPU computed, and whether the host computed the same. */
void report_checksum(const char *name, long long from_gpu, long long from_host);

#ifdef __cplusplus
}
#endif

#define STEP(name)                                                                                                     \
    static void step_##name(long long argument);                                                                       \
    __attribute__((constructor)) static void add_##name(void) {                                                        \
        step_add(#name, step_##name);                                                                                  \
    }                                                                                                                  \
    static void step_##name(long long argument __attribute__((unused)))

#endif
