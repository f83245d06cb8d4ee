/* One loaded file: the executable or a library. */
#pragma once

#include "core/base/bytes.h"
#include "core/base/list.h"

#include <elf.h>

typedef struct {
    const char *path; /* as the loader opened it. The executable's is empty, except from objects_loaded */
    uintptr_t base;
    const Elf64_Phdr *segments;
    size_t segment_count;
    uint64_t serial;    /* grows in load order. A file that is loaded again gets a new one */
    const char *soname; /* may be empty, and the two paths NULL */
    const char *rpath;
    const char *runpath;
    StringList needed;
} Object;

/* NULL if there is none. */
const Elf64_Phdr *object_segment_at(const Object *object, const void *address);

void *object_address(const Object *object, uintptr_t offset);

/* What the file gave a loadable segment; empty for any other segment. */
Bytes object_segment_bytes(const Object *object, const Elf64_Phdr *segment);

/* Stores one aligned word, lifting and restoring the page's protection if need be. Call it with the loader locked,
 * which keeps two threads from doing that to one page. */
bool object_write(const Object *object, void *address, uintptr_t word);
