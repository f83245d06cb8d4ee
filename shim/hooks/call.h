/* The frame of every hook: forward, return if it worked, otherwise describe the call and hand it on.
 *
 *     HookEntry entry = call_enter();
 *     int result = REAL(entry, cuSomething)(arguments);
 *     return CALL_LEAVE(entry, result, .size = size);
 */
#pragma once

#include "shim/deliver/refusals.h"
#include "shim/process/thread.h"
#include "shim/record/call.h"
#include "shim/record/waits.h"

#include <cuda.h>

typedef struct {
    const Binding *binding;
    bool outermost;
    bool is_a_wait; /* and the record has it */
} HookEntry;

static inline HookEntry call_enter_with(const Binding *binding) {
    HookEntry entry = {binding, !this_thread.outermost, false};
    /* Pairs with the store that published the binding; the thunk's own load is a plain one. */
    (void)__atomic_load_n(&entry.binding->hook, __ATOMIC_ACQUIRE);
    if (entry.outermost) {
        this_thread.outermost = entry.binding;
    }
    return entry;
}

/* First in a hook: any other wrapped call overwrites what the thunk left. */
static inline HookEntry call_enter(void) {
    return call_enter_with(this_thread.entered);
}

/* For a call that may block. Leaving it ends the wait. */
static inline HookEntry call_enter_wait(WaitKind kind) {
    HookEntry entry = call_enter();
    entry.is_a_wait = waits_begin(kind);
    return entry;
}

/* The runtime's calls are left out, as they block in the driver's. */
static inline WaitKind wait_of_role(Api api, CallRole role) {
    if (api == API_DRIVER && (role == ROLE_WORK || role == ROLE_FREE || role_asks_for_memory(role))) {
        return WAIT_FOR_GPU;
    }
    if (api == API_DRIVER && role == ROLE_LOOKUP) {
        return WAIT_LOADING;
    }
    if (api == API_NCCL) {
        return WAIT_FOR_RANKS;
    }
    return role == ROLE_COMPILE ? WAIT_COMPILING : WAIT_NONE;
}

__attribute__((always_inline)) static inline void call_note_beginning(Api api, CallRole role, HookEntry *entry) {
    WaitKind kind = wait_of_role(api, role);
    entry->is_a_wait = kind && waits_begin(kind);
    bool may_make_room = role_asks_for_memory(role) || role == ROLE_FREE || role == ROLE_WORK;
    if (may_make_room && __builtin_expect(held_pending != 0, 0) && entry->outermost) {
        refusal_call_begins();
    }
}

static inline void *call_target(HookEntry entry) {
#ifdef __aarch64__
    extern char call_lazy_stub[] __attribute__((visibility("hidden")));
    if (entry.binding->lazy_slot) {
        this_thread.entered = entry.binding;
        return call_lazy_stub;
    }
#endif
    return entry.binding->real;
}

/* The NULL stream is one or the other, by the form of the call. */
static inline CUstream call_stream(HookEntry entry, CUstream stream) {
    if (stream) {
        return stream;
    }
    return entry.binding->is_per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

#define REAL(entry, name) ((__typeof__(hook_##name) *)call_target(entry))

/* True if the call is over, with nothing to look into. */
static inline bool call_leave_quietly(HookEntry entry, int result) {
    if (entry.is_a_wait) {
        waits_end();
    }
    if (__builtin_expect(result || this_thread.needs_slow_path || entry.binding->lazy_slot, 0)) {
        return false;
    }
    if (entry.outermost) {
        this_thread.outermost = NULL;
    }
    return true;
}

/* Returns the result for the program. */
int call_leave_slowly(HookEntry entry, int result, const void *caller, const Details *details) __attribute__((cold));

#define CALLER __builtin_return_address(0)

/* The further arguments are fields of Details, evaluated only if there is something to look into. */
#define CALL_LEAVE(entry, result, ...)                                                                                 \
    (call_leave_quietly(entry, result) ? 0 : call_leave_slowly(entry, result, CALLER, &(Details){__VA_ARGS__}))

/* A field of Details: as many as call_parameters names, and at most three. */
#define ARGUMENTS(...) THREE_WORDS(__VA_ARGS__, 0, 0, 0)
#define THREE_WORDS(a, b, c, ...)                                                                                      \
    .arguments = (const uint64_t[]) {                                                                                  \
        (uint64_t)(a), (uint64_t)(b), (uint64_t)(c)                                                                    \
    }
