/* Reading a machine's files, or those of a tree that stands for one.
 *
 * `root` is the tree, or NULL for this machine. Paths are as a process inside the tree would see them: links and ".."
 * resolve inside it, never outside. Results belong to the arena. */
#pragma once

#include "core/base/text.h"

#include <sys/stat.h>

typedef struct Root Root;

/* How to read a tree that exists only in memory. These are given paths whose folders are not links. */
typedef struct {
    /* False if there is nothing at the path. Sets the type and the size and, for a link, `target`. */
    bool (*look_up)(const Root *root, const char *path, struct stat *status, const char **target);
    Bytes (*contents)(Arena *arena, const Root *root, const char *path);
    StringList (*names)(Arena *arena, const Root *root, const char *path); /* sorted */
} RootReader;

struct Root {
    const char *folder;       /* that it is unpacked in; NULL if it has a reader */
    const RootReader *reader; /* NULL if it has a folder */
    StringList environment;   /* with a reader: what a process in it starts with, and where */
    const char *working_folder;
};

/* NULL for a NULL folder. */
const Root *root_in_folder(Arena *arena, const char *folder);

/* Absolute and without links, as seen from inside. NULL, with errno set, if it does not exist. */
const char *root_resolve(Arena *arena, const Root *root, const char *path);

/* What to hand to open() or stat() for `path`. NULL, with errno set, if a tree does not have it on disk. */
const char *root_host_path(Arena *arena, const Root *root, const char *path);

/* These follow links, and fail as their namesakes in core/facts/file.h do. */
bool root_stat(Arena *arena, const Root *root, const char *path, struct stat *status);
bool root_exists(Arena *arena, const Root *root, const char *path);
bool root_map(Arena *arena, const Root *root, const char *path, Bytes *contents);
const char *root_text(Arena *arena, const Root *root, const char *path);
StringList root_names(Arena *arena, const Root *root, const char *path);

/* What the link at `path` says; NULL if it is not a link. */
const char *root_link_target(Arena *arena, const Root *root, const char *path);

/* The existing paths under `folder` that match `pattern`, sorted. Only `pattern` may have wildcards. */
StringList root_glob(Arena *arena, const Root *root, const char *folder, const char *pattern);
