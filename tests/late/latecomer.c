/* Preloaded in place of the shim, this opens it with dlopen, so that any program can be tested with a late start. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

__attribute__((constructor)) static void open_the_shim(void) {
    const char *shim = getenv("LATECOMER_OPENS");
    if (shim && !dlopen(shim, RTLD_NOW)) {
        fprintf(stderr, "latecomer: %s\n", dlerror());
        abort();
    }
}
