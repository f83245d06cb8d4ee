#include "core/facts/loader.h"

#include "core/facts/root.h"

#include <ctype.h>
#include <errno.h>

#if defined(__aarch64__)
#define THIS_MACHINE EM_AARCH64
#else
#define THIS_MACHINE EM_X86_64
#endif

enum {
    MOST_NEEDS = 2048,
    MOST_CONFIGURATION_FILES = 256
};

Loader *loader_new(Arena *arena, const Root *root, const char *library_path) {
    Loader *loader = ARENA_NEW(arena, Loader);
    *loader = (Loader){.arena = arena, .root = root, .library_path = library_path, .machine = THIS_MACHINE};
    return loader;
}

static bool answers_to(const SharedObject *object, const char *name) {
    return strcmp(object->name, name) == 0 || strcmp(object->path, name) == 0 ||
           (object->dynamic.soname && strcmp(object->dynamic.soname, name) == 0);
}

const SharedObject *loader_add_loaded(Loader *loader, const char *path, Dynamic dynamic) {
    SharedObject *object = ARENA_NEW(loader->arena, SharedObject);
    *object = (SharedObject){.path = path, .name = path, .dynamic = dynamic, .place.step = FOUND_LOADED};
    const SharedObject **asker =
        LIST_FIND(earlier, loader->loaded, strings_contain((*earlier)->dynamic.needed, path_name(path)));
    object->needed_by = asker ? *asker : NULL;
    object->name = asker ? path_name(path) : path;
    LIST_PUSH(loader->arena, &loader->loaded, object);
    return object;
}

static const char *platform_name(const Loader *loader) {
    if (loader->machine == EM_PPC64) {
        return "powerpc64le";
    }
    return loader->machine == EM_AARCH64 ? "aarch64" : "x86_64";
}

/* What $LIB stands for. It is built into each distribution's loader; the layout of its folders tells which. */
static const char *lib_folder(const Loader *loader) {
    const char *multiarch = text_format(loader->arena, "/lib/%s-linux-gnu", platform_name(loader));
    return root_exists(loader->arena, loader->root, multiarch) ? multiarch + 1 : "lib64";
}

StringList loader_system_folders(const Loader *loader) {
    const char *lib = lib_folder(loader);
    const char *others = strchr(lib, '/') ? ":/lib:/usr/lib" : "";
    return text_split(loader->arena, text_format(loader->arena, "/%s:/usr/%s%s", lib, lib, others), ":");
}

CacheEntries loader_cache(Loader *loader) {
    Bytes bytes;
    if (!loader->has_read_cache && root_map(loader->arena, loader->root, "/etc/ld.so.cache", &bytes)) {
        loader->cache = ld_cache_read(loader->arena, bytes, loader->machine);
    }
    loader->has_read_cache = true;
    return loader->cache;
}

StringList loader_configured_folders(const Loader *loader) {
    Arena *arena = loader->arena;
    StringList folders = {0};
    StringList files = {0};
    LIST_PUSH(arena, &files, "/etc/ld.so.conf");
    for (size_t i = 0; i < files.count && i < MOST_CONFIGURATION_FILES; i++) {
        const char *contents = root_text(arena, loader->root, files.items[i]);
        StringList lines = text_split(arena, contents, "\n");
        FOR_EACH (raw, lines) {
            const char *line = text_trim(arena, text_of_bytes(arena, bytes_of(*raw, strcspn(*raw, "#"))));
            if (*line == '/') {
                strings_add_once(arena, &folders, line);
            } else if (text_starts_with(line, "include")) {
                const char *pattern = text_trim(arena, line + strlen("include"));
                const char *base = *pattern == '/' ? "/" : path_folder(arena, files.items[i]);
                StringList included = root_glob(arena, loader->root, base, pattern);
                FOR_EACH (file, included) {
                    strings_add_once(arena, &files, *file);
                }
            }
        }
    }
    return folders;
}

/* The length of "$NAME" or "${NAME}" at the start of `text`; 0 if neither is there. */
static size_t variable_at(const char *text, const char *name) {
    if (*text != '$') {
        return 0;
    }
    bool braced = text[1] == '{';
    if (!text_starts_with(text + 1 + braced, name)) {
        return 0;
    }
    size_t end = 1 + braced + strlen(name);
    if (braced) {
        return text[end] == '}' ? end + 1 : 0;
    }
    return isalnum((unsigned char)text[end]) || text[end] == '_' ? 0 : end;
}

static const char *expand_variables(const Loader *loader, const char *text, const SharedObject *owner) {
    Text expanded = {.arena = loader->arena};
    for (size_t length = 0; *text; text += length) {
        if (owner && (length = variable_at(text, "ORIGIN"))) {
            text_add(&expanded, "%s", path_folder(loader->arena, owner->path));
        } else if ((length = variable_at(text, "LIB"))) {
            text_add(&expanded, "%s", lib_folder(loader));
        } else if ((length = variable_at(text, "PLATFORM"))) {
            text_add(&expanded, "%s", platform_name(loader));
        } else {
            length = 1 + strcspn(text + 1, "$");
            text_add_bytes(&expanded, bytes_of(text, length));
        }
    }
    return text_string(&expanded);
}

static Flaw read_object(const Loader *loader, SharedObject *object, const char **detail) {
    Bytes bytes;
    if (!root_map(loader->arena, loader->root, object->path, &bytes)) {
        if (errno == EISDIR || errno == EINVAL) {
            return FLAW_NOT_A_LIBRARY;
        }
        /* The loader maps less of a file than we do, so this says nothing against it. */
        if (errno == ENOMEM || errno == EMFILE) {
            return FLAW_NONE;
        }
        *detail = root_link_target(loader->arena, loader->root, object->path);
        return root_exists(loader->arena, loader->root, object->path) ? FLAW_UNREADABLE : FLAW_DANGLING_LINK;
    }
    if (bytes.size == 0) {
        return FLAW_EMPTY;
    }
    if (bytes.size < sizeof(Elf64_Ehdr)) {
        return elf_has_magic(bytes) ? FLAW_CUT_SHORT : FLAW_NOT_A_LIBRARY;
    }
    *detail = elf_processor(bytes);
    if (*detail && (bytes_u8(bytes, EI_CLASS) != ELFCLASS64 ||
                    bytes_u16(bytes, offsetof(Elf64_Ehdr, e_machine)) != loader->machine)) {
        return FLAW_OTHER_PROCESSOR;
    }
    if (!dynamic_read(loader->arena, bytes, &object->dynamic)) {
        return FLAW_NOT_A_LIBRARY;
    }
    return object->dynamic.cut_short ? FLAW_CUT_SHORT : FLAW_NONE;
}

/* True if the search ends at this file, for better or worse. */
static bool try_file(const Loader *loader, Need *need, const char *path, SearchPlace place) {
    SharedObject object = {.path = path, .name = need->name, .place = place};
    const char *detail = NULL;
    Flaw flaw = read_object(loader, &object, &detail);
    if (flaw == FLAW_NONE) {
        need->found = arena_copy(loader->arena, &object, sizeof object);
        return true;
    }
    bool is_absent = flaw == FLAW_DANGLING_LINK && !detail;
    bool ends_search = flaw >= FLAW_EMPTY;
    if (ends_search || (!is_absent && need->flaw == FLAW_NONE)) {
        need->flaw = flaw;
        need->flawed_path = path;
        need->flaw_detail = detail;
    }
    return ends_search;
}

static bool try_folder(const Loader *loader, Need *need, SearchPlace place) {
    LIST_PUSH(loader->arena, &need->searched, place);
    const char *slash = text_ends_with(place.folder, "/") ? "" : "/";
    return try_file(loader, need, text_format(loader->arena, "%s%s%s", place.folder, slash, need->name), place);
}

/* An empty item is the working directory, and spaces count, so text_split will not do. */
static bool try_folders(const Loader *loader, Need *need, const char *list, SearchPlace place) {
    const char *separators = place.step == FOUND_BY_LIBRARY_PATH ? ":;" : ":";
    for (const char *rest = list && *list ? list : NULL; rest;) {
        size_t length = strcspn(rest, separators);
        const char *item = length ? text_of_bytes(loader->arena, bytes_of(rest, length)) : ".";
        place.folder = expand_variables(loader, item, place.owner);
        if (try_folder(loader, need, place)) {
            return true;
        }
        rest = rest[length] ? rest + length + 1 : NULL;
    }
    return false;
}

static bool is_same_folder(const char *left, const char *right) {
    size_t common = 0;
    while (left[common] && left[common] == right[common]) {
        common++;
    }
    return !left[common + strspn(left + common, "/")] && !right[common + strspn(right + common, "/")];
}

const char *folders_without(Arena *arena, const char *library_path, const char *folder) {
    StringList kept = {0};
    char *rest = text_copy(arena, library_path ? library_path : "");
    for (const char *item; (item = strsep(&rest, ":;"));) {
        if (!is_same_folder(*item ? item : ".", folder)) {
            LIST_PUSH(arena, &kept, item);
        }
    }
    return text_join(arena, kept, ":");
}

static const SharedObject *program_of(const Loader *loader) {
    return loader->loaded.count ? loader->loaded.items[0] : NULL;
}

/* An RPATH serves everything below its file, and the program's serves all; but not a file that has a RUNPATH. */
static bool try_rpaths(const Loader *loader, Need *need) {
    if (need->asker && need->asker->dynamic.runpath) {
        return false;
    }
    const SharedObject *program = program_of(loader);
    for (const SharedObject *owner = need->asker; owner && owner != program; owner = owner->needed_by) {
        if (try_folders(loader, need, owner->dynamic.rpath, (SearchPlace){FOUND_BY_RPATH, NULL, owner})) {
            return true;
        }
    }
    return program && try_folders(loader, need, program->dynamic.rpath, (SearchPlace){FOUND_BY_RPATH, NULL, program});
}

static void try_system(Loader *loader, Need *need) {
    StringList folders = loader_system_folders(loader);
    bool refuses_system = need->asker && need->asker->dynamic.no_default_folders;
    SearchPlace in_cache = {.step = FOUND_IN_CACHE};
    LIST_PUSH(loader->arena, &need->searched, in_cache);
    CacheEntries cache = loader_cache(loader);
    const CacheEntry *cached = LIST_FIND(entry, cache, strcmp(entry->soname, need->name) == 0);
    if (cached && !(refuses_system && strings_contain(folders, path_folder(loader->arena, cached->path))) &&
        try_file(loader, need, cached->path, in_cache)) {
        return;
    }
    FOR_EACH (folder, folders) {
        if (refuses_system || try_folder(loader, need, (SearchPlace){FOUND_IN_SYSTEM_FOLDER, *folder, NULL})) {
            return;
        }
    }
}

static const SharedObject *find_among(SharedObjects objects, const char *name) {
    const SharedObject **found = LIST_FIND(object, objects, answers_to(*object, name));
    return found ? *found : NULL;
}

Need loader_find(Loader *loader, const char *name, const SharedObject *asker) {
    Need need = {.name = name, .asker = asker, .found = find_among(loader->loaded, name)};
    if (need.found) {
        return need;
    }
    if (strchr(name, '/')) {
        try_file(loader, &need, expand_variables(loader, name, asker), (SearchPlace){.step = FOUND_BY_PATH});
    } else if (!try_rpaths(loader, &need) &&
               !try_folders(loader, &need, loader->library_path,
                            (SearchPlace){FOUND_BY_LIBRARY_PATH, NULL, program_of(loader)}) &&
               !(asker &&
                 try_folders(loader, &need, asker->dynamic.runpath, (SearchPlace){FOUND_BY_RUNPATH, NULL, asker}))) {
        try_system(loader, &need);
    }
    return need;
}

Dynamic loader_read(const Loader *loader, const char *path) {
    SharedObject object = {.path = path};
    return read_object(loader, &object, &(const char *){NULL}) == FLAW_NONE ? object.dynamic : (Dynamic){0};
}

const SearchPlace *loader_place_of(const Loader *loader, const char *name, const SharedObject *asker,
                                   const char *path) {
    Loader before = *loader;
    before.loaded.count = before.loaded.count ? 1 : 0;
    const SharedObject *found = loader_find(&before, name, asker).found;
    const char *real_path = found ? root_resolve(loader->arena, loader->root, found->path) : NULL;
    const char *wanted = real_path ? root_resolve(loader->arena, loader->root, path) : NULL;
    return wanted && strcmp(real_path, wanted) == 0 ? &found->place : NULL;
}

/* What the search for a file that was found before gives now. */
static const SharedObject *find_again(Loader *loader, const SharedObject *object) {
    return loader_find(loader, path_name(object->name), object->needed_by).found;
}

static bool is_lost(Loader *without, const SharedObject *object, const char *folder) {
    return object && object != program_of(without) &&
           is_same_folder(path_folder(without->arena, object->path), folder) && !find_again(without, object);
}

/* Programs open the driver and the libraries outside the toolkit later, by name. */
static bool has_what_is_opened_later(Loader *without, const char *folder, const SharedObject *hidden) {
    StringList names = root_names(without->arena, without->root, folder);
    return LIST_FIND(name, names,
                     text_matches("libcuda.so.1 libcudnn.so.? libnccl.so.2 libnvinfer.so.? libnvinfer.so.??", *name) &&
                         !loader_find(without, *name, hidden->needed_by).found);
}

HiddenCopy loader_hidden_by(const Loader *loader, const SharedObject *object, SearchPlace place, NeedList needs) {
    Loader without = *loader;
    without.loaded.count = without.loaded.count ? 1 : 0;
    const char *own = root_resolve(loader->arena, loader->root, object->path);
    /* One folder may be on the path under several names. */
    while (own && place.step == FOUND_BY_LIBRARY_PATH) {
        HiddenCopy hidden = {.folder = place.folder, .library_path = without.library_path};
        without.library_path = folders_without(loader->arena, hidden.library_path, place.folder);
        const SharedObject *next = find_again(&without, object);
        if (!next || strcmp(without.library_path, hidden.library_path) == 0 ||
            has_what_is_opened_later(&without, place.folder, object) ||
            LIST_FIND(need, needs, is_lost(&without, need->found, place.folder)) ||
            LIST_FIND(loaded, loader->loaded, is_lost(&without, *loaded, place.folder))) {
            break;
        }
        hidden.real_path = root_resolve(loader->arena, loader->root, next->path);
        if (!hidden.real_path || strcmp(hidden.real_path, own) != 0) {
            return hidden;
        }
        place = next->place;
    }
    return (HiddenCopy){0};
}

static bool is_planned(NeedList needs, const char *name) {
    return LIST_FIND(need, needs, strcmp(need->name, name) == 0 || (need->found && answers_to(need->found, name)));
}

static NeedList with_dependencies(Loader *loader, Need first, StringList preloads) {
    NeedList needs = {0};
    LIST_PUSH(loader->arena, &needs, first);
    FOR_EACH (name, preloads) {
        Need preload = loader_find(loader, *name, first.found);
        if (first.found && preload.found) {
            LIST_PUSH(loader->arena, &needs, preload);
        }
    }
    for (size_t i = 0; i < needs.count; i++) {
        const SharedObject *object = needs.items[i].found;
        if (!object || object->place.step == FOUND_LOADED) {
            continue;
        }
        FOR_EACH (name, object->dynamic.needed) {
            if (needs.count == MOST_NEEDS || is_planned(needs, *name)) {
                continue;
            }
            Need need = loader_find(loader, *name, object);
            if (need.found && need.found->place.step != FOUND_LOADED) {
                ((SharedObject *)need.found)->needed_by = object;
            }
            LIST_PUSH(loader->arena, &needs, need);
        }
    }
    return needs;
}

NeedList loader_load(Loader *loader, const char *name, const SharedObject *caller) {
    return with_dependencies(loader, loader_find(loader, name, caller), (StringList){0});
}

NeedList loader_start(Loader *loader, const char *path) {
    Need first = {.name = path};
    try_file(loader, &first, path, (SearchPlace){.step = FOUND_BY_PATH});
    SharedObjects loaded = loader->loaded;
    if (first.found && first.found->dynamic.interpreter) {
        /* A program's $ORIGIN comes from the kernel, which has followed the links. */
        SharedObject *program = (SharedObject *)first.found;
        const char *resolved = root_resolve(loader->arena, loader->root, path);
        program->path = resolved ? resolved : path;
        loader->loaded = (SharedObjects){0};
        LIST_PUSH(loader->arena, &loader->loaded, program);
    }
    NeedList needs = with_dependencies(loader, first, loader->preloads);
    loader->loaded = loaded;
    return needs;
}

const char *search_step_text(Arena *arena, SearchPlace place) {
    switch (place.step) {
    case FOUND_BY_PATH:
        return "its path";
    case FOUND_LOADED:
        return "an earlier load";
    case FOUND_BY_RPATH:
        return text_format(arena, "the RPATH of %s", path_name(place.owner->path));
    case FOUND_BY_LIBRARY_PATH:
        return "LD_LIBRARY_PATH";
    case FOUND_BY_RUNPATH:
        return text_format(arena, "the RUNPATH of %s", path_name(place.owner->path));
    case FOUND_IN_CACHE:
        return "the loader's cache";
    default:
        return "the system's folders";
    }
}
