/* The few bytes of a file in an image that finding libraries depends on, kept after the rest has gone by. */
#pragma once

#include "cli/check/stream.h"
#include "core/formats/dynamic.h"

typedef struct {
    const char *path;
    uint64_t size; /* of the file that it stands for */
    Bytes pieces;
} FileExcerpt;

/* Enough to tell what kind of file it is. The arena owns each result, and a copy of the path. */
const FileExcerpt *excerpt_of_head(Arena *arena, const char *path, Bytes head);

/* What the loader reads of a program or library. `with_symbols` adds those that are named like NVIDIA's. */
const FileExcerpt *excerpt_of_elf(Arena *arena, const char *path, const Dynamic *dynamic, bool with_symbols);

/* For the loader's settings and the installers' records, the lines that are about libraries; NULL for other files. */
const FileExcerpt *excerpt_of_record(Arena *arena, const char *path, Stream *stream);

/* The file, with zeros for what was not kept, until the arena is released. Empty if there is no room for it. */
Bytes excerpt_bytes(Arena *arena, const FileExcerpt *excerpt);
