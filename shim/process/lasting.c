#include "shim/process/lasting.h"

#include <stdint.h>
#include <sys/mman.h>

enum {
    FIRST_SIZE = 32 << 10,
    LATER_SIZE = 256 << 10
};

/* The linker sorts by alignment, so this comes first, and fills a page that every process writes to anyway. */
static _Alignas(128) uint64_t first[FIRST_SIZE / sizeof(uint64_t)];
static char *next = (char *)first;
static size_t left = sizeof first;

void *lasting_alloc(size_t size) {
    size += -size % sizeof *first;
    if (size > left) {
        void *more = mmap(NULL, size + LATER_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (more == MAP_FAILED) {
            return NULL;
        }
        next = more;
        left = size + LATER_SIZE;
    }
    next += size;
    left -= size;
    return next - size;
}
