/* The regular files under the paths given, each once, however many links lead to it. All is in the arena given. */
#pragma once

#include "cli/check/scan.h"

typedef struct DiskFile DiskFile;
typedef LIST_OF(DiskFile *) DiskFileList;

struct DiskFile {
    const char *path;
    size_t path_index; /* of the first path that led to it */
    uint64_t size;
    bool named;
    bool is_regular;    /* false for what only stands for a path that cannot be read */
    DiskFileList parts; /* for a folder that holds a saved image, which is read as one file */
    Harvest harvest;    /* so far, only why a path could not be followed */
};

typedef struct {
    DiskFileList files;    /* in the order of the paths, then of their names */
    DiskFileList *by_path; /* for each path, the files under it */
} Walk;

Walk walk_paths(Arena *arena, StringList paths);
