#include "core/base/text.h"

#include <sys/param.h>

/* Mangled C++ names run to kilobytes, and the comparison is quadratic. */
enum {
    COMPARED_LENGTH = 128
};

static size_t edit_distance(const char *from, const char *to) {
    size_t from_length = strnlen(from, COMPARED_LENGTH);
    size_t to_length = strnlen(to, COMPARED_LENGTH);
    size_t row[COMPARED_LENGTH + 1] = {0};
    for (size_t j = 0; j <= to_length; j++) {
        row[j] = j;
    }
    for (size_t i = 1; i <= from_length; i++) {
        size_t diagonal = row[0];
        row[0] = i;
        for (size_t j = 1; j <= to_length; j++) {
            size_t replaced = diagonal + (from[i - 1] != to[j - 1]);
            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[to_length];
}

StringList text_nearest(Arena *arena, const char *wanted, StringList candidates, size_t most) {
    const char *lower_wanted = text_lower(arena, wanted);
    size_t farthest = MAX(2, strnlen(wanted, COMPARED_LENGTH) / 3);
    size_t *distances = arena_alloc(arena, candidates.count * sizeof *distances);
    for (size_t i = 0; i < candidates.count; i++) {
        const char *candidate = text_lower(arena, candidates.items[i]);
        size_t distance = edit_distance(lower_wanted, candidate);
        distances[i] = strstr(candidate, lower_wanted) ? MIN(distance, 1) : distance;
    }
    StringList nearest = {0};
    for (size_t distance = 0; distance <= farthest; distance++) {
        for (size_t i = 0; i < candidates.count && nearest.count < most; i++) {
            if (distances[i] == distance) {
                strings_add_once(arena, &nearest, candidates.items[i]);
            }
        }
    }
    return nearest;
}
