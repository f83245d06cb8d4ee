#include "core/facts/mapping.h"

#include "core/facts/file.h"

enum {
    LONGEST_LIST = 64 << 20
};

typedef struct {
    Arena *arena;
    uint64_t address;
    Mapping found;
} MappingSearch;

/* "7f00-7f10 r-xp 0000 08:01 42   /lib/libc.so.6" */
static void visit(const char *line, void *context) {
    MappingSearch *search = context;
    char *rest = NULL;
    uint64_t start = strtoull(line, &rest, 16);
    if (*rest == '-' && start <= search->address && search->address < strtoull(rest + 1, &rest, 16)) {
        const char *path = strchr(rest, '/');
        search->found = (Mapping){true, text_starts_with(rest, " rw"), path ? text_trim(search->arena, path) : NULL};
    }
}

Mapping mapping_at(Arena *arena, uint64_t address) {
    MappingSearch search = {arena, address, {0}};
    file_each_line(arena, "/proc/self/maps", LONGEST_LIST, visit, &search);
    return search.found;
}
