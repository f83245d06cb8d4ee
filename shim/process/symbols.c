#include "shim/process/symbols.h"

#include "core/base/mangled.h"
#include "core/facts/file.h"
#include "shim/process/live_tables.h"

#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

bool object_file(Arena *arena, const Object *object, ElfFile *elf) {
    Bytes bytes;
    if (!file_map(arena, object->path, &bytes) || !elf_open(bytes, elf)) {
        return false;
    }
    /* An upgrade may have replaced the file since it was loaded. */
    Bytes on_disk = bytes_slice(bytes, elf->header.e_phoff, object->segment_count * sizeof *object->segments);
    return on_disk.data && memcmp(on_disk.data, object->segments, on_disk.size) == 0;
}

void symbols_name(Arena *arena, const Object *object, const void *const *addresses, const char **names, size_t count) {
    Arena *mapping = arena_child(arena);
    ElfFile elf;
    if (!object_file(mapping, object, &elf)) {
        return;
    }
    uint64_t *offsets = arena_alloc(mapping, count * sizeof *offsets);
    for (size_t i = 0; i < count; i++) {
        offsets[i] = object_segment_at(object, addresses[i]) ? (uintptr_t)addresses[i] - object->base : 0;
    }
    elf_name_addresses(arena, &elf, offsets, names, count);
    arena_release(mapping);
}

/* For the main thread, pthread_getattr_np would take the lock of all open streams. */
static size_t stack_left(void) {
    pthread_attr_t attributes;
    struct rlimit limit;
    void *lowest = NULL;
    size_t size = 0;
    if (syscall(SYS_gettid) == getpid()) {
        size = getrlimit(RLIMIT_STACK, &limit) == 0 ? MIN(limit.rlim_cur, INT_MAX) : 0;
        lowest = (char *)getauxval(AT_EXECFN) - size;
    } else if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &lowest, &size);
        pthread_attr_destroy(&attributes);
    }
    size_t left = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)lowest;
    return left < size ? left : 0;
}

/* libstdc++ demangles on the stack, in proportion to the name. */
static bool stack_has_room_for(const char *name) {
    enum {
        BYTES_PER_LETTER = 160,
        ALWAYS_FITS = 24 << 10,
        SPARE = 16 << 10
    };
    size_t needed = strlen(name) * BYTES_PER_LETTER;
    return needed <= ALWAYS_FITS || needed + SPARE <= stack_left();
}

static void free_string(void *string) {
    free(*(char **)string);
}

const char *demangle(Arena *arena, const char *name) {
    typedef char *Demangler(const char *name, char *buffer, size_t *size, int *status);
    if (!text_starts_with(name, "_Z") || !stack_has_room_for(name)) {
        return mangled_outline(arena, name);
    }
    char **readable = (char **)arena_defer(arena, sizeof(char *), free_string);
    int status = 0;
    PinnedFunction demangler = function_pin("", "__cxa_demangle");
    *readable = demangler.address ? ((Demangler *)demangler.address)(name, NULL, NULL, &status) : NULL;
    function_unpin(&demangler);
    return *readable ? *readable : mangled_outline(arena, name);
}
