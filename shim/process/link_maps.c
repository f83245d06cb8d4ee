#include "shim/process/link_maps.h"

#include "shim/process/live_tables.h"
#include "shim/process/next.h"

/* What glibc keeps somewhere beyond the public part of a link_map. */
typedef struct {
    const Elf64_Phdr *segments;
    Elf64_Addr entry;
    Elf64_Half segment_count;
} Tail;

extern const Elf64_Ehdr own_header __asm__("__ehdr_start") __attribute__((visibility("hidden")));

static size_t tail_offset;
static const struct link_map *own_map;

Object link_map_object(const struct link_map *map) {
    const Tail *tail = (const Tail *)((const char *)map + tail_offset);
    return (Object){
        .path = map->l_name, .base = map->l_addr, .segments = tail->segments, .segment_count = tail->segment_count};
}

/* The shim's own entry shows where the tail lies, as its values are known. */
const struct link_map *link_maps_start(void) {
    enum {
        FARTHEST_TAIL = 1024
    };
    Dl_info unused;
    const struct link_map *map = NULL;
    if (!next_functions()->dladdr1(&own_header, &unused, (void **)&map, RTLD_DL_LINKMAP)) {
        return NULL;
    }
    for (tail_offset = sizeof *map; tail_offset < FARTHEST_TAIL; tail_offset += sizeof(void *)) {
        Object own = link_map_object(map);
        if ((uintptr_t)own.segments == (uintptr_t)&own_header + own_header.e_phoff &&
            own.segment_count == own_header.e_phnum) {
            own_map = map;
            while (map->l_prev) {
                map = map->l_prev;
            }
            return map;
        }
    }
    return NULL;
}

Object link_maps_own(void) {
    return link_map_object(own_map);
}

void *link_maps_earlier_function(const char *name) {
    void *first = NULL;
    for (const struct link_map *map = own_map->l_prev; map; map = map->l_prev) {
        Object object = link_map_object(map);
        void *function = object_function(&object, name);
        first = function ? function : first;
    }
    return first;
}
