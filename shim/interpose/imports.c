#include "shim/interpose/imports.h"

#include "shim/interpose/next.h"
#include "shim/process/dynamic.h"

#include <stdatomic.h>

#ifdef __aarch64__
enum {
    CALL_SLOT = R_AARCH64_JUMP_SLOT,
    ADDRESS_SLOT = R_AARCH64_GLOB_DAT
};
#else
enum {
    CALL_SLOT = R_X86_64_JUMP_SLOT,
    ADDRESS_SLOT = R_X86_64_GLOB_DAT
};
#endif

/* The loader appends to its list and counts what it adds, so the newest objects are the last ones. */
typedef struct {
    uint64_t ever_added;
    uint64_t ever_removed;
    size_t count;
} Census;

typedef struct {
    Census settled; /* taken before waiting for the loader */
    uint64_t already_seen;
    size_t index;
    bool disturbed;
} Sweep;

static _Atomic uint64_t objects_seen;

static bool count_object(const Object *object, void *context) {
    Census *census = context;
    census->ever_added = object->ever_added;
    census->ever_removed = object->ever_removed;
    census->count++;
    return true;
}

static const Function *imported_function(const LiveTables *dynamic, size_t symbol_index) {
    const Elf64_Sym *symbol = &dynamic->symbols[symbol_index];
    return symbol->st_shndx == SHN_UNDEF ? function_exported_as(dynamic->names + symbol->st_name) : NULL;
}

static bool imports_cuda(const LiveTables *dynamic) {
    for (size_t i = 1; i < dynamic->imports_end; i++) {
        if (imported_function(dynamic, i)) {
            return true;
        }
    }
    return false;
}

static void hook_slot(const Object *object, const Elf64_Rela *relocation, const Function *function) {
    void **slot = object_address(object, relocation->r_offset);
    void *target = __atomic_load_n(slot, __ATOMIC_RELAXED);
    /* Not yet relocated, if an IFUNC resolver brought us here. */
    if (!target || (object->base && object_segment_at(object, object_address(object, (uintptr_t)target)))) {
        return;
    }
    /* An import that leads back into its own object is not bound yet. The loader's stub then stands for the real
     * function, so the choice among libraries stays the loader's. */
    bool lazy = ELF64_R_TYPE(relocation->r_info) == CALL_SLOT && object_segment_at(object, target);
    void *thunk =
        thunk_for((Binding){.function = function, .real = target, .lazy_slot = lazy ? slot : NULL, .imported = true});
    if (thunk != target) {
        object_write(object, (void *)slot, (uintptr_t)thunk);
    }
}

static void hook_slots(const Object *object, const LiveTables *dynamic, Relocations relocations) {
    for (size_t i = 0; i < relocations.count; i++) {
        const Elf64_Rela *relocation = &relocations.entries[i];
        uint32_t type = ELF64_R_TYPE(relocation->r_info);
        if ((type != CALL_SLOT && type != ADDRESS_SLOT) || relocation->r_addend) {
            continue;
        }
        const Function *function = imported_function(dynamic, ELF64_R_SYM(relocation->r_info));
        if (function) {
            hook_slot(object, relocation, function);
        }
    }
}

static bool hook_object(const Object *object, void *context) {
    Sweep *sweep = context;
    /* Whatever came after the census may be half loaded. */
    if (object->ever_added != sweep->settled.ever_added || object->ever_removed != sweep->settled.ever_removed) {
        sweep->disturbed = true;
        return false;
    }
    size_t newer_ones = sweep->settled.count - ++sweep->index;
    if (newer_ones < sweep->settled.ever_added - sweep->already_seen) {
        LiveTables dynamic = dynamic_of(object);
        if (imports_cuda(&dynamic)) {
            hook_slots(object, &dynamic, dynamic.calls);
            hook_slots(object, &dynamic, dynamic.data);
        }
    }
    return true;
}

bool imports_notice(const atomic_bool *others_may_be_loading) {
    enum {
        ATTEMPTS = 4
    };
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        Sweep sweep = {.already_seen = objects_seen};
        objects_visit(count_object, &sweep.settled);
        if (sweep.settled.ever_added == sweep.already_seen) {
            return false;
        }
        /* dladdr returns only when no other thread is inside dlopen. RTLD_NOLOAD would wait too, but it runs the
         * constructors of a dependency ahead of their turn. */
        Dl_info unused;
        if (!others_may_be_loading) {
            next_functions()->dladdr(NULL, &unused);
        } else if (*others_may_be_loading) {
            return false;
        }
        objects_visit(hook_object, &sweep);
        if (!sweep.disturbed) {
            objects_seen = sweep.settled.ever_added;
            break;
        }
    }
    return true;
}

const Binding *imports_rebind(const Binding *binding) {
    Binding bound = *binding;
    bound.real = __atomic_load_n(binding->lazy_slot, __ATOMIC_RELAXED);
    bound.lazy_slot = NULL;
    void *thunk = thunk_for(bound);
    if (thunk != bound.real) {
        /* A lazy slot is never on a read-only page. */
        __atomic_store_n(binding->lazy_slot, thunk, __ATOMIC_RELEASE);
    }
    return thunk_binding(thunk) ? thunk_binding(thunk) : binding;
}
