/* What an ELF file asks of the dynamic loader. It is read by the program headers, as the loader reads it.
 * Strings point into the file's bytes; lists belong to the arena. */
#pragma once

#include "core/base/list.h"
#include "core/formats/elf.h"

/* A symbol version, such as GLIBC_2.34, that a file requires of one of its libraries. */
typedef struct {
    const char *library;
    const char *name;
    uint16_t index; /* how the file's symbols refer to it */
} VersionNeed;

typedef struct {
    ElfFile elf;
    Bytes table;             /* of the dynamic segment */
    bool cut_short;          /* a segment ends beyond the file */
    const char *interpreter; /* NULL for most libraries, and for a static program */
    const char *soname;      /* this and the two paths may be NULL */
    const char *rpath;       /* NULL beside a RUNPATH, which overrides it */
    const char *runpath;
    bool no_default_folders; /* linked with -z nodefaultlib */
    bool binds_now;          /* linked with -z now, so that a missing function fails the load and not the call */
    StringList needed;
    LIST_OF(VersionNeed) version_needs; /* without the weak ones, which cannot fail a load */
    StringList versions;                /* the symbol versions that it defines */
} Dynamic;

/* A symbol that a file cannot do without. */
typedef struct {
    const char *name;
    const char *library; /* where its version says that it comes from; NULL if it has no version */
} Import;

typedef LIST_OF(Import) ImportList;

/* False unless the bytes are a 64-bit little-endian ELF program or shared library. */
bool dynamic_read(Arena *arena, Bytes bytes, Dynamic *dynamic);

/* These two read the symbol table, and so know nothing of a file without section headers. */
ImportList dynamic_imports(Arena *arena, const Dynamic *dynamic);
bool dynamic_defines(const Dynamic *dynamic, const char *symbol);

/* "x86-64" or "aarch64", for an ELF file of any class; NULL if the bytes are not ELF. */
const char *elf_processor(Bytes bytes);
