#include "shim/interpose/imports.h"

#include "shim/process/live_tables.h"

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

static const Function *imported_function(const Object *object, const LiveTables *dynamic, size_t symbol_index) {
    const Elf64_Sym *symbol = &dynamic->symbols[symbol_index];
    return symbol->st_shndx == SHN_UNDEF ? function_exported_as(dynamic->names + symbol->st_name, object->path) : NULL;
}

static bool imports_cuda(const Object *object, const LiveTables *dynamic) {
    for (size_t i = 1; i < dynamic->imports_end; i++) {
        if (imported_function(object, dynamic, i)) {
            return true;
        }
    }
    return false;
}

/* NULL if it is not yet relocated, as when an IFUNC resolver brought us here. */
static void *target_of(const Object *object, void **slot) {
    void *target = __atomic_load_n(slot, __ATOMIC_RELAXED);
    return object->base && object_segment_at(object, object_address(object, (uintptr_t)target)) ? NULL : target;
}

/* While the loader's stub is making a first call, the slot leads past the shim. NCCL's calls and the driver's can block
 * until another thread has made the same one, so such a slot is bound now if the loader would have no choice. */
static void *only_choice(const Object *object, const Function *function, const char *name) {
    bool may_block = (function->api == API_NCCL || function->api == API_DRIVER) && !function_is_general(function);
    return may_block ? listing_only_export(name, object->needed) : NULL;
}

static void hook_slot(const Object *object, const Elf64_Rela *relocation, const Function *function, const char *name) {
    void **slot = object_address(object, relocation->r_offset);
    void *target = target_of(object, slot);
    /* A call's slot is only ever jumped through, so the general hook can look into it later. */
    bool is_doubtful = function_is_general(function) && ELF64_R_TYPE(relocation->r_info) == ADDRESS_SLOT;
    if (!target || (is_doubtful && !listing_any_exports(call_family(name)->file, name))) {
        return;
    }
    /* An import that leads back into its own object is not bound yet. The loader's stub then stands for the real
     * function, so the choice among libraries stays the loader's. */
    bool lazy = ELF64_R_TYPE(relocation->r_info) == CALL_SLOT && object_segment_at(object, target);
    void *bound = lazy ? only_choice(object, function, name) : target;
    void *thunk = thunk_for((Binding){.function = function,
                                      .real = bound ? bound : target,
                                      .lazy_slot = bound ? NULL : slot,
                                      .imported = true,
                                      .is_per_thread = name_is_per_thread(name)});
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
        const Function *function = imported_function(object, dynamic, ELF64_R_SYM(relocation->r_info));
        if (function) {
            hook_slot(object, relocation, function,
                      dynamic->names + dynamic->symbols[ELF64_R_SYM(relocation->r_info)].st_name);
        }
    }
}

void imports_hook(const Object *object) {
    LiveTables dynamic = live_tables_of(object);
    if (imports_cuda(object, &dynamic)) {
        hook_slots(object, &dynamic, dynamic.calls);
        hook_slots(object, &dynamic, dynamic.data);
    }
}

/* NULL if there is none. */
static void **slot_of(const Object *object, const LiveTables *dynamic, uint32_t type, const char *name) {
    Relocations relocations = type == CALL_SLOT ? dynamic->calls : dynamic->data;
    uint64_t wanted = ELF64_R_INFO(dynamic_import_index(dynamic, name), type);
    for (size_t i = 0; ELF64_R_SYM(wanted) && i < relocations.count; i++) {
        if (relocations.entries[i].r_info == wanted) {
            return (void **)object_address(object, relocations.entries[i].r_offset);
        }
    }
    return NULL;
}

bool imports_redirect(const Object *object, const char *name, const void *from, const void *to) {
    LiveTables dynamic = live_tables_of(object);
    void **address = slot_of(object, &dynamic, ADDRESS_SLOT, name);
    if (address && *address != from) {
        return *address == to;
    }
    void **call = slot_of(object, &dynamic, CALL_SLOT, name);
    void *target = call ? target_of(object, call) : NULL;
    bool is_unbound = target && object_segment_at(object, target);
    if (call && (address || target == from || is_unbound) && !object_write(object, (void *)call, (uintptr_t)to)) {
        return false;
    }
    return address && object_write(object, (void *)address, (uintptr_t)to);
}

void imports_replace(const Object *object, const char *name, const void *to) {
    static const uint32_t types[] = {CALL_SLOT, ADDRESS_SLOT};
    LiveTables dynamic = live_tables_of(object);
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        void **slot = slot_of(object, &dynamic, types[i], name);
        if (slot && target_of(object, slot)) {
            object_write(object, (void *)slot, (uintptr_t)to);
        }
    }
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
