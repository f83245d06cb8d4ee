#include "shim/report/handover.h"

#include "core/base/text.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char path[64];
static pid_t runner;

void handover_start(void) {
    const char *given = secure_getenv(HANDOVER_VARIABLE);
    if (given) {
        runner = getppid();
        snprintf(path, sizeof path, HANDOVER_FOLDER, runner);
        bool is_for_us = text_starts_with(given, path);
        snprintf(path, sizeof path, "%s", is_for_us ? given : "");
    }
}

int handover_open(void) {
    return *path && getppid() == runner ? open(path, O_WRONLY | O_TRUNC | O_CLOEXEC) : -1;
}
