#include "shim/report/handover.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static Handover *shared;

static Handover *map_handover(const char *path) {
    struct stat file;
    bool is_one = stat(path, &file) == 0 && file.st_nlink == 0 && file.st_size == sizeof(Handover);
    int descriptor = is_one ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (descriptor < 0) {
        return NULL;
    }
    void *memory = mmap(NULL, sizeof(Handover), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    close(descriptor);
    return memory == MAP_FAILED ? NULL : memory;
}

void handover_start(void) {
    const char *given = secure_getenv(HANDOVER_VARIABLE);
    char *end = NULL;
    shared = given && strtol(given, &end, 10) == getpid() && *end == ':' ? map_handover(end + 1) : NULL;
    if (!shared) {
        return;
    }
    shared->length = 0;
    if (shared->watcher_has_own_text) {
        handover_take_lifeline();
    }
}

void handover_take_lifeline(void) {
    int outcome = shared ? pthread_mutex_trylock(&shared->lifeline) : EINVAL;
    if (outcome == 0 || (outcome == EOWNERDEAD && pthread_mutex_consistent(&shared->lifeline) == 0)) {
        sem_post(&shared->lifeline_taken);
    }
}

Handover *handover(void) {
    return shared;
}

void handover_forget(void) {
    shared = NULL;
}
