/* Runs each argument as a step. A path opens that library, whose steps follow; "close" closes it again. */
#include "steps.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
    void *library = NULL;
    for (int i = 1; i < argc; i++) {
        if (strchr(argv[i], '/')) {
            library = dlopen(argv[i], RTLD_NOW);
            if (!library) {
                fprintf(stderr, "%s\n", dlerror());
                return 2;
            }
        } else if (!library) {
            step_run(argv[i]);
        } else if (strcmp(argv[i], "close") == 0) {
            dlclose(library);
            library = NULL;
        } else {
            ((__typeof__(step_run) *)dlsym(library, "step_run"))(argv[i]);
        }
    }
    return 0;
}
