#include "shim/deliver/handing_over.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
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

static void take_lifeline(void) {
    int outcome = pthread_mutex_trylock(&shared->lifeline);
    if (outcome == 0 || (outcome == EOWNERDEAD && pthread_mutex_consistent(&shared->lifeline) == 0)) {
        sem_post(&shared->lifeline_taken);
    }
}

void handover_start(void) {
    const char *given = secure_getenv(HANDOVER_VARIABLE);
    char *end = NULL;
    shared = given && strtol(given, &end, 10) == getpid() && *end == ':' ? map_handover(end + 1) : NULL;
    if (!shared) {
        return;
    }
    /* What is there was held by the program that this one has replaced. */
    for (size_t slot = 0; shared->has_offered && slot < MOST_HELD; slot++) {
        handover_withdraw(slot);
    }
    shared->failure_is_explained = false;
    shared->has_ended_well = false;
    if (shared->watcher_has_own_text) {
        take_lifeline();
    }
}

bool handover_offer(size_t slot, uint64_t ticket, bool is_pending, const char *text) {
    if (!shared || strlen(text) >= sizeof shared->offers[slot].text) {
        return false;
    }
    Offer *offer = &shared->offers[slot];
    memcpy(offer->text, text, strlen(text) + 1);
    offer->is_pending = is_pending;
    offer->due = UINT64_MAX;
    offer->ticket = ticket;
    shared->has_offered = true;
    take_lifeline();
    return true;
}

void handover_offer_record(void) {
    static atomic_flag is_done = ATOMIC_FLAG_INIT;
    const char *given = atomic_flag_test_and_set(&is_done) ? NULL : secure_getenv(HANDOVER_VARIABLE);
    const char *colon = given ? strchr(given, ':') : NULL;
    if (!colon) {
        return;
    }
    int saved_errno = errno;
    Handover *handover = shared ? shared : map_handover(colon + 1);
    for (size_t i = 0; handover && i < MOST_RECORDS_OFFERED; i++) {
        if (atomic_compare_exchange_strong(&handover->records[i], &(int){0}, getpid())) {
            break;
        }
    }
    if (shared) {
        take_lifeline();
    } else if (handover) {
        munmap(handover, sizeof *handover);
    }
    errno = saved_errno;
}

void handover_set_due(size_t slot, uint64_t due) {
    if (shared) {
        shared->offers[slot].due = due;
    }
}

void handover_note_explained(void) {
    if (shared) {
        shared->failure_is_explained = true;
    }
}

void handover_note_good_end(void) {
    if (shared) {
        shared->has_ended_well = true;
    }
}

bool handover_withdraw(size_t slot) {
    return !shared || atomic_exchange(&shared->offers[slot].ticket, 0);
}

void handover_forget(void) {
    shared = NULL;
}
