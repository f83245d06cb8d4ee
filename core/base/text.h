/* Building and taking apart strings. Results belong to the arena. Nothing here depends on the host's locale. */
#pragma once

#include "core/base/bytes.h"
#include "core/base/list.h"

#include <stdarg.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* A string under construction. Start with `Text text = {.arena = arena}`. */
typedef struct {
    Arena *arena;
    char *data;
    size_t length;
    size_t capacity;
} Text;

void text_add(Text *text, const char *format, ...) PRINTF_LIKE(2);
void text_add_bytes(Text *text, Bytes bytes);
const char *text_string(const Text *text);

char *text_format(Arena *arena, const char *format, ...) PRINTF_LIKE(2);
char *text_vformat(Arena *arena, const char *format, va_list arguments) __attribute__((format(printf, 2, 0)));

/* In a function that takes a format: the arguments after `last`, formatted by it. */
#define TEXT_OF_ARGUMENTS(arena, last)                                                                                 \
    ({                                                                                                                 \
        va_list arguments_;                                                                                            \
        va_start(arguments_, last);                                                                                    \
        char *formatted_ = text_vformat(arena, last, arguments_);                                                      \
        va_end(arguments_);                                                                                            \
        formatted_;                                                                                                    \
    })

char *text_copy(Arena *arena, const char *string);
StringList text_copy_all(Arena *arena, StringList strings);
char *text_of_bytes(Arena *arena, Bytes bytes);

char *text_trim(Arena *arena, const char *string);

/* If it is longer than `size` bytes: as many whole characters as fit, and then "...". */
const char *text_shortened(Arena *arena, const char *string, size_t size);

char *text_lower(Arena *arena, const char *string);

/* Splits at any of `separators`, trims the parts and drops the empty ones. NULL has no parts. */
StringList text_split(Arena *arena, const char *string, const char *separators);
const char *text_join(Arena *arena, StringList parts, const char *separator);

/* "a", "a or b", "a, b or c", for the conjunction "or". */
const char *text_series(Arena *arena, StringList parts, const char *conjunction);

/* "1 fatbin", "2 fatbins". */
const char *text_count(Arena *arena, size_t count, const char *noun);

/* "512 bytes", "1.5 GiB". */
const char *text_size(Arena *arena, uint64_t bytes);

/* One shell word that means exactly `string`, on one line. */
const char *text_shell_quote(Arena *arena, const char *string);

bool text_starts_with(const char *string, const char *prefix);
bool text_ends_with(const char *string, const char *suffix);

/* Whether it is one of the `words`, which are separated by spaces. */
bool text_has_word(const char *words, const char *word);

/* Whether any of these shell patterns, which may be NULL, matches. One without a slash is for the path's last part. */
bool text_matches(const char *patterns, const char *path);

/* The last part of a path, which it points into, and all before that. */
const char *path_name(const char *path);
const char *path_folder(Arena *arena, const char *path);

/* Up to `most` candidates that are spelled like `wanted` or contain it, nearest first. Letter case is ignored. */
StringList text_nearest(Arena *arena, const char *wanted, StringList candidates, size_t most);
