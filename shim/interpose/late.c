#include "shim/interpose/late.h"

#include "shim/interpose/imports.h"
#include "shim/process/link_maps.h"
#include "shim/process/live_tables.h"
#include "shim/process/next.h"

static bool is_late;

bool shim_is_late(void) {
    return is_late;
}

/* What the loader binds imports to, which may be a preloaded library's hook. Not with dlsym: for a function whose
 * address the executable takes, that gives the executable's own stub, which is about to lead back here. */
static void *function_in_use(const char *name) {
    void *earlier = link_maps_earlier_function(name);
    return earlier ? earlier : next_functions()->libcs_dlsym(RTLD_NEXT, name);
}

bool late_start(void) {
    is_late = link_maps_earlier_function("gnu_get_libc_version");
    if (!is_late) {
        return true;
    }
    Object own = link_maps_own();
    /* Every release exports this one. */
    if (!object_segment_at(&own, next_functions()->libcs_dlsym(RTLD_DEFAULT, "cudawhy_shim_expect"))) {
        return false;
    }
    /* Files that are loaded from now on must find our __gmon_start__, and other copies must find us. */
    if (!next_functions()->dlopen(own.path, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL)) {
        return false;
    }
    next_functions_replace(function_in_use);
    return true;
}

void late_hook(const Object *object) {
    if (is_late) {
        /* In C, these names would stand for the C library's functions. */
        Object own = link_maps_own();
#define TAKE(field, name) imports_redirect(object, name, (void *)next_functions()->field, object_function(&own, name));
        LIBC_FUNCTIONS(TAKE)
#undef TAKE
        /* If a constructor opened the shim, the executable has yet to make this call. */
        imports_redirect(object, "__gmon_start__", NULL, object_function(&own, "__gmon_start__"));
    }
}
