#include "shim/process/next.h"

#include "shim/process/live_tables.h"

#include <link.h>
#include <stdatomic.h>

#ifdef __aarch64__
#define OLDEST_GLIBC "GLIBC_2.17"
#else
#define OLDEST_GLIBC "GLIBC_2.2.5"
#endif

/* Only musl has this. */
extern const struct r_debug *musl_files __asm__("_dl_debug_addr") __attribute__((weak, visibility("default")));

static NextFunctions next;
static atomic_bool found;

/* musl has no dlvsym. It is its own loader, so that file's table has the function. */
static void *dlsym_of_musl(void) {
    const struct link_map *map = musl_files->r_map;
    while (map->l_addr != musl_files->r_ldbase) {
        map = map->l_next;
    }
    Elf64_Phdr dynamic = {.p_type = PT_DYNAMIC, .p_vaddr = (uintptr_t)map->l_ld - map->l_addr, .p_memsz = 1};
    return object_function(&(Object){.base = map->l_addr, .segments = &dynamic, .segment_count = 1}, "dlsym");
}

/* Our own dlsym has no version, so dlvsym passes over it. The C library comes before us if it is preloaded too. */
static void *dlsym_of_glibc(void) {
    void *after_us = dlvsym(RTLD_NEXT, "dlsym", OLDEST_GLIBC);
    return after_us ? after_us : dlvsym(RTLD_DEFAULT, "dlsym", OLDEST_GLIBC);
}

static void *find(const char *name) {
    if (next.is_musl && strcmp(name, "dladdr1") == 0) {
        return NULL;
    }
    void *after_us = next.libcs_dlsym(RTLD_NEXT, name);
    return after_us ? after_us : next.libcs_dlsym(RTLD_DEFAULT, name);
}

static void find_all(FunctionFinder *finder) {
#define FIND(field, name) next.field = (__typeof__(next.field))finder(name);
    LIBC_FUNCTIONS(FIND)
#undef FIND
}

/* All at once, because a look-up made later would erase a dlerror that the program has yet to read.
 * Threads that race here store the same values. */
const NextFunctions *next_functions(void) {
    if (!found) {
        next.is_musl = &musl_files != NULL;
        next.libcs_dlsym = (__typeof__(next.dlsym))(next.is_musl ? dlsym_of_musl() : dlsym_of_glibc());
        find_all(find);
        found = true;
    }
    return &next;
}

void next_functions_replace(FunctionFinder *finder) {
    find_all(finder);
}
