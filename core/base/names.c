#include "core/base/names.h"

#include <stdlib.h>

enum {
    MOST_SHOWN = 8,
    SHORTEST_RUN = 3
};

static int by_version(const void *left, const void *right) {
    return strverscmp(*(const char *const *)left, *(const char *const *)right);
}

StringList names_sorted(Arena *arena, StringList names) {
    const char **copy = (const char **)arena_copy(arena, (void *)names.items, names.count * sizeof *copy);
    qsort((void *)copy, names.count, sizeof *copy, by_version);
    StringList sorted = {0};
    for (size_t i = 0; i < names.count; i++) {
        if (i == 0 || strcmp(copy[i], copy[i - 1]) != 0) {
            LIST_PUSH(arena, &sorted, copy[i]);
        }
    }
    return sorted;
}

/* The length of what stands before the final number. */
static size_t stem_length(const char *name) {
    size_t length = strlen(name);
    while (length && name[length - 1] >= '0' && name[length - 1] <= '9') {
        length--;
    }
    return length;
}

static bool same_stem(const char *left, const char *right) {
    size_t stem = stem_length(left);
    return left[stem] && stem == stem_length(right) && right[stem] && strncmp(left, right, stem) == 0;
}

static bool follows(const char *before, const char *name) {
    size_t stem = stem_length(name);
    return same_stem(before, name) && strtoull(before + stem, NULL, 10) + 1 == strtoull(name + stem, NULL, 10);
}

/* "MPI rank 4" after "MPI rank 3" is "4". */
static const char *name_after(const char *before, const char *name) {
    size_t stem = stem_length(name);
    return before && stem && name[stem - 1] == ' ' && same_stem(before, name) ? name + stem : name;
}

const char *names_in_short(Arena *arena, StringList sorted) {
    StringList parts = {0};
    size_t next = 0;
    while (next < sorted.count && parts.count < MOST_SHOWN) {
        const char **run = &sorted.items[next];
        size_t length = 1;
        while (next + length < sorted.count && follows(run[length - 1], run[length])) {
            length++;
        }
        length = length < SHORTEST_RUN ? 1 : length;
        const char *first = name_after(next ? run[-1] : NULL, run[0]);
        LIST_PUSH(arena, &parts,
                  length == 1 ? first : text_format(arena, "%s to %s", first, name_after(run[0], run[length - 1])));
        next += length;
    }
    if (next < sorted.count) {
        LIST_PUSH(arena, &parts, text_format(arena, "%zu more", sorted.count - next));
    }
    return text_series(arena, parts, "and");
}
