#include "core/base/version.h"

#include "core/base/text.h"

#include <stdlib.h>

enum {
    MOST_DIGITS = 8
};

static size_t digits_at(const char *text) {
    return strspn(text, "0123456789");
}

Version version_read(const char *text, const char **end) {
    Version version = {0};
    int *const parts[] = {&version.major, &version.minor, &version.patch};
    for (size_t i = 0; i < COUNT_OF(parts) && (i == 0 || *text == '.'); i++) {
        const char *number = text + (i > 0);
        size_t digits = digits_at(number);
        if (digits == 0 || digits > MOST_DIGITS) {
            break;
        }
        *parts[i] = (int)strtol(number, NULL, 10);
        version.parts++;
        text = number + digits;
    }
    if (end) {
        *end = text;
    }
    return version;
}

Version version_parse(const char *text) {
    const char *end = NULL;
    Version version = version_read(text, &end);
    if (version.parts == 3 && *end == '.' && digits_at(end + 1)) {
        end += 1 + digits_at(end + 1);
    }
    return *end ? (Version){0} : version;
}

Version version_of_cuda(int number) {
    return number > 0 ? VERSION2(number / 1000, number % 1000 / 10) : (Version){0};
}

int version_compare(Version left, Version right) {
    if (left.major != right.major) {
        return left.major - right.major;
    }
    return left.minor != right.minor ? left.minor - right.minor : left.patch - right.patch;
}

const char *version_text(Arena *arena, Version version) {
    switch (version.parts) {
    case 0:
        return "unknown";
    case 1:
        return text_format(arena, "%d", version.major);
    case 2:
        return text_format(arena, "%d.%d", version.major, version.minor);
    default:
        return text_format(arena, "%d.%d.%d", version.major, version.minor, version.patch);
    }
}
