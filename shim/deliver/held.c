#include "shim/deliver/held.h"

#include "core/report/log.h"
#include "core/report/settings.h"
#include "shim/deliver/handing_over.h"
#include "shim/process/pins.h"
#include "shim/record/held_texts.h"

#include <stdlib.h>

/* A finding is turned into text when it is held, because a signal handler, which cannot allocate, may release it. For
 * the same reason the text is freed only when the slot is next claimed. */
typedef struct {
    Pins pins;
    Identity identity;
    Fate hold;
    Ticket ticket;
    bool is_offered; /* to the watcher of `cudawhy run` */
    bool lapses;
    uint64_t progress; /* when it was held */
    const ThreadSlot *thread;
    uint64_t thread_progress;
    _Atomic uint64_t size;
    _Atomic uint64_t due;
    Said *record; /* until it is published */
    char *text;
} Held;

atomic_uint held_pending;

_Static_assert(MOST_HELD - RECORD_HELD == 0, "the record has a slot for each");

static Held slots[MOST_HELD];
static _Atomic Ticket last_ticket;

/* A thread that reads the text of its own failure has not recovered, whatever the others have done. Without a
 * record, that is the only sign. */
static bool has_lapsed(const Held *held, bool text_is_read) {
    if (record_is_forgone()) {
        return held->lapses && !text_is_read;
    }
    if (held->lapses && text_is_read && held->thread && held->thread == this_thread.slot) {
        return held->thread_progress != thread_progress(held->thread);
    }
    return held->lapses && held->progress != record_progress();
}

static uint64_t status_of(const Held *held) {
    return status_key(held->identity.api, held->identity.result);
}

static bool is_chosen(const Held *held, HeldBy by, uint64_t value) {
    bool is_pending = held->hold == FATE_PENDING;
    switch (by) {
    case BY_TICKET:
        return held->ticket == value;
    case BY_SIZE:
        return is_pending && value && held->size == value;
    case BY_DUE_TIME:
        return is_pending && held->due <= value;
    case BY_STATUS:
        return (held->hold == FATE_SUSPECT || held->hold == FATE_UNTIL_READ) && held->identity.result &&
               status_of(held) == value;
    case BY_CODE:
        return !is_pending && held->hold != FATE_UNTIL_READ && held->identity.code == value;
    case ANY_LAPSED:
        return has_lapsed(held, false);
    case ANY_TRY:
        return held->lapses && held->hold == FATE_UNTIL_FAILURE;
    default:
        return !is_pending && (by == ANY_SUSPECT || held->identity.key == value);
    }
}

/* NULL is allowed. */
static void unpin(Held *held) {
    if (held && pins_drop(&held->pins)) {
        pins_vacate(&held->pins);
    }
}

/* Unpins `previous`, which starts as NULL, and pins the next that is chosen. NULL at the end. */
static Held *pin_next(Held *previous, HeldBy by, uint64_t value) {
    unpin(previous);
    for (Held *held = previous ? previous + 1 : slots; last_ticket && held < slots + MOST_HELD; held++) {
        if (pins_take(&held->pins)) {
            if (is_chosen(held, by, value)) {
                return held;
            }
            unpin(held);
        }
    }
    return NULL;
}

#define FOR_EACH_HELD(held, by, value) for (Held * (held) = NULL; ((held) = pin_next(held, by, value));)

/* Unexplained probes are many, and must leave room for real causes. */
static size_t room_for(Code code) {
    return code == CODE_UNEXPLAINED ? MOST_HELD / 2 : MOST_HELD;
}

bool held_has_room(Code code) {
    return FIND_AMONG(held, slots, room_for(code), !held->pins);
}

Ticket held_add(Identity identity, Fate hold, bool lapses, const char *text, const char *readable, Said *record) {
    char *copy = strdup(text);
    for (Held *held = slots; copy && held < slots + room_for(identity.code); held++) {
        if (pins_claim(&held->pins)) {
            Ticket ticket = ++last_ticket;
            free(held->text);
            free(held->record);
            held->identity = identity;
            held->hold = hold;
            held->lapses = lapses;
            held->progress = lapses ? record_progress() : 0;
            held->thread = this_thread.slot;
            held->thread_progress = held->thread ? thread_progress(held->thread) : 0;
            held->ticket = ticket;
            held->due = UINT64_MAX;
            held->record = record;
            held->text = copy;
            held_pending += hold == FATE_PENDING;
            held->size = 0;
            /* The watcher could not tell that it had lapsed. */
            held->is_offered = !lapses && identity.code != CODE_UNEXPLAINED &&
                               settings_want(identity.code, identity.severity) && !identity_was_said(identity) &&
                               handover_offer((size_t)(held - slots), ticket, hold == FATE_PENDING, text);
            if (readable) {
                held_texts_put((size_t)(held - slots), readable, lapses ? held->progress : UINT64_MAX);
            }
            pins_open(&held->pins);
            return ticket;
        }
    }
    free(copy);
    free(record);
    return 0;
}

/* True if any was said. */
static bool let_go(HeldBy by, uint64_t value, bool say_it) {
    bool any_was_said = false;
    FOR_EACH_HELD (held, by, value) {
        if (!pins_close(&held->pins)) {
            continue;
        }
        held_pending -= held->hold == FATE_PENDING;
        held_texts_clear((size_t)(held - slots));
        bool watcher_said_it = held->is_offered && !handover_withdraw((size_t)(held - slots));
        if (((say_it && !has_lapsed(held, by == BY_STATUS)) || watcher_said_it) && claim_to_say(held->identity)) {
            any_was_said = true;
            said_publish(__atomic_exchange_n(&held->record, NULL, __ATOMIC_ACQ_REL));
            if (!watcher_said_it && settings_want(held->identity.code, held->identity.severity)) {
                log_write(held->text);
            }
        }
    }
    return any_was_said;
}

void held_drop(HeldBy by, uint64_t value) {
    let_go(by, value, false);
}

void held_release(HeldBy by, uint64_t value) {
    /* Memory that the program never got explains its failure, so the earlier suspects would only be noise. */
    if (let_go(by, value, true) && (by == BY_TICKET || by == BY_DUE_TIME)) {
        held_drop(ANY_SUSPECT, 0);
    }
}

void held_set_wait(Ticket ticket, uint64_t size, uint64_t due) {
    FOR_EACH_HELD (held, BY_TICKET, ticket) {
        if (held->hold == FATE_PENDING) {
            held->size = size;
            held->due = due;
            handover_set_due((size_t)(held - slots), due);
        }
    }
}

const char *held_annotate(Ticket ticket, uint64_t status, const char *text) {
    const char *plain = text;
    FOR_EACH_HELD (held, ticket ? BY_TICKET : ANY_SUSPECT, ticket) {
        if (text == plain && status_of(held) == status && !has_lapsed(held, true)) {
            text = annotated(text, said_headline_in(__atomic_load_n(&held->record, __ATOMIC_ACQUIRE)));
        }
    }
    return text;
}

/* A signal handler may have forked in the middle of any of this, so the slots are emptied by their own rules. */
void held_forget(void) {
    held_drop(BY_DUE_TIME, UINT64_MAX);
    held_drop(ANY_SUSPECT, 0);
}
