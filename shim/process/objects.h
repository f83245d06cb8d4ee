/* The executable and libraries loaded in this process.
 * Nothing here takes the loader's main lock or touches dlerror, so it is safe inside a CUDA call. */
#pragma once

#include "core/base/bytes.h"
#include "core/base/list.h"

#include <elf.h>

typedef struct {
    const char *path; /* as the loader opened it. During a visit, the executable's is empty */
    uintptr_t base;
    const Elf64_Phdr *segments;
    size_t segment_count;
    uint64_t ever_added; /* the loader's counts of loads and unloads */
    uint64_t ever_removed;
    const char *soname; /* the rest is set only by objects_loaded; the soname may be empty, the two paths NULL */
    const char *rpath;
    const char *runpath;
    StringList needed;
} Object;

typedef LIST_OF(Object) ObjectList;

/* Calls `visit` on each, in load order, until it returns false. No object can be unloaded meanwhile.
 * `visit` must not allocate, nor call the loader or CUDA. */
void objects_visit(bool (*visit)(const Object *object, void *context), void *context);

/* Copies, which stay valid after an unload; the memory that they describe does not. The executable is first. */
ObjectList objects_loaded(Arena *arena);

/* Runs `inspect` while that object cannot be unloaded; not at all if it is gone. Unlike a visit, it may allocate
 * from `arena`. */
void object_inspect(Arena *arena, const Object *object, void (*inspect)(const Object *object, void *context),
                    void *context);

/* These give NULL if there is none. */
const Object *object_at(ObjectList objects, const void *address);
const Object *object_named(ObjectList objects, const char *soname_or_file_prefix);
const Elf64_Phdr *object_segment_at(const Object *object, const void *address);

void *object_address(const Object *object, uintptr_t offset);

/* What the file gave a loadable segment; empty for any other segment. */
Bytes object_segment_bytes(const Object *object, const Elf64_Phdr *segment);

/* Stores one aligned word, lifting and restoring the page's protection if need be. Call it during a visit, which
 * keeps two threads from doing that to one page. */
bool object_write(const Object *object, void *address, uintptr_t word);

/* A visit holds a lock of glibc's that a forked child would inherit locked, so fork waits for visits to end. */
void objects_before_fork(void);
void objects_after_fork(bool in_child);
