#include "cli/check/image/tree.h"

#define WHITEOUT ".wh."
#define OPAQUE_WHITEOUT ".wh..wh..opq"

enum {
    MOST_LINKS = 255, /* as in the unpackers */
    DEEPEST = 1000
};

typedef struct Node Node;

struct Node {
    Node *parent;
    LIST_OF(Node *) children; /* sorted */
    const char *target;       /* of a link */
    LayerFile *file;
    const FileExcerpt *excerpt;
    unsigned layer; /* the last that made it, or anything in it */
    uint16_t depth;
    bool is_folder;
    char name[];
};

struct Tree {
    Root root; /* first, so that the reader can get from it to the tree */
    Arena *arena;
    Node *top;
    unsigned layer; /* that is being applied */
};

/* Where the child of that name is, or would go. */
static size_t place_in(const Node *folder, const char *name) {
    size_t low = 0;
    for (size_t high = folder->children.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (strcmp(folder->children.items[middle]->name, name) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static Node *child_of(const Node *folder, const char *name) {
    size_t place = place_in(folder, name);
    return place < folder->children.count && strcmp(folder->children.items[place]->name, name) == 0
               ? folder->children.items[place]
               : NULL;
}

static void remove_child(Node *folder, const char *name) {
    if (child_of(folder, name)) {
        Node **place = folder->children.items + place_in(folder, name);
        Node **end = folder->children.items + --folder->children.count;
        memmove((void *)place, (void *)(place + 1), (size_t)(end - place) * sizeof(Node *));
    }
}

/* It replaces whatever has that name. */
static Node *add_child(Tree *tree, Node *folder, const char *name, bool is_folder) {
    Node *node = arena_alloc(tree->arena, sizeof *node + strlen(name) + 1);
    *node = (Node){.parent = folder, .depth = folder->depth + 1, .is_folder = is_folder};
    memcpy(node->name, name, strlen(name) + 1);
    remove_child(folder, name);
    size_t place = place_in(folder, name);
    LIST_PUSH(tree->arena, &folder->children, node);
    Node **items = folder->children.items;
    memmove((void *)(items + place + 1), (void *)(items + place),
            (folder->children.count - 1 - place) * sizeof(Node *));
    return items[place] = node;
}

static void stamp(const Tree *tree, Node *node) {
    for (; node && node->layer != tree->layer; node = node->parent) {
        node->layer = tree->layer;
    }
}

/* An entry's name is cleaned as text first, so that ".." cannot lead out. Empty for the top itself. */
static StringList clean_parts(Arena *arena, const char *name) {
    StringList parts = {0};
    char *rest = text_copy(arena, name);
    for (const char *part; (part = strsep(&rest, "/"));) {
        if (strcmp(part, "..") == 0) {
            parts.count -= parts.count > 0;
        } else if (*part && strcmp(part, ".") != 0) {
            LIST_PUSH(arena, &parts, part);
        }
    }
    return parts;
}

/* What one part of a path leads to, without following a link. With `makes`, a folder is added where there is none. */
static Node *step_into(Tree *tree, Node *folder, const char *part, bool makes) {
    if (!*part || text_has_word(". ..", part)) {
        return strcmp(part, "..") == 0 && folder->parent ? folder->parent : folder;
    }
    Node *child = child_of(folder, part);
    if (child && (child->target || child->is_folder)) {
        return child;
    }
    return makes && folder->depth < DEEPEST ? add_child(tree, folder, part, true) : NULL;
}

/* Follows links, inside the tree. */
static Node *folder_at(Arena *scratch, Tree *tree, const char *path, bool makes) {
    Node *node = tree->top;
    char *rest = text_copy(scratch, path);
    int links = 0;
    for (const char *part; node && links <= MOST_LINKS && (part = strsep(&rest, "/"));) {
        node = step_into(tree, node, part, makes);
        if (node && node->target) {
            rest = text_format(scratch, "%s/%s", node->target, rest ? rest : "");
            node = *node->target == '/' ? tree->top : node->parent;
            links++;
        }
    }
    return links > MOST_LINKS ? NULL : node;
}

/* Sets `name` to the last part of the path; to NULL for the top, which is then the result. */
static Node *parent_at(Arena *scratch, Tree *tree, const char *path, bool makes, const char **name) {
    StringList parts = clean_parts(scratch, path);
    *name = parts.count ? parts.items[--parts.count] : NULL;
    return folder_at(scratch, tree, text_join(scratch, parts, "/"), makes);
}

static Node *node_at(Tree *tree, const char *path) {
    SCOPED_ARENA(scratch);
    const char *name = NULL;
    Node *folder = parent_at(&scratch, tree, path, false, &name);
    return folder && name ? child_of(folder, name) : folder;
}

/* A whiteout removes only what the lower layers put there, wherever it stands among its own layer's entries. */
/* NOLINTNEXTLINE(misc-no-recursion): DEEPEST bounds it */
static void empty_of_lower_layers(const Tree *tree, Node *folder) {
    size_t kept = 0;
    FOR_EACH (child, folder->children) {
        if ((*child)->layer == tree->layer) {
            empty_of_lower_layers(tree, *child);
            folder->children.items[kept++] = *child;
        }
    }
    folder->children.count = kept;
}

static void white_out(const Tree *tree, Node *folder, const char *whiteout) {
    Node *node = strcmp(whiteout, OPAQUE_WHITEOUT) == 0 ? folder : child_of(folder, whiteout + strlen(WHITEOUT));
    if (node && (node == folder || node->layer == tree->layer)) {
        empty_of_lower_layers(tree, node);
    } else if (node) {
        remove_child(folder, node->name);
    }
}

/* False if the entry has no place in a file system. */
static bool apply_entry(Tree *tree, LayerEntry entry) {
    SCOPED_ARENA(scratch);
    bool is_whiteout = text_starts_with(path_name(entry.name), WHITEOUT);
    const char *name = NULL;
    Node *folder = parent_at(&scratch, tree, entry.name, !is_whiteout, &name);
    if (!folder || !name || is_whiteout) {
        if (folder && name) {
            white_out(tree, folder, name);
        }
        return folder || is_whiteout;
    }
    if (entry.kind == TAR_HARD_LINK) {
        const Node *first = node_at(tree, entry.target);
        entry.kind = first && first->target ? TAR_LINK : TAR_FILE;
        entry.target = first ? first->target : NULL;
        entry.file = first ? first->file : NULL;
    }
    Node *node = child_of(folder, name);
    if (entry.kind == TAR_FILE && !entry.file) {
        remove_child(folder, name);
        node = folder;
    } else if (entry.kind != TAR_FOLDER || !node || !node->is_folder) {
        node = add_child(tree, folder, name, entry.kind == TAR_FOLDER);
        node->target = entry.kind == TAR_LINK ? text_copy(tree->arena, entry.target) : NULL;
        node->file = entry.file;
    }
    stamp(tree, node);
    return node->depth < DEEPEST;
}

const char *tree_apply(Tree *tree, const Layer *layer) {
    SCOPED_ARENA(scratch);
    LayerCursor cursor = {.name.arena = &scratch};
    tree->layer++;
    for (LayerEntry entry; layer_next(layer, &cursor, &entry);) {
        if (!apply_entry(tree, entry)) {
            return text_copy(tree->arena, entry.name);
        }
    }
    return NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): DEEPEST bounds it */
static void list_folder(Arena *arena, const Node *folder, const char *path, TreeEntries *entries) {
    FOR_EACH (child, folder->children) {
        SCOPED_ARENA(scratch);
        const char *own = text_format(&scratch, "%s/%s", path, (*child)->name);
        if ((*child)->file || ((*child)->target && strstr((*child)->name, ".so"))) {
            LIST_PUSH(arena, entries, (TreeEntry){text_copy(arena, own), (*child)->file});
        }
        list_folder(arena, *child, own, entries);
    }
}

TreeEntries tree_list(Arena *arena, const Tree *tree) {
    TreeEntries entries = {0};
    list_folder(arena, tree->top, "", &entries);
    return entries;
}

void tree_put(Tree *tree, const char *path, const FileExcerpt *excerpt) {
    SCOPED_ARENA(scratch);
    const char *name = NULL;
    Node *folder = parent_at(&scratch, tree, path, true, &name);
    if (folder && name) {
        Node *node = child_of(folder, name);
        (node ? node : add_child(tree, folder, name, false))->excerpt = excerpt;
    }
}

static bool look_up(const Root *root, const char *path, struct stat *status, const char **target) {
    const Node *node = node_at((Tree *)root, path);
    if (node) {
        *status = (struct stat){.st_mode = node->is_folder ? S_IFDIR : S_IFREG,
                                .st_size = node->excerpt ? (off_t)node->excerpt->size : 0};
        *target = node->target;
    }
    return node;
}

static Bytes contents(Arena *arena, const Root *root, const char *path) {
    const Node *node = node_at((Tree *)root, path);
    return node && node->excerpt ? excerpt_bytes(arena, node->excerpt) : (Bytes){0};
}

static StringList names(Arena *arena, const Root *root, const char *path) {
    const Node *node = node_at((Tree *)root, path);
    StringList all = {0};
    for (size_t i = 0; node && i < node->children.count; i++) {
        LIST_PUSH(arena, &all, node->children.items[i]->name);
    }
    return all;
}

Tree *tree_new(Arena *arena) {
    static const RootReader reader = {look_up, contents, names};
    Tree *tree = ARENA_NEW(arena, Tree);
    *tree = (Tree){.root.reader = &reader, .arena = arena, .top = arena_alloc(arena, sizeof(Node) + 1)};
    tree->top->is_folder = true;
    return tree;
}

Root *tree_root(Tree *tree) {
    return &tree->root;
}
