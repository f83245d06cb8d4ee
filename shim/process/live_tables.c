#include "shim/process/live_tables.h"

#include "core/base/text.h"
#include "shim/process/signals.h"

#include <sys/param.h>

/* glibc relocates these entries in place, except in read-only tables such as the vDSO's. */
static const void *table_at(const Object *object, const Elf64_Dyn *entry) {
    uintptr_t value = entry->d_un.d_ptr;
    return object_address(object, value >= object->base ? value - object->base : value);
}

static const Elf64_Dyn *dynamic_entries(const Object *object) {
    for (size_t i = 0; i < object->segment_count; i++) {
        if (object->segments[i].p_type == PT_DYNAMIC && object->segments[i].p_memsz) {
            return object_address(object, object->segments[i].p_vaddr);
        }
    }
    return NULL;
}

static size_t highest_symbol(Relocations relocations, size_t at_least) {
    for (size_t i = 0; i < relocations.count; i++) {
        at_least = MAX(at_least, ELF64_R_SYM(relocations.entries[i].r_info));
    }
    return at_least;
}

LiveTables live_tables_of(const Object *object) {
    LiveTables dynamic = {.entries = dynamic_entries(object), .soname = ""};
    const Elf64_Dyn *soname = NULL;
    const uint32_t *classic_hash = NULL;
    size_t relative_count = 0;
    for (const Elf64_Dyn *entry = dynamic.entries; entry && entry->d_tag != DT_NULL; entry++) {
        switch (entry->d_tag) {
        case DT_SYMTAB:
            dynamic.symbols = table_at(object, entry);
            break;
        case DT_STRTAB:
            dynamic.names = table_at(object, entry);
            break;
        case DT_GNU_HASH:
            dynamic.gnu_hash = table_at(object, entry);
            break;
        case DT_HASH:
            classic_hash = table_at(object, entry);
            break;
        case DT_JMPREL:
            dynamic.calls.entries = table_at(object, entry);
            break;
        case DT_PLTRELSZ:
            dynamic.calls.count = entry->d_un.d_val / sizeof(Elf64_Rela);
            break;
        case DT_RELA:
            dynamic.data.entries = table_at(object, entry);
            break;
        case DT_RELASZ:
            dynamic.data.count = entry->d_un.d_val / sizeof(Elf64_Rela);
            break;
        case DT_RELACOUNT:
            relative_count = entry->d_un.d_val;
            break;
        case DT_SONAME:
            soname = entry;
            break;
        case DT_NEEDED:
            dynamic.needed_count++;
            break;
        default:
            break;
        }
    }
    if (!dynamic.symbols || !dynamic.names) {
        return (LiveTables){.soname = ""};
    }
    if (relative_count && relative_count <= dynamic.data.count) {
        dynamic.data = (Relocations){dynamic.data.entries + relative_count, dynamic.data.count - relative_count};
    }
    /* The GNU table's second word is the index of the first defined symbol, the classic one's the count of all.
     * With nothing exported, the GNU linker leaves that index at 1. */
    const uint32_t *hash = dynamic.gnu_hash ? dynamic.gnu_hash : classic_hash;
    dynamic.imports_end = hash ? hash[1] : 0;
    if (dynamic.gnu_hash && dynamic.imports_end == 1) {
        dynamic.imports_end = highest_symbol(dynamic.calls, highest_symbol(dynamic.data, 0)) + 1;
    }
    dynamic.soname = soname ? dynamic.names + soname->d_un.d_val : "";
    return dynamic;
}

static bool is_named(const LiveTables *dynamic, size_t index, const char *name) {
    return strcmp(dynamic->names + dynamic->symbols[index].st_name, name) == 0;
}

static const Elf64_Sym *hashed_symbol(const LiveTables *dynamic, const char *name) {
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++) {
        hash = hash * 33 + (uint8_t)*letter;
    }
    const uint32_t *header = dynamic->gnu_hash;
    const uint32_t *buckets = header + 4 + 2 * (size_t)header[2];
    const uint32_t *chain = buckets + header[0];
    for (uint32_t index = header[0] ? buckets[hash % header[0]] : 0; index; index++) {
        if (is_named(dynamic, index, name)) {
            return &dynamic->symbols[index];
        }
        if (chain[index - header[1]] & 1) {
            break;
        }
    }
    return NULL;
}

static const Elf64_Sym *listed_symbol(const LiveTables *dynamic, const char *name) {
    for (size_t i = 1; i < dynamic->imports_end; i++) {
        if (is_named(dynamic, i, name)) {
            return &dynamic->symbols[i];
        }
    }
    return NULL;
}

static const Elf64_Sym *exported_symbol(const Object *object, const char *name) {
    LiveTables dynamic = live_tables_of(object);
    const Elf64_Sym *symbol = dynamic.gnu_hash ? hashed_symbol(&dynamic, name) : listed_symbol(&dynamic, name);
    return symbol && symbol->st_shndx != SHN_UNDEF ? symbol : NULL;
}

static void *export_of_type(const Object *object, const char *name, unsigned type) {
    const Elf64_Sym *symbol = exported_symbol(object, name);
    return symbol && ELF64_ST_TYPE(symbol->st_info) == type ? object_address(object, symbol->st_value) : NULL;
}

bool object_exports(const Object *object, const char *name) {
    return exported_symbol(object, name);
}

void *object_function(const Object *object, const char *name) {
    return export_of_type(object, name, STT_FUNC);
}

const void *object_variable(const Object *object, const char *name) {
    return export_of_type(object, name, STT_OBJECT);
}

size_t dynamic_import_index(const LiveTables *dynamic, const char *name) {
    const Elf64_Sym *symbol = listed_symbol(dynamic, name);
    /* An executable with a fixed address also exports the imports whose address it takes. */
    symbol = !symbol && dynamic->gnu_hash ? hashed_symbol(dynamic, name) : symbol;
    return symbol && symbol->st_shndx == SHN_UNDEF ? (size_t)(symbol - dynamic->symbols) : 0;
}

bool object_imports(const Object *object, const char *name) {
    LiveTables dynamic = live_tables_of(object);
    return dynamic_import_index(&dynamic, name);
}

static PinnedFunction needed_function_pin(const char *needed, const char *name) {
    size_t position = 0;
    for (Listed *listed; (listed = listing_pin_next(&position)); listing_unpin(listed)) {
        const Object *object = listed_object(listed);
        const char *known_as = *object->soname ? object->soname : path_name(object->path);
        if (strcmp(known_as, path_name(needed)) == 0 && listed_keep_loaded(listed)) {
            void *address = object_function(object, name);
            if (address) {
                return (PinnedFunction){address, listed};
            }
            listed_let_go(listed);
        }
    }
    return (PinnedFunction){0};
}

PinnedFunction function_pin(const char *file_prefix, const char *name) {
    PinnedFunction behind = {0};
    size_t position = 0;
    for (Listed *listed; !behind.address && (listed = listing_pin_next(&position)); listing_unpin(listed)) {
        const Object *object = listed_object(listed);
        if (!text_starts_with(path_name(object->path), file_prefix) || !listed_keep_loaded(listed)) {
            continue;
        }
        void *address = object_function(object, name);
        if (address) {
            return (PinnedFunction){address, listed};
        }
        /* An empty prefix reaches every file anyway. An export that we cannot call still hides those behind it. */
        if (*file_prefix && !exported_symbol(object, name)) {
            FOR_EACH (needed, object->needed) {
                behind = needed_function_pin(*needed, name);
                if (behind.address) {
                    break;
                }
            }
        }
        listed_let_go(listed);
    }
    return behind;
}

void function_unpin(PinnedFunction *function) {
    if (function->file) {
        listed_let_go(function->file);
        listing_unpin(function->file);
        function->file = NULL;
    }
}

void *loaded_function(const char *file_prefix, const char *name) {
    signals_defer();
    PinnedFunction function = function_pin(file_prefix, name);
    function_unpin(&function);
    signals_resume();
    return function.address;
}
