#include "shim/process/memory.h"

#include "core/rules/frameworks.h"
#include "shim/process/objects.h"
#include "shim/process/pages.h"

#include <sys/param.h>

typedef struct {
    const void *address;
    bool wants_place;
    size_t readable;
    Place place;
} Location;

static bool locate(const Object *object, void *context) {
    Location *location = context;
    const Elf64_Phdr *segment = object_segment_at(object, location->address);
    if (segment && (segment->p_flags & PF_R)) {
        location->readable = object->base + segment->p_vaddr + segment->p_memsz - (uintptr_t)location->address;
        /* What lies past the part that came from the file is a buffer, which may be filled again. */
        bool in_file = location->readable > segment->p_memsz - segment->p_filesz;
        if (location->wants_place && in_file) {
            location->place =
                file_is_nvidias(object->path) && !file_is_runtime(object->path) ? PLACE_NVIDIAS_FILE : PLACE_FILE;
        }
    }
    return !segment;
}

Place memory_place(const void *address) {
    Location location = {.address = address, .wants_place = true};
    objects_visit(locate, &location);
    return location.place;
}

static Bytes probe(const void *address, size_t size, bool stop_at_nul) {
    const char *start = address;
    size_t readable = 0;
    while (readable < size && page_is_readable(start + readable)) {
        size_t step = MIN(size - readable, PAGE_STEP - ((uintptr_t)address + readable) % PAGE_STEP);
        size_t length = stop_at_nul ? strnlen(start + readable, step) : step;
        readable += length;
        if (length < step) {
            break;
        }
    }
    return bytes_of(readable ? address : NULL, readable);
}

Bytes memory_view(const void *address, size_t size) {
    Location location = {.address = address};
    if (size > PAGE_STEP) {
        objects_visit(locate, &location);
    }
    return location.readable ? bytes_of(address, MIN(size, location.readable)) : probe(address, size, false);
}

Bytes memory_text(const void *address, size_t limit) {
    return probe(address, limit, true);
}

bool memory_read(const void *address, void *out, size_t size) {
    return bytes_read(memory_view(address, size), 0, out, size);
}
