/* Preloaded after the shim. Of the shim's own allocations, number FAIL_FROM and all later ones fail. */
#include <link.h>
#include <stdlib.h>
#include <string.h>

void *__libc_calloc(size_t count, size_t size);
void *__libc_malloc(size_t size);

static uintptr_t shim_start;
static uintptr_t shim_size;
static long left;

static int find_shim(struct dl_phdr_info *info, size_t size, void *unused) {
    (void)size;
    (void)unused;
    for (int i = 0; i < info->dlpi_phnum && strstr(info->dlpi_name, "libcudawhy"); i++) {
        if (info->dlpi_phdr[i].p_flags & PF_X) {
            shim_start = info->dlpi_addr + info->dlpi_phdr[i].p_vaddr;
            shim_size = info->dlpi_phdr[i].p_memsz;
        }
    }
    return 0;
}

__attribute__((constructor)) static void start(void) {
    const char *from = getenv("FAIL_FROM");
    left = from ? strtol(from, NULL, 10) : 0;
    dl_iterate_phdr(find_shim, NULL);
}

static int fails_for(const void *caller) {
    return (uintptr_t)caller - shim_start < shim_size && left-- <= 0;
}

__attribute__((visibility("default"))) void *calloc(size_t count, size_t size) {
    return fails_for(__builtin_return_address(0)) ? NULL : __libc_calloc(count, size);
}

__attribute__((visibility("default"))) void *malloc(size_t size) {
    return fails_for(__builtin_return_address(0)) ? NULL : __libc_malloc(size);
}
