/* What the fuzz targets share. Each fuzz_NAME.c defines fuzz_input, and states with REQUIRE what holds for any input.
 */
#pragma once

#include "core/report/finding.h"

/* The arena is released after each input. */
void fuzz_input(Arena *arena, Bytes input);

/* NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(property) ((property) ? (void)0 : property_broken(#property, __FILE__, __LINE__))
_Noreturn void property_broken(const char *property, const char *file, int line);

/* Touches every byte, so that a sanitizer sees a view that reaches outside its input. `string` may be NULL. */
void require_readable(Bytes bytes);
void require_string(const char *string);

/* No control character but the newline. */
void require_printable(const char *text);

/* One line that another library reads as a JSON object. */
void require_json(const char *line);

/* Each line is such an object, or a complaint. */
void require_json_output(Arena *arena, const char *output);

/* Both forms of the finding are well formed. It may be NULL. */
void require_writable(const Finding *finding);

/* A file in memory with these contents, until the arena is released. Returns its path. */
const char *file_holding(Arena *arena, Bytes contents);

/* Runs a command of cudawhy, whose arguments end with NULL. Returns what it printed, on either stream. */
const char *command_output(Arena *arena, int (*command)(Arena *, int, char **), const char *name, ...)
    __attribute__((sentinel));
