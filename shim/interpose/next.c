#include "shim/interpose/next.h"

#include <stdatomic.h>
#include <stdbool.h>

#ifdef __aarch64__
#define OLDEST_GLIBC "GLIBC_2.17"
#else
#define OLDEST_GLIBC "GLIBC_2.2.5"
#endif

static NextFunctions next;
static atomic_bool found;

/* All at once, because a look-up made later would erase a dlerror that the program has yet to read.
 * Threads that race here store the same values. */
const NextFunctions *next_functions(void) {
    if (!found) {
        /* Our own dlsym has no version, so dlvsym passes over it. */
        void *(*find)(void *, const char *) = (void *(*)(void *, const char *))dlvsym(RTLD_NEXT, "dlsym", OLDEST_GLIBC);
#define FIND(field, name) next.field = (__typeof__(next.field))find(RTLD_NEXT, name)
        FIND(dlopen, "dlopen");
        FIND(dlsym, "dlsym");
        FIND(dlerror, "dlerror");
        FIND(dladdr, "dladdr");
        FIND(dladdr1, "dladdr1");
        FIND(abort, "abort");
        FIND(assert_fail, "__assert_fail");
        FIND(exit_now, "_exit");
#undef FIND
        found = true;
    }
    return &next;
}
