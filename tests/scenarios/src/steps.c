#include "steps.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_STEPS = 64
};

static struct {
    const char *name;
    StepFunction *function;
} steps[MAX_STEPS];
static int step_count;

void step_add(const char *name, StepFunction *function) {
    if (step_count == MAX_STEPS) {
        abort();
    }
    steps[step_count].name = name;
    steps[step_count++].function = function;
}

void step_run(const char *step) {
    size_t length = strcspn(step, "=");
    for (int i = 0; i < step_count; i++) {
        if (strlen(steps[i].name) == length && strncmp(steps[i].name, step, length) == 0) {
            steps[i].function(step[length] ? strtoll(step + length + 1, NULL, 0) : 0);
            fflush(stdout);
            return;
        }
    }
    fprintf(stderr, "no step is called %s\n", step);
    exit(2);
}

void report_failure(const char *call, int result) {
    printf("%.*s returned %d\n", (int)strcspn(call, "("), call, result);
}

void report_checksum(const char *name, long long from_gpu, long long from_host) {
    printf("%s: checksum %lld, %s the host's\n", name, from_gpu, from_gpu == from_host ? "equal to" : "unlike");
}
