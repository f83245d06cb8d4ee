#include "shim/report/held.h"

#include "shim/report/handover.h"
#include "shim/report/log.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_HELD = 32
};

/* Written out when it is held, because it may be released where nothing can be allocated. Never freed. */
typedef struct {
    Identity identity;
    atomic_bool gone;
    Said *record;
    char text[];
} Held;

static Held *_Atomic slots[MOST_HELD];
static atomic_bool ever_held;

void held_hand_over(void) {
    int saved_errno = errno;
    int file = ever_held ? handover_open() : -1;
    for (size_t slot = 0; file >= 0 && !claims_explain_failure() && slot < MOST_HELD; slot++) {
        const Held *held = slots[slot];
        if (held && !held->gone && held->identity.code != CODE_UNEXPLAINED && identity_is_wanted(held->identity) &&
            write(file, held->text, strlen(held->text)) < 0) {
            break;
        }
    }
    if (file >= 0) {
        close(file);
    }
    errno = saved_errno;
}

/* NULL if all of the first `room` are taken. */
static Held *_Atomic *free_slot(size_t room) {
    for (size_t slot = 0; slot < room; slot++) {
        const Held *held = slots[slot];
        if (!held || held->gone) {
            return &slots[slot];
        }
    }
    return NULL;
}

/* Unexplained probes are many, and must leave room for real causes. */
static size_t room_for(Code code) {
    return code == CODE_UNEXPLAINED ? MOST_HELD / 2 : MOST_HELD;
}

bool held_has_room(Code code) {
    return free_slot(room_for(code));
}

void held_add(Identity identity, const char *text, Said *record) {
    Held *_Atomic *slot = free_slot(room_for(identity.code));
    Held *held = slot ? calloc(1, sizeof *held + strlen(text) + 1) : NULL;
    if (held) {
        held->identity = identity;
        held->record = record;
        memcpy(held->text, text, strlen(text) + 1);
        *slot = held;
        ever_held = true;
        held_hand_over();
    }
}

static void let_go(Held *held, bool say_it) {
    if (atomic_exchange(&held->gone, true)) {
        return;
    }
    if (say_it && claim_to_say(held->identity)) {
        said_publish(held->record);
        if (identity_is_wanted(held->identity)) {
            log_write(held->text);
        }
    }
    held_hand_over();
}

/* A negative `code` or a zero `result` matches any. */
static void release(int code, int result, bool say_it) {
    for (size_t slot = 0; slot < MOST_HELD; slot++) {
        Held *held = slots[slot];
        if (held && (code < 0 || (int)held->identity.code == code) && (!result || held->identity.result == result)) {
            let_go(held, say_it);
        }
    }
}

void held_release_result(int result) {
    if (result && ever_held) {
        release(-1, result, true);
    }
}

void held_release_code(Code code) {
    release((int)code, 0, true);
}

void held_drop_code(Code code) {
    release((int)code, 0, false);
}

void held_drop(const Finding *finding) {
    uint64_t cause = identity_of(finding).cause;
    for (size_t slot = 0; slot < MOST_HELD; slot++) {
        Held *held = slots[slot];
        if (held && held->identity.cause == cause) {
            let_go(held, false);
        }
    }
}

void held_drop_all(void) {
    release(-1, 0, false);
}

void held_release_at_failure(void) {
    for (int code = 0; code < CODE_COUNT && ever_held; code++) {
        release(code, 0, code != CODE_UNEXPLAINED);
    }
}

void held_forget(void) {
    memset((void *)slots, 0, sizeof slots);
    ever_held = false;
}
