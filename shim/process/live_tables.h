/* The dynamic tables of a loaded object, read in place. Pointers lead into that object. */
#pragma once

#include "shim/process/listing.h"

typedef struct {
    const Elf64_Rela *entries;
    size_t count;
} Relocations;

typedef struct {
    const Elf64_Dyn *entries; /* NULL for an object without them */
    const Elf64_Sym *symbols;
    const char *names;
    const char *soname; /* may be empty */
    const uint32_t *gnu_hash;
    size_t imports_end; /* undefined symbols come before this index */
    size_t needed_count;
    Relocations calls;
    Relocations data; /* without the leading relative ones, of which a large library has millions */
} LiveTables;

LiveTables live_tables_of(const Object *object);

/* A function that the object itself exports, or NULL. Unlike dlsym it takes no lock, keeps dlerror, and never gives
 * a thunk. */
void *object_function(const Object *object, const char *name);

/* Whether it exports anything of that name. */
bool object_exports(const Object *object, const char *name);

/* As object_function, for a variable. If the executable has made its own copy, this is still the object's. */
const void *object_variable(const Object *object, const char *name);

typedef struct {
    void *address; /* NULL if there is no such function */
    Listed *file;
} PinnedFunction;

/* An export of that name from a loaded object whose file name starts with `file_prefix` or else from a library that
 * it directly needs. The exporting object cannot be unloaded until it is unpinned, which may be done twice. */
PinnedFunction function_pin(const char *file_prefix, const char *name);
void function_unpin(PinnedFunction *function);

/* The same without the pin. */
void *loaded_function(const char *file_prefix, const char *name);

bool object_imports(const Object *object, const char *name);

/* Among its symbols; 0 if it does not import that. */
size_t dynamic_import_index(const LiveTables *dynamic, const char *name);
