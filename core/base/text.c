#include "core/base/text.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/param.h>

static const char spaces[] = " \t\r\n\v\f";

void text_add_bytes(Text *text, Bytes bytes) {
    if (!bytes.size) {
        return;
    }
    if (!text->data || text->length + bytes.size >= text->capacity) {
        text->capacity = 2 * (text->length + bytes.size) + 64;
        char *larger = arena_alloc(text->arena, text->capacity);
        text->data = memcpy(larger, text_string(text), text->length);
    }
    memcpy(text->data + text->length, bytes.data, bytes.size);
    text->length += bytes.size;
}

void text_add(Text *text, const char *format, ...) {
    text_add_bytes(text, bytes_of_string(TEXT_OF_ARGUMENTS(text->arena, format)));
}

const char *text_string(const Text *text) {
    return text->data ? text->data : "";
}

char *text_vformat(Arena *arena, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    size_t size = length < 0 ? 1 : (size_t)length + 1;
    char *string = arena_alloc(arena, size);
    vsnprintf(string, size, format, arguments);
    return string;
}

char *text_format(Arena *arena, const char *format, ...) {
    return TEXT_OF_ARGUMENTS(arena, format);
}

char *text_copy(Arena *arena, const char *string) {
    return arena_copy(arena, string, strlen(string) + 1);
}

StringList text_copy_all(Arena *arena, StringList strings) {
    StringList copies = {0};
    FOR_EACH (string, strings) {
        LIST_PUSH(arena, &copies, text_copy(arena, *string));
    }
    return copies;
}

char *text_of_bytes(Arena *arena, Bytes bytes) {
    char *string = arena_alloc(arena, bytes.size + 1);
    return bytes.size ? memcpy(string, bytes.data, bytes.size) : string;
}

static char *trimmed(Arena *arena, const char *start, size_t length) {
    while (length && strchr(spaces, start[0])) {
        start++;
        length--;
    }
    while (length && strchr(spaces, start[length - 1])) {
        length--;
    }
    return text_of_bytes(arena, bytes_of(start, length));
}

char *text_trim(Arena *arena, const char *string) {
    return trimmed(arena, string, strlen(string));
}

char *text_lower(Arena *arena, const char *string) {
    char *lower = text_copy(arena, string);
    for (char *letter = lower; *letter; letter++) {
        if (*letter >= 'A' && *letter <= 'Z') {
            *letter += 'a' - 'A';
        }
    }
    return lower;
}

StringList text_split(Arena *arena, const char *string, const char *separators) {
    StringList parts = {0};
    while (string && *string) {
        size_t length = strcspn(string, separators);
        const char *part = trimmed(arena, string, length);
        if (*part) {
            LIST_PUSH(arena, &parts, part);
        }
        string += length + (string[length] != '\0');
    }
    return parts;
}

static const char *joined(Arena *arena, StringList parts, const char *separator, const char *last_separator) {
    Text text = {.arena = arena};
    for (size_t i = 0; i < parts.count; i++) {
        if (i) {
            text_add_bytes(&text, bytes_of_string(i + 1 == parts.count ? last_separator : separator));
        }
        text_add_bytes(&text, bytes_of_string(parts.items[i]));
    }
    return text_string(&text);
}

const char *text_join(Arena *arena, StringList parts, const char *separator) {
    return joined(arena, parts, separator, separator);
}

const char *text_series(Arena *arena, StringList parts, const char *conjunction) {
    return joined(arena, parts, ", ", text_format(arena, " %s ", conjunction));
}

const char *text_count(Arena *arena, size_t count, const char *noun) {
    return text_format(arena, "%zu %s%s", count, noun, count == 1 ? "" : "s");
}

const char *text_size(Arena *arena, uint64_t bytes) {
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    if (bytes < 1024) {
        return text_count(arena, bytes, "byte");
    }
    size_t unit = 0;
    while (bytes >= UINT64_C(1024) * 1024) {
        bytes /= 1024;
        unit++;
    }
    uint64_t tenths = (bytes * 10 + 512) / 1024;
    if (tenths % 10 == 0) {
        return text_format(arena, "%" PRIu64 " %s", tenths / 10, units[unit]);
    }
    return text_format(arena, "%" PRIu64 ".%" PRIu64 " %s", tenths / 10, tenths % 10, units[unit]);
}

bool text_starts_with(const char *string, const char *prefix) {
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *string, const char *suffix) {
    size_t length = strlen(string);
    return length >= strlen(suffix) && strcmp(string + length - strlen(suffix), suffix) == 0;
}

bool text_has_word(const char *words, const char *word) {
    for (size_t length = 0; *(words += strspn(words, " ")); words += length) {
        length = strcspn(words, " ");
        if (length == strlen(word) && memcmp(words, word, length) == 0) {
            return true;
        }
    }
    return false;
}

const char *text_shortened(Arena *arena, const char *string, size_t size) {
    if (strlen(string) <= size) {
        return string;
    }
    while (size && (string[size] & 0xc0) == 0x80) {
        size--;
    }
    return text_format(arena, "%.*s...", (int)size, string);
}

bool text_matches(const char *patterns, const char *path) {
    char pattern[NAME_MAX + 1];
    for (size_t length = 0; patterns && *(patterns += strspn(patterns, " ")); patterns += length) {
        length = strcspn(patterns, " ");
        *(char *)mempcpy(pattern, patterns, MIN(length, NAME_MAX)) = '\0';
        if (fnmatch(pattern, strchr(pattern, '/') ? path : path_name(path), 0) == 0) {
            return true;
        }
    }
    return false;
}

const char *path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_folder(Arena *arena, const char *path) {
    const char *slash = strrchr(path, '/');
    if (!slash) {
        return ".";
    }
    return slash == path ? "/" : text_of_bytes(arena, bytes_of(path, (size_t)(slash - path)));
}
