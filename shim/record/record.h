/* This process's record: its memory, its pool of entries, and each thread's slot. Nothing here takes a lock. */
#pragma once

#include "core/facts/record.h"
#include "shim/process/diagnosis.h"
#include "shim/process/thread.h"

/* NULL until CUDA has started, or if it was forgone or there was no memory for it. */
extern ProcessRecord *the_record;

/* CUDA_LAUNCH_BLOCKING=1. Set with the record. */
extern bool launches_block;

/* Makes the record, once. False if there is none. */
bool record_start(void);

/* A record that had only some of the launches and allocations would accuse the wrong ones. So it is put off while CUDA
 * may have started unseen, and then forgone if it has. */
void record_put_off(bool is_put_off);
void record_forgo(void);
bool record_is_forgone(void);

/* The record's memory, which may be there before CUDA has started. Then nothing but held findings is written to it. */
ProcessRecord *record_memory(bool may_make);

bool record_claim_thread(void) __attribute__((cold));

/* First in all that writes the record. False if this call is not to be recorded. */
static inline bool record_is_ready(void) {
    return __builtin_expect(this_thread.slot != NULL, 1) || record_claim_thread();
}

/* The sums over all threads. Zero if there is no record. */
ThreadSlot record_totals(void);
uint64_t record_progress(void);

/* Slow work in a call that has succeeded. It is left undone if the stack may be too small for it. */
void record_learn(Work *work, void *context);

/* These give 0 if the pool is full, and the last also for NULL. */
EntryId record_intern(const uint32_t *words, size_t count);
EntryId record_intern_text(const char *text);

/* NOLINTBEGIN(readability-non-const-parameter): it cannot see the atomic writes */
/* Takes a slot whose key was `seen`, and leaves it marked as being written. */
static inline bool record_take_slot(uint64_t *key, uint64_t seen) {
    return seen != KEY_BEING_WRITTEN &&
           __atomic_compare_exchange_n(key, &seen, KEY_BEING_WRITTEN, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

static inline void record_publish_slot(uint64_t *key, uint64_t value) {
    __atomic_store_n(key, value, __ATOMIC_RELEASE);
}
/* NOLINTEND(readability-non-const-parameter) */

/* The watcher of `cudawhy run` need not say what the process was waiting for. Safe in a signal handler. */
void record_note_calm_end(void);

/* A forked child must not write to its parent's record. */
void record_after_fork(void);
