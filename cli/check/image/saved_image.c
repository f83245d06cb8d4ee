#include "cli/check/image/saved_image.h"

#include "cli/check/image/manifests.h"
#include "cli/check/image/tree.h"

typedef struct {
    Arena *arena;
    Arena *scratch;
    const Harvest *from;
    Harvest *into;
    SavedImage *image;
    Tree *tree;
    size_t number; /* of the image, from 1 */
} Assembly;

bool path_is_in_a_cache(const char *path) {
    return text_matches("*/pkgs/*-[0-9]*-*/* */.cache/uv/* */.cache/pip/* */.cache/rattler/*", path);
}

/* `path` is the entry's own or that of a file nested in it, as made while its layer was read. */
static const char *path_inside(Arena *arena, TreeEntry entry, const char *path) {
    return text_format(arena, "%s%s", entry.path, path + strnlen(path, entry.file->path_length));
}

static const char *path_outside(const Assembly *assembly, const char *inside) {
    return text_format(assembly->arena, "%s!%s", assembly->image->path, inside);
}

static void add_library(const Assembly *assembly, const char *path) {
    if (strstr(path_name(path), ".so")) {
        LIST_PUSH(assembly->arena, &assembly->image->libraries, text_copy(assembly->arena, path));
    }
}

static void add_name(const Assembly *assembly, TreeEntry entry) {
    if (!entry.file) {
        add_library(assembly, entry.path);
        return;
    }
    Harvest own = harvest_part(assembly->from, entry.file->share);
    FOR_EACH (excerpt, own.excerpts) {
        const char *path = path_inside(assembly->scratch, entry, (*excerpt)->path);
        tree_put(assembly->tree, path, *excerpt);
        add_library(assembly, path);
    }
}

static void add_results(const Assembly *assembly, TreeEntry entry, bool is_repeat) {
    Arena *arena = assembly->arena;
    Harvest own = harvest_part(assembly->from, entry.file->share);
    FOR_EACH (read, own.files) {
        Inventory *file = arena_copy(arena, *read, sizeof *file);
        const char *inside = path_inside(arena, entry, file->path);
        file->path = path_outside(assembly, inside);
        file->is_repeat |= is_repeat;
        file->is_other_name |= entry.path != entry.file->listed_as;
        /* A file of an image that is stored in this one stays that image's. */
        file->inside = file->image ? file->inside : inside;
        file->image = file->image ? file->image : assembly->image;
        LIST_PUSH(arena, &assembly->into->files, file);
    }
    if (is_repeat) {
        return;
    }
    LIST_APPEND(arena, &assembly->into->images, own.images)
    FOR_EACH (read, own.unread) {
        Unread unread = *read;
        unread.path = path_outside(assembly, path_inside(arena, entry, read->path));
        unread.stops = read->stops ? path_outside(assembly, path_inside(arena, entry, read->stops)) : NULL;
        /* Languages ship their tests' samples of broken files. */
        bool is_a_sample = text_matches("*/test/* */tests/* */testdata/*", entry.path) &&
                           !assembly->image->unverified && !text_matches("*.so *.so.*", entry.path) &&
                           !path_is_a_jar(entry.path);
        unread.harmless |= is_a_sample || unread.is_unopened;
        LIST_PUSH(arena, &assembly->into->unread, unread);
    }
    LIST_APPEND(arena, &assembly->into->libraries, own.libraries)
}

/* A file with several names counts once, under one that is in use. */
static void add_visible_files(const Assembly *assembly) {
    TreeEntries entries = tree_list(assembly->scratch, assembly->tree);
    LIST_OF(LayerFile *) files = {0};
    LIST_OF(const char *) earlier_names = {0};
    FOR_EACH (entry, entries) {
        LayerFile *file = entry->file;
        add_name(assembly, *entry);
        if (file && file->listed_in != assembly->number) {
            LIST_PUSH(assembly->scratch, &files, file);
            LIST_PUSH(assembly->scratch, &earlier_names, file->listed_as);
            file->listed_in = assembly->number;
            file->listed_as = entry->path;
        } else if (file && path_is_in_a_cache(file->listed_as)) {
            file->listed_as = entry->path;
        }
    }
    for (size_t i = 0; i < files.count; i++) {
        const char *name = files.items[i]->listed_as;
        add_results(assembly, (TreeEntry){name, files.items[i]},
                    earlier_names.items[i] && strcmp(earlier_names.items[i], name) == 0);
    }
    FOR_EACH (entry, entries) {
        if (entry->file && entry->path != entry->file->listed_as && !path_is_in_a_cache(entry->path)) {
            add_results(assembly, *entry, true);
        }
    }
}

static const char *add_image(Assembly *assembly, const Manifest *manifest, const char *path, bool is_one_of_several) {
    Arena *arena = assembly->arena;
    assembly->number++;
    assembly->tree = tree_new(arena);
    FOR_EACH (layer, manifest->layers) {
        const char *misplaced = tree_apply(assembly->tree, (*layer)->layer);
        if (misplaced) {
            return text_format(arena, "is a damaged image: in the layer %s, %s lies too deep or behind a loop of links",
                               (*layer)->name, text_shortened(arena, misplaced, 200));
        }
    }
    tree_root(assembly->tree)->environment = text_copy_all(arena, manifest->environment);
    tree_root(assembly->tree)->working_folder =
        manifest->working_folder ? text_copy(arena, manifest->working_folder) : NULL;
    SavedImage *image = assembly->image = ARENA_NEW(arena, SavedImage);
    *image = (SavedImage){
        .path = text_copy(arena, path), .root = tree_root(assembly->tree), .unverified = manifest->unverified};
    image->program = manifest->program ? text_copy(arena, manifest->program) : NULL;
    const char *tag = manifest->tag ? manifest->tag : text_format(arena, "image %zu", assembly->number);
    image->name = is_one_of_several ? text_format(arena, "%s (%s)", path, tag) : image->path;
    LIST_PUSH(arena, &assembly->into->images, image);
    add_visible_files(assembly);
    return NULL;
}

/* A tar may hold other files beside an image. */
static void add_bystanders(const Assembly *assembly, const TarMembers *members, const char *folder) {
    HarvestMark next = members->start;
    FOR_EACH (member, members->all) {
        if (!member->link && (member->is_part || (text_starts_with(member->name, folder) &&
                                                  name_is_an_images(member->name + strlen(folder))))) {
            harvest_append(assembly->arena, assembly->into,
                           harvest_part(assembly->from, (Share){next, member->share.from}));
            next = member->share.to;
        }
    }
    harvest_append(assembly->arena, assembly->into,
                   harvest_part(assembly->from, (Share){next, harvest_mark(assembly->from)}));
}

const char *saved_images_assemble(Arena *arena, Harvest *harvest, const TarMembers *members, const char *folder) {
    SCOPED_ARENA(scratch);
    Harvest seen = {0};
    Assembly assembly = {arena, &scratch, harvest, &seen, .number = 0};
    Manifests manifests = manifests_read(members, folder, harvest);
    const char *flaw = manifests.flaw;
    FOR_EACH (manifest, manifests.own) {
        flaw = flaw ? flaw : add_image(&assembly, manifest, members->path, manifests.own.count > 1);
    }
    FOR_EACH (platform, manifests.foreign) {
        LIST_PUSH(arena, &seen.unread,
                  (Unread){.path = text_copy(arena, members->path),
                           .reason = text_format(arena, "also lists an image for %s, which is not read", *platform),
                           .harmless = true});
    }
    add_bystanders(&assembly, members, folder);
    harvest_rewind(harvest, members->start);
    if (!flaw) {
        harvest_append(arena, harvest, seen);
    }
    return flaw;
}

void saved_images_abandon(Harvest *harvest, const TarMembers *members) {
    HarvestMark kept = members->start;
    UnreadList unread = harvest->unread;
    /* Only what stopped the reading is still of interest. */
    if (unread.count > kept.unread && strcmp(unread_extent(&unread.items[unread.count - 1]), members->path) == 0) {
        unread.items[kept.unread++] = unread.items[unread.count - 1];
    }
    harvest_rewind(harvest, kept);
}
