#include "shim/interpose/thunks.h"

#include "shim/process/memo.h"

/* The rest are kept for the hooks that write the record. */
enum {
    THUNKS_FOR_THE_GENERAL_HOOK = THUNK_COUNT * 2 / 3
};

_Static_assert(sizeof(Binding) == BINDING_SIZE, "the assembly indexes bindings");

extern char thunk_code[THUNK_COUNT][THUNK_SIZE];
Binding thunk_bindings[THUNK_COUNT];

static Memo thunks_by_binding;
static unsigned claimed;
static bool in_use;

bool thunks_are_in_use(void) {
    return __atomic_load_n(&in_use, __ATOMIC_RELAXED);
}

const Binding *thunk_binding(const void *address) {
    for (const DirectHook *direct = direct_hooks; direct->binding; direct++) {
        if (direct->code == address) {
            return direct->binding;
        }
    }
    uintptr_t offset = (uintptr_t)address - (uintptr_t)thunk_code;
    return offset < sizeof thunk_code && offset % THUNK_SIZE == 0 ? &thunk_bindings[offset / THUNK_SIZE] : NULL;
}

static bool is_same(const Binding *binding, const Binding *wanted) {
    return __atomic_load_n(&binding->hook, __ATOMIC_ACQUIRE) &&
           __atomic_load_n(&binding->real, __ATOMIC_RELAXED) == wanted->real && binding->function == wanted->function &&
           binding->lazy_slot == wanted->lazy_slot && binding->imported == wanted->imported &&
           binding->is_per_thread == wanted->is_per_thread;
}

static void publish(Binding *binding, const Binding *wanted) {
    __atomic_store_n(&in_use, true, __ATOMIC_RELAXED);
    binding->lazy_slot = wanted->lazy_slot;
    binding->function = wanted->function;
    binding->imported = wanted->imported;
    binding->is_per_thread = wanted->is_per_thread;
    binding->standing = wanted->standing;
    __atomic_store_n(&binding->hook, wanted->function->hook, __ATOMIC_RELEASE);
}

static void *direct_hook_for(const Binding *wanted) {
    for (const DirectHook *direct = direct_hooks; direct->binding && !wanted->lazy_slot; direct++) {
        Binding *binding = direct->binding;
        if (direct->copy_of != wanted->function->hook) {
            continue;
        }
        if (__atomic_compare_exchange_n(&binding->real, &(void *){NULL}, wanted->real, false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED)) {
            publish(binding, wanted);
        }
        if (is_same(binding, wanted)) {
            return direct->code;
        }
    }
    return NULL;
}

/* Without a lock, which could be held across a fork. A race costs one spare thunk. */
void *thunk_for(Binding wanted) {
    if (!wanted.real || thunk_binding(wanted.real)) {
        return wanted.real;
    }
    void *direct = direct_hook_for(&wanted);
    if (direct) {
        return direct;
    }
    uint64_t key = hash_term(0, (uintptr_t)wanted.real) + hash_term(1, (uintptr_t)wanted.function) +
                   hash_term(2, wanted.imported) + hash_term(3, wanted.is_per_thread);
    Remembered known;
    if (memo_get(&thunks_by_binding, key, &known) && is_same(&thunk_bindings[known.first], &wanted)) {
        return thunk_code[known.first];
    }
    unsigned index = __atomic_load_n(&claimed, __ATOMIC_RELAXED);
    do {
        if (index >= (function_is_general(wanted.function) ? THUNKS_FOR_THE_GENERAL_HOOK : THUNK_COUNT)) {
            return wanted.real;
        }
    } while (!__atomic_compare_exchange_n(&claimed, &index, index + 1, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
    thunk_bindings[index].real = wanted.real;
    publish(&thunk_bindings[index], &wanted);
    memo_put(&thunks_by_binding, key, (Remembered){index, 0});
    return thunk_code[index];
}
