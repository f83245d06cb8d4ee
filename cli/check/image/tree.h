/* The files that a container of an image sees: its layers, applied as the OCI specification says.
 * It has all folders and links, and of the files only those from which something was harvested. */
#pragma once

#include "cli/check/image/layer.h"
#include "core/facts/root.h"

typedef struct Tree Tree;

/* The arena owns it. */
Tree *tree_new(Arena *arena);

/* Returns NULL, or the name of an entry that lies too deep or behind a loop of links. */
const char *tree_apply(Tree *tree, const Layer *layer);

typedef struct {
    const char *path;
    LayerFile *file; /* NULL for a link */
} TreeEntry;

typedef LIST_OF(TreeEntry) TreeEntries;

/* Each name of each file, and each link that is named as a library, in order. */
TreeEntries tree_list(Arena *arena, const Tree *tree);

/* Gives the file at `path`, which is added if it is new, its contents. */
void tree_put(Tree *tree, const char *path, const FileExcerpt *excerpt);

Root *tree_root(Tree *tree);
