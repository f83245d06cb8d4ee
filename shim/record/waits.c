#include "shim/record/waits.h"

#include "core/base/clock.h"
#include "shim/interpose/thunks.h"
#include "shim/process/memo.h"
#include "shim/record/sites.h"

#include <sys/param.h>

enum {
    WORTH_REMEMBERING = 1000, /* milliseconds */
    LOOK_AT_OTHER_THREADS_EVERY = 100
};

/* A reader tells a slow job from a stuck one by how long its earlier waits at the same site took. */
static Memo longest_by_site;
static bool some_wait_was_long;

/* A process that has not started CUDA is not given a record for this. */
static ThreadSlot *own_slot(void) {
    return this_thread.slot || (RELAXED_LOAD(the_record) && record_is_ready()) ? this_thread.slot : NULL;
}

static bool is_in_a_call(const ThreadSlot *slot) {
    return RELAXED_LOAD(slot->wait) && !RELAXED_LOAD(slot->polled_at);
}

static EntryId name_of_programs_call(void) {
    static Memo names;
    const Function *function = this_thread.outermost ? this_thread.outermost->function : NULL;
    Remembered name = {0};
    if (function && !memo_get(&names, (uintptr_t)function, &name)) {
        name.first = record_intern_text(function->name);
        memo_put(&names, (uintptr_t)function, name);
    }
    return (EntryId)name.first;
}

static void open_wait(ThreadSlot *slot, WaitKind kind, bool is_polled) {
    EntryId site = site_of_call(this_thread.outermost);
    Remembered longest = {0};
    if (RELAXED_LOAD(some_wait_was_long)) {
        memo_get(&longest_by_site, (uint64_t)site + 1, &longest);
    }
    uint64_t now = clock_roughly();
    RELAXED_STORE(slot->since, now);
    RELAXED_STORE(slot->polled_at, is_polled ? now : 0);
    RELAXED_STORE(slot->site, site);
    RELAXED_STORE(slot->last_site, site);
    RELAXED_STORE(slot->call, name_of_programs_call());
    RELAXED_STORE(slot->longest, (uint32_t)MIN(longest.first, UINT32_MAX));
    __atomic_store_n(&slot->wait, kind, __ATOMIC_RELEASE);
}

static void close_wait(ThreadSlot *slot, uint64_t now) {
    uint64_t length = now - RELAXED_LOAD(slot->since);
    RELAXED_STORE(slot->wait, WAIT_NONE);
    if (length >= WORTH_REMEMBERING && length > RELAXED_LOAD(slot->longest)) {
        memo_put(&longest_by_site, (uint64_t)RELAXED_LOAD(slot->site) + 1, (Remembered){length, 0});
        RELAXED_STORE(some_wait_was_long, true);
    }
}

bool waits_begin(WaitKind kind) {
    ThreadSlot *slot = own_slot();
    if (!slot || is_in_a_call(slot)) {
        return false;
    }
    open_wait(slot, kind, false);
    return true;
}

void waits_end(void) {
    close_wait(this_thread.slot, clock_roughly());
}

void waits_note_compiling(void) {
    if (this_thread.slot && RELAXED_LOAD(this_thread.slot->wait) == WAIT_LOADING) {
        RELAXED_STORE(this_thread.slot->wait, WAIT_COMPILING);
    }
}

/* A stream that other threads keep busy is never done either. Their counters are read seldom, as that slows them. */
static bool work_was_added(uint64_t asked_before, uint64_t now) {
    static __thread uint64_t seen;
    uint64_t before = seen;
    if (asked_before / LOOK_AT_OTHER_THREADS_EVERY != now / LOOK_AT_OTHER_THREADS_EVERY) {
        seen = record_progress();
    }
    return seen != before;
}

void waits_note_answer(WaitKind kind, bool is_done) {
    ThreadSlot *slot = own_slot();
    if (!slot || is_in_a_call(slot)) {
        return;
    }
    uint64_t asked_before = RELAXED_LOAD(slot->wait) ? RELAXED_LOAD(slot->polled_at) : 0;
    if (is_done) {
        if (asked_before && RELAXED_LOAD(slot->wait) == kind) {
            close_wait(slot, asked_before);
        }
        return;
    }
    uint64_t now = clock_roughly();
    if (!asked_before || now - asked_before > LONGEST_POLL_GAP || work_was_added(asked_before, now)) {
        open_wait(slot, kind, true);
    } else {
        RELAXED_STORE(slot->polled_at, now);
    }
}
