#include "core/facts/root.h"

#include "core/facts/file.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_LINKS = 40 /* as in Linux */
};

const Root *root_in_folder(Arena *arena, const char *folder) {
    return folder ? arena_copy(arena, &(Root){.folder = folder}, sizeof(Root)) : NULL;
}

static bool is_in_memory(const Root *root) {
    return root && root->reader;
}

/* Fails as readlink does. In a tree, the path's folders must not be links. */
static const char *read_link(Arena *arena, const Root *root, const char *path) {
    if (is_in_memory(root)) {
        const char *target = NULL;
        errno = root->reader->look_up(root, path, &(struct stat){0}, &target) ? EINVAL : ENOENT;
        return target;
    }
    char target[PATH_MAX];
    ssize_t length = readlink(root ? text_format(arena, "%s%s", root->folder, path) : path, target, sizeof target);
    return length > 0 ? text_of_bytes(arena, bytes_of(target, (size_t)length)) : NULL;
}

static const char *resolve_in_tree(Arena *arena, const Root *root, const char *path) {
    const char *walked = "";
    int links = 0;
    if (*path != '/' && root->working_folder) {
        path = text_format(arena, "%s/%s", root->working_folder, path);
    }
    while (*(path += strspn(path, "/"))) {
        int length = (int)strcspn(path, "/");
        const char *next = text_format(arena, "%s/%.*s", walked, length, path);
        path += length;
        if (text_ends_with(next, "/..")) {
            walked = strrchr(walked, '/') > walked ? path_folder(arena, walked) : "";
        } else if (!text_ends_with(next, "/.")) {
            const char *target = read_link(arena, root, next);
            if (!target && errno != EINVAL) {
                return NULL;
            }
            if (!target) {
                walked = next;
            } else if (++links > MOST_LINKS) {
                errno = ELOOP;
                return NULL;
            } else {
                walked = *target == '/' ? "" : walked;
                path = text_format(arena, "%s%s", target, path);
            }
        }
    }
    return *walked ? walked : "/";
}

const char *root_resolve(Arena *arena, const Root *root, const char *path) {
    if (root) {
        return resolve_in_tree(arena, root, path);
    }
    char resolved[PATH_MAX];
    return realpath(path, resolved) ? text_copy(arena, resolved) : NULL;
}

const char *root_host_path(Arena *arena, const Root *root, const char *path) {
    if (!root) {
        return path;
    }
    errno = ENOENT;
    const char *resolved = root->folder ? resolve_in_tree(arena, root, path) : NULL;
    return resolved ? text_format(arena, "%s%s", root->folder, resolved) : NULL;
}

bool root_stat(Arena *arena, const Root *root, const char *path, struct stat *status) {
    if (is_in_memory(root)) {
        path = resolve_in_tree(arena, root, path);
        return path && root->reader->look_up(root, path, status, &(const char *){NULL});
    }
    const char *host_path = root_host_path(arena, root, path);
    return host_path && stat(host_path, status) == 0;
}

bool root_exists(Arena *arena, const Root *root, const char *path) {
    struct stat status;
    return root_stat(arena, root, path, &status);
}

bool root_map(Arena *arena, const Root *root, const char *path, Bytes *contents) {
    *contents = (Bytes){0};
    if (!is_in_memory(root)) {
        const char *host_path = root_host_path(arena, root, path);
        return host_path && file_map(arena, host_path, contents);
    }
    struct stat status;
    if (!root_stat(arena, root, path, &status)) {
        return false;
    }
    *contents = root->reader->contents(arena, root, resolve_in_tree(arena, root, path));
    errno = S_ISDIR(status.st_mode) ? EISDIR : ENOMEM;
    return S_ISREG(status.st_mode) && contents->size == (size_t)status.st_size;
}

const char *root_text(Arena *arena, const Root *root, const char *path) {
    if (is_in_memory(root)) {
        Bytes contents;
        return root_map(arena, root, path, &contents) ? text_of_bytes(arena, contents) : NULL;
    }
    const char *host_path = root_host_path(arena, root, path);
    return host_path ? file_text(arena, host_path) : NULL;
}

static StringList matching_names(Arena *arena, const Root *root, const char *path, const char *pattern) {
    const char *found = is_in_memory(root) ? resolve_in_tree(arena, root, path) : root_host_path(arena, root, path);
    if (!found || !is_in_memory(root)) {
        return found ? folder_names(arena, found, pattern) : (StringList){0};
    }
    StringList names = root->reader->names(arena, root, found);
    return LIST_FILTER(arena, name, names, !pattern || fnmatch(pattern, *name, FNM_PERIOD) == 0);
}

StringList root_names(Arena *arena, const Root *root, const char *path) {
    return matching_names(arena, root, path, NULL);
}

const char *root_link_target(Arena *arena, const Root *root, const char *path) {
    const char *folder = root ? resolve_in_tree(arena, root, path_folder(arena, path)) : path_folder(arena, path);
    return folder ? read_link(arena, root, text_format(arena, "%s/%s", folder, path_name(path))) : NULL;
}

static void add_matches(Arena *arena, const Root *root, const char *folder, const char *pattern, StringList *matches) {
    StringList names = {0};
    if (strpbrk(pattern, "*?[")) {
        names = matching_names(arena, root, folder, pattern);
    } else {
        LIST_PUSH(arena, &names, pattern);
    }
    FOR_EACH (name, names) {
        const char *path = text_format(arena, "%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/", *name);
        if (root_exists(arena, root, path)) {
            LIST_PUSH(arena, matches, path);
        }
    }
}

StringList root_glob(Arena *arena, const Root *root, const char *folder, const char *pattern) {
    StringList paths = {0};
    LIST_PUSH(arena, &paths, folder);
    StringList parts = text_split(arena, pattern, "/");
    FOR_EACH (part, parts) {
        StringList matches = {0};
        FOR_EACH (path, paths) {
            add_matches(arena, root, *path, *part, &matches);
        }
        paths = matches;
    }
    return paths;
}
