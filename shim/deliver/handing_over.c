#include "shim/deliver/handing_over.h"

#include "core/facts/visible_devices.h"
#include "shim/record/launches.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static Handover *shared;
static pid_t owner;

static Handover *map_handover(const char *path) {
    struct stat file;
    bool is_one = stat(path, &file) == 0 && handover_is_file(&file);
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

/* At the start, as the program may go on to clear its variables or to become another user. */
static void find_gpu_use(void) {
    const char *path = secure_getenv(GPU_USE_VARIABLE);
    Handover *handover = path ? map_handover(path) : NULL;
    required_gpu_use = handover ? &handover->gpu_use : NULL;
    gpu_use_note(required_gpu_use, REACHED_SHIM);
    const char *visible = handover ? getenv(VISIBLE_DEVICES) : NULL;
    if (visible && (!*visible || *visible == '-')) {
        required_gpu_use->gpus_were_hidden = true;
    }
}

/* For a descendant too. NULL if there is none. */
static const char *handover_path(void) {
    const char *given = secure_getenv(HANDOVER_VARIABLE);
    const char *colon = given ? strchr(given, ':') : NULL;
    return colon ? colon + 1 : NULL;
}

void handover_start(void) {
    find_gpu_use();
    const char *given = secure_getenv(HANDOVER_VARIABLE);
    char *end = NULL;
    shared = given && strtol(given, &end, 10) == getpid() && *end == ':' ? map_handover(end + 1) : NULL;
    if (!shared) {
        return;
    }
    owner = getpid();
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
    const char *path = atomic_flag_test_and_set(&is_done) ? NULL : handover_path();
    if (!path) {
        return;
    }
    int saved_errno = errno;
    Handover *handover = shared ? shared : map_handover(path);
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

bool handover_offer_as_descendant(const char *text) {
    bool fits = strlen(text) < sizeof shared->of_descendant.text;
    Handover *handover = !shared && fits && handover_path() ? map_handover(handover_path()) : NULL;
    if (!handover) {
        return false;
    }
    if (!atomic_exchange(&handover->descendant_has_offered, true)) {
        memcpy(handover->of_descendant.text, text, strlen(text) + 1);
        handover->of_descendant.ticket = 1;
    }
    munmap(handover, sizeof *handover);
    return true;
}

/* A child of vfork shares this memory, and its failure is not the program's. */
const char *handover_take_descendants(void) {
    bool is_ours = shared && shared->descendant_has_offered && owner == getpid() &&
                   atomic_exchange(&shared->of_descendant.ticket, 0);
    return is_ours ? shared->of_descendant.text : NULL;
}

void handover_note_reason(const Finding *finding) {
    GpuUse *use = required_gpu_use;
    bool is_a_reason = finding->severity != SEVERITY_NOTE && finding->code != CODE_BAD_SETTING &&
                       finding->code != CODE_LATE_START && finding->code != CODE_PTX_JIT &&
                       finding->code != CODE_PTX_FALLBACK;
    if (use && is_a_reason && !atomic_exchange(&use->reason_is_claimed, true)) {
        snprintf(use->reason, sizeof use->reason, "%s", finding->summary);
        if (finding->fixes.count && strlen(finding->fixes.items[0]) < sizeof use->fix) {
            snprintf(use->fix, sizeof use->fix, "%s", finding->fixes.items[0]);
        }
        use->has_reason = true;
    }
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
