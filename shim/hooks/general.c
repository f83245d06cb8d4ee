/* The hook of every function of NVIDIA's that has no row in functions.def. */
#include "shim/hooks/call.h"
#include "shim/interpose/forwarding.h"
#include "shim/process/live_tables.h"
#include "shim/process/pages.h"
#include "shim/record/record.h"

/* Other software names its functions as NVIDIA does. */
static void examine(Diagnosis *diagnosis UNUSED, void *context) {
    Binding *binding = context;
    Function *function = (Function *)binding->function;
    CallRole role = call_role(function->name);
    bool is_watched = role != ROLE_UNWATCHED && loaded_function(call_family(function->name)->file, function->name);
    RELAXED_STORE(function->role, role);
    __atomic_store_n(&binding->standing, is_watched ? STANDING_WATCHED : STANDING_PASSED_BY, __ATOMIC_RELEASE);
}

static Standing standing_of(const Binding *binding) {
    return __atomic_load_n(&binding->standing, __ATOMIC_ACQUIRE);
}

__attribute__((cold, noinline)) static bool turns_out_watched(const Binding *binding) {
    if (standing_of(binding) == STANDING_UNKNOWN) {
        record_learn(examine, (void *)binding);
        this_thread.entered = binding;
    }
    return standing_of(binding) == STANDING_WATCHED;
}

/* A coroutine's stack may end just above the caller's frame. */
static size_t readable_bytes(const uint64_t *stack) {
    static __thread uintptr_t readable_page;
    size_t in_page = PAGE_STEP - (uintptr_t)stack % PAGE_STEP;
    uintptr_t last_page = ((uintptr_t)stack + FORWARDED_BYTES - 1) / PAGE_STEP * PAGE_STEP;
    /* The word below is the return address, or the hook's own, so its page is readable. */
    if (__builtin_expect(last_page < (uintptr_t)stack || last_page == readable_page, 1)) {
        return FORWARDED_BYTES;
    }
    if (!page_is_readable((const void *)last_page)) {
        return in_page % PAGE_STEP;
    }
    readable_page = last_page;
    return FORWARDED_BYTES;
}

__attribute__((cold, noinline)) static void forward_from_the_brink(Registers *registers, const uint64_t *stack,
                                                                   size_t size, void *target) {
    uint64_t copy[FORWARDED_WORDS] = {0};
    forward_call(registers, memcpy(copy, stack, size), target);
}

__attribute__((cold, noinline, no_sanitize("address"))) static void
leave_slowly(HookEntry entry, const Registers *registers, const uint64_t *stack, const void *caller) {
    uint64_t arguments[ARGUMENT_REGISTERS + FORWARDED_WORDS] = {0};
    size_t words = readable_bytes(stack) / sizeof *stack;
    for (size_t i = 0; i < ARGUMENT_REGISTERS + words; i++) {
        arguments[i] = i < ARGUMENT_REGISTERS ? registers->arguments[i] : stack[i - ARGUMENT_REGISTERS];
    }
    call_leave_slowly(entry, (int)registers->result, caller, &(Details){.arguments = arguments});
}

void *general_call(Registers *registers, const uint64_t *stack, const void *caller) {
    const Binding *binding = this_thread.entered;
    if (__builtin_expect(standing_of(binding) != STANDING_WATCHED, 0) && !turns_out_watched(binding)) {
        return call_target((HookEntry){.binding = binding});
    }
    HookEntry entry = call_enter_with(binding);
    call_note_beginning(binding->function->api, RELAXED_LOAD(binding->function->role), &entry);
    size_t readable = readable_bytes(stack);
    if (__builtin_expect(readable == FORWARDED_BYTES, 1)) {
        forward_call(registers, stack, call_target(entry));
    } else {
        forward_from_the_brink(registers, stack, readable, call_target(entry));
    }
    if (!call_leave_quietly(entry, (int)registers->result)) {
        leave_slowly(entry, registers, stack, caller);
    }
    return NULL;
}
