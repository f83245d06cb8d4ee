#include "tests/fuzz/fuzz.h"

#include "cli/commands.h"
#include "core/report/writer.h"

#include <getopt.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    SCOPED_ARENA(arena);
    fuzz_input(&arena, bytes_slice(bytes_of(data, size), 0, size));
    return 0;
}

void property_broken(const char *property, const char *file, int line) {
    dprintf(STDERR_FILENO, "%s:%d: this does not hold: %s\n", file, line, property);
    abort();
}

void require_readable(Bytes bytes) {
    static volatile uint8_t seen;
    if (bytes.size) {
        seen = bytes.data[0] ^ bytes.data[bytes.size - 1];
    }
    (void)seen;
}

void require_string(const char *string) {
    if (string) {
        require_readable(bytes_of(string, strlen(string) + 1));
    }
}

/* Left out of the coverage, or the fuzzer would hunt for new lengths of text. */
#ifdef __clang__
__attribute__((no_sanitize("coverage")))
#endif
void require_printable(const char *text) {
    for (const uint8_t *letter = (const uint8_t *)text; *letter; letter++) {
        REQUIRE(*letter == '\n' || (*letter >= ' ' && *letter != 0x7F));
    }
}

void require_json(const char *line) {
    /* Jansson's integers are signed, and sizes read from a damaged file need not fit them. */
    json_t *record = json_loads(line, JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, NULL);
    REQUIRE(json_is_object(record));
    json_decref(record);
    require_printable(line);
    REQUIRE(strcspn(line, "\n") + 1 >= strlen(line));
}

void require_json_output(Arena *arena, const char *output) {
    StringList lines = text_split(arena, output, "\n");
    FOR_EACH (line, lines) {
        if (!text_starts_with(*line, "cudawhy: ")) {
            require_json(*line);
        }
    }
}

void require_writable(const Finding *finding) {
    if (finding) {
        require_printable(finding_as_text(finding, NULL, false));
        require_json(finding_as_json(finding, NULL));
    }
}

static void close_descriptor(void *descriptor) {
    close(*(int *)descriptor);
}

const char *file_holding(Arena *arena, Bytes contents) {
    int *descriptor = arena_defer(arena, sizeof *descriptor, close_descriptor);
    *descriptor = memfd_create("input", 0);
    REQUIRE(!contents.size || write(*descriptor, contents.data, contents.size) == (ssize_t)contents.size);
    return text_format(arena, "/proc/self/fd/%d", *descriptor);
}

const char *command_output(Arena *arena, int (*command)(Arena *, int, char **), const char *name, ...) {
    LIST_OF(char *) words = {0};
    va_list arguments;
    va_start(arguments, name);
    for (const char *word = name; word; word = va_arg(arguments, const char *)) {
        LIST_PUSH(arena, &words, text_copy(arena, word));
    }
    va_end(arguments);

    char *printed = NULL;
    size_t size = 0;
    FILE *streams[] = {stdout, stderr};
    stdout = stderr = open_memstream(&printed, &size);
    optind = 0;
    int status = command(arena, (int)words.count, words.items);
    fclose(stdout);
    stdout = streams[0];
    stderr = streams[1];

    const char *output = text_copy(arena, printed);
    free(printed);
    REQUIRE(strlen(output) == size);
    REQUIRE(status >= EXIT_NOTHING_FOUND && status <= EXIT_COULD_NOT);
    require_printable(output);
    return output;
}
