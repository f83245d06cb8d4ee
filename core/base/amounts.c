#include "core/base/amounts.h"

#include <inttypes.h>

const char *text_grouped(Arena *arena, uint64_t number) {
    const char *groups = "";
    for (; number >= 1000; number /= 1000) {
        groups = text_format(arena, ",%03" PRIu64 "%s", number % 1000, groups);
    }
    return text_format(arena, "%" PRIu64 "%s", number, groups);
}

const char *text_duration(Arena *arena, uint64_t milliseconds) {
    uint64_t seconds = milliseconds / 1000;
    if (seconds < 2) {
        return text_format(arena, "%" PRIu64 ".%" PRIu64 " s", seconds, milliseconds / 100 % 10);
    }
    if (seconds < 120) {
        return text_format(arena, "%" PRIu64 " s", seconds);
    }
    return seconds < 3600 ? text_format(arena, "%" PRIu64 " min %" PRIu64 " s", seconds / 60, seconds % 60)
                          : text_format(arena, "%" PRIu64 " h %" PRIu64 " min", seconds / 3600, seconds / 60 % 60);
}
