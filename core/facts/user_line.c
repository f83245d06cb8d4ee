#include "core/facts/user_line.h"

#include "core/facts/file.h"
#include "core/facts/root.h"

#include <sys/stat.h>

enum {
    LARGEST_SOURCE = 4 << 20,
    LONGEST_STATEMENT = 100
};

static const char *statement_in(Arena *arena, const char *file, uint32_t line, time_t made) {
    struct stat status;
    Bytes rest;
    Arena *scratch = arena_child(arena);
    if (!line || stat(file, &status) != 0 || !S_ISREG(status.st_mode) || status.st_mtime > made ||
        !file_read(scratch, file, LARGEST_SOURCE, &rest)) {
        return NULL;
    }
    Bytes newline = bytes_of_string("\n");
    while (--line && rest.size) {
        rest = bytes_from(bytes_find(rest, newline), 1);
    }
    char *text =
        text_trim(arena, text_of_bytes(scratch, bytes_at_most(rest, rest.size - bytes_find(rest, newline).size)));
    arena_release(scratch);
    for (char *tab = text; (tab = strchr(tab, '\t'));) {
        *tab = ' ';
    }
    return *text ? text_shortened(arena, text, LONGEST_STATEMENT) : NULL;
}

UserLine user_line_in_source(Arena *arena, const Root *root, const char *file, uint32_t line, time_t made) {
    /* A relative name was meant for a folder that the process may have left. */
    if (file[0] != '/') {
        return (UserLine){.file = file, .line = line};
    }
    if (root) {
        const char *outside = root_host_path(arena, root, file);
        return (UserLine){
            .file = file, .line = line, .statement = outside ? statement_in(arena, outside, line, made) : NULL};
    }
    const char *path = strstr(file, "/./") || strstr(file, "/../") ? path_resolve(arena, file) : file;
    const char *folder = text_format(arena, "%s/", path_resolve(arena, "."));
    return (UserLine){.file = text_starts_with(path, folder) ? path + strlen(folder) : path,
                      .line = line,
                      .statement = statement_in(arena, path, line, made)};
}

static const char *place_text(Arena *arena, UserLine line, const char *file) {
    if (file) {
        return line.line ? text_format(arena, "%s:%u", file, line.line) : file;
    }
    return line.function ? text_format(arena, "%s (%s)", line.function, line.object) : line.object;
}

const char *user_line_text(Arena *arena, UserLine line) {
    const char *place = place_text(arena, line, line.file);
    if (line.statement) {
        return text_format(arena, "%s, %s", place, line.statement);
    }
    return line.file && line.function && line.function[0] != '<' ? text_format(arena, "%s, in %s", place, line.function)
                                                                 : place;
}

static const char *after_preposition(Arena *arena, UserLine line, const char *text) {
    return text ? text_format(arena, "%s %s", line.file ? "at" : "in", text) : NULL;
}

const char *user_line_phrase(Arena *arena, UserLine line) {
    return after_preposition(arena, line, user_line_text(arena, line));
}

const char *user_line_brief(Arena *arena, UserLine line) {
    return after_preposition(arena, line, place_text(arena, line, line.file ? path_name(line.file) : NULL));
}

const char *user_line_after(Arena *arena, const char *lead, UserLine line) {
    return user_line_known(line) ? text_format(arena, "%s %s", lead, user_line_brief(arena, line)) : "";
}
