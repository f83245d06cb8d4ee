#include "cli/check/image/loading.h"

#include "cli/check/units.h"
#include "core/facts/host.h"
#include "core/knowledge/driver_symbols.h"

static Loader *with_configured_folders(Loader *loader) {
    Arena *arena = loader->arena;
    Loader *refreshed = arena_copy(arena, loader, sizeof *loader);
    StringList folders = loader_configured_folders(loader);
    refreshed->cache = (CacheEntries){0};
    FOR_EACH (folder, folders) {
        StringList paths = root_glob(arena, loader->root, *folder, "lib*.so*");
        FOR_EACH (path, paths) {
            LIST_PUSH(arena, &refreshed->cache, (CacheEntry){path_name(*path), *path});
        }
    }
    LIST_APPEND(arena, &refreshed->cache, loader->cache)
    return refreshed;
}

Loader *image_loader_as_built(Arena *arena, const SavedImage *image) {
    Host host = host_of_tree(arena, image->root);
    Loader *loader = loader_new(arena, image->root, host_variable(&host, "LD_LIBRARY_PATH"));
    loader->preloads = text_split(arena, host_variable(&host, "LD_PRELOAD"), ": ");
    loader_cache(loader);
    return loader;
}

ImageLoader image_loader(Arena *arena, const SavedImage *image) {
    Loader *loader = image_loader_as_built(arena, image);
    return (ImageLoader){image, loader, with_configured_folders(loader),
                         LIST_FIND(path, image->libraries, text_matches("libc.so.6 ld-musl-*", *path))};
}

bool image_starts(const Inventory *file) {
    return file->image->program && strcmp(path_name(file->image->program), path_name(file->inside)) == 0;
}

/* An image without a system may be only a part, to be copied into another, unless it starts this very file. */
static bool needs_a_system(const ImageLoader *image, const Inventory *file) {
    return image->has_system || image_starts(file);
}

/* Java unpacks the libraries of its jars and loads them in turn, and Python's frameworks load those of their wheels. */
static bool is_within_reach(Arena *arena, const char *asker, const char *copy) {
    const char *packages = text_matches("*/nvidia/*/lib/*", copy)
                               ? text_of_bytes(arena, bytes_of(copy, (size_t)(strstr(copy, "/nvidia/") + 1 - copy)))
                               : python_packages_folder(arena, copy);
    return (packages && text_starts_with(asker, packages)) ||
           (path_is_in_a_jar(asker) && (path_is_in_a_jar(copy) || text_matches("*/.javacpp/* */.djl.ai/*", copy)));
}

/* Start scripts and host programs bring libraries of their own, so another maker's counts wherever it lies. */
static const char *copy_to_bring(const ImageLoader *image, const Loader *loader, const Inventory *file,
                                 const char *soname) {
    const char **found =
        LIST_FIND(copy, image->image->libraries,
                  strcmp(path_name(*copy), soname) == 0 && !path_is_in_a_cache(*copy) &&
                      (!soname_is_cuda(soname) || is_within_reach(loader->arena, file->inside, *copy)) &&
                      loader_read(loader, *copy).elf.bytes.size);
    return found ? *found : NULL;
}

/* conda's Python gives its run path to every extension. */
static void add_interpreter(Loader *loader, const char *path) {
    Arena *arena = loader->arena;
    const char *packages = python_packages_folder(arena, path);
    const char *named = packages ? text_format(arena, "%s/../../../bin/python3", packages) : NULL;
    const char *python = named ? root_resolve(arena, loader->root, named) : NULL;
    if (python) {
        loader_add_loaded(loader, python, loader_read(loader, python));
    }
}

static void add_new_needs(Arena *arena, NeedList *needs, NeedList more) {
    FOR_EACH (need, more) {
        if (!LIST_FIND(known, *needs, strcmp(path_name(known->name), path_name(need->name)) == 0)) {
            LIST_PUSH(arena, needs, *need);
        }
    }
}

static NeedList first_needs(const ImageLoader *image, Loader *loader, const Inventory *file) {
    add_interpreter(loader, file->inside);
    NeedList needs = loader_start(loader, file->inside);
    const SharedObject *own = needs.items[0].found;
    StringList opened = own ? file_opens(loader->arena, file) : (StringList){0};
    FOR_EACH (soname, opened) {
        add_new_needs(loader->arena, &needs, loader_load(loader, *soname, own));
    }
    if (own && own->dynamic.interpreter && needs_a_system(image, file) &&
        !root_exists(loader->arena, loader->root, own->dynamic.interpreter)) {
        LIST_PUSH(loader->arena, &needs, loader_find(loader, own->dynamic.interpreter, own));
    }
    return needs;
}

/* cuDNN's front library opens its parts, which have needs of their own. */
static void add_cudnns_parts(Loader *loader, NeedList *needs, const SharedObject *front) {
    Arena *arena = loader->arena;
    StringList parts = root_glob(arena, loader->root, path_folder(arena, front->path),
                                 text_format(arena, "libcudnn_*.so.%d", soname_version(front->dynamic.soname).major));
    FOR_EACH (part, parts) {
        add_new_needs(arena, needs, loader_load(loader, *part, front));
    }
}

/* Whether the need, whose search has failed, is still to be judged. */
static bool bring(const ImageLoader *image, ImageLoad *load, NeedList *needs, size_t index, const Inventory *file) {
    Need *need = &needs->items[index];
    const char *copy = copy_to_bring(image, load->loader, file, need->name);
    if (!soname_is_cuda(need->name)) {
        load->lacks_only_a_path &= copy || !needs_a_system(image, file);
        return copy ? load->is_program : needs_a_system(image, file);
    }
    if (!copy || load->is_program) {
        load->lacks_only_a_path = false;
        return true;
    }
    NeedList more = loader_load(load->loader, copy, need->asker);
    *need = (Need){.name = need->name, .asker = need->asker, .found = more.items[0].found};
    add_new_needs(load->loader->arena, needs, more);
    load->relies_on_the_program = true;
    return true;
}

ImageLoad image_load(Arena *arena, const ImageLoader *image, const Loader *model, const Inventory *file) {
    Loader *loader = arena_copy(arena, model, sizeof *model);
    loader->arena = arena;
    NeedList needs = first_needs(image, loader, file);
    ImageLoad load = {loader, .is_program = needs.items[0].found && needs.items[0].found->dynamic.interpreter,
                      .lacks_only_a_path = true};
    NeedList judged = {0};
    for (size_t i = 0; i < needs.count; i++) {
        const Need *need = &needs.items[i];
        bool is_missing = i && !need->found && need->flaw < FLAW_EMPTY && !is_driver_library(need->name);
        load.lacks_only_a_path &= need->found || need->flaw < FLAW_EMPTY;
        if (is_missing && !bring(image, &load, &needs, i, file)) {
            continue;
        }
        const SharedObject *found = needs.items[i].found;
        LIST_PUSH(arena, &judged, needs.items[i]);
        if (found && found->dynamic.soname && text_starts_with(found->dynamic.soname, "libcudnn.so.")) {
            add_cudnns_parts(loader, &needs, found);
        }
    }
    load.facts = load_facts_find(loader, judged, NULL);
    load.facts.unmet = LIST_FILTER(arena, unmet, load.facts.unmet, !unmet->symbol || !is_driver_symbol(unmet->symbol));
    return load;
}
