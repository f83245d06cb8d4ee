/* Whether the files in an image get their libraries there. The driver's come from the host. */
#include "core/rules/libraries.h"
#include "cli/check/image/saved_image.h"
#include "cli/check/judgement.h"
#include "cli/check/units.h"
#include "core/facts/host.h"
#include "core/knowledge/driver_symbols.h"

typedef struct {
    CheckJudgement *judgement;
    const SavedImage *image;
    Loader *loader;         /* as the image is built; each search takes a copy */
    Loader *refreshed;      /* once ldconfig has run */
    bool has_system;        /* a C library, and so presumably the rest of a distribution */
    StringList reported[2]; /* the libraries that a finding has named, by whether it decides */
    size_t left_to_the_program;
} ImageSearch;

typedef struct {
    const Inventory *file;
    const char *package; /* its jar, or its folder among Python's packages; or NULL */
    bool loads;
} ImageFile;

typedef LIST_OF(ImageFile) ImageFileList;

typedef struct {
    Loader *loader;
    LoadFacts facts;
    bool is_program;
    bool relies_on_the_program;
} ImageLoad;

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

static const char *package_holding(Arena *arena, const char *path) {
    const char *packages = python_packages_folder(arena, path);
    if (path_is_in_a_jar(path) || !packages) {
        return archive_holding(arena, path);
    }
    return text_of_bytes(arena, bytes_of(path, strlen(packages) + 1 + strcspn(path + strlen(packages) + 1, "/")));
}

/* Java unpacks the libraries of its jars and loads them in turn, and Python's frameworks load those of their wheels. */
static bool is_within_reach(Arena *arena, const char *asker, const char *copy) {
    const char *packages = python_packages_folder(arena, asker);
    return (packages && text_starts_with(copy, packages)) ||
           (path_is_in_a_jar(asker) && (path_is_in_a_jar(copy) || text_matches("*/.javacpp/* */.djl.ai/*", copy)));
}

/* Start scripts and host programs bring libraries of their own, so another maker's counts wherever it lies. */
static bool may_be_brought(const ImageSearch *search, Arena *arena, const Inventory *file, const char *soname,
                           bool is_program) {
    return LIST_FIND(copy, search->image->libraries,
                     strcmp(path_name(*copy), soname) == 0 &&
                         (!soname_is_cuda(soname) || (!is_program && is_within_reach(arena, file->inside, *copy))));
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

static NeedList all_needs(Loader *loader, const Inventory *file) {
    add_interpreter(loader, file->inside);
    NeedList needs = loader_start(loader, file->inside);
    StringList opened = needs.items[0].found ? file_opens(loader->arena, file) : (StringList){0};
    FOR_EACH (soname, opened) {
        NeedList more = loader_load(loader, *soname, needs.items[0].found);
        LIST_APPEND(loader->arena, &needs, more)
    }
    return needs;
}

static ImageLoad load(const ImageSearch *search, Arena *arena, const Loader *model, const Inventory *file) {
    Loader *loader = arena_copy(arena, model, sizeof *model);
    loader->arena = arena;
    NeedList needs = all_needs(loader, file);
    ImageLoad result = {.is_program = needs.items[0].found && needs.items[0].found->dynamic.interpreter};
    NeedList judged = {0};
    FOR_EACH (need, needs) {
        bool is_missing = !need->found && need != needs.items && need->flaw < FLAW_EMPTY;
        bool is_cuda = soname_is_cuda(need->name);
        bool is_brought = is_missing && !is_driver_library(need->name) &&
                          may_be_brought(search, arena, file, need->name, result.is_program);
        result.relies_on_the_program |= is_brought && is_cuda;
        if (!is_brought && !(is_missing && !is_cuda && !search->has_system)) {
            LIST_PUSH(arena, &judged, *need);
        }
    }
    result.facts = load_facts_find(loader, judged, NULL);
    result.facts.unmet =
        LIST_FILTER(arena, unmet, result.facts.unmet, !unmet->symbol || !is_driver_symbol(unmet->symbol));
    result.loader = loader;
    return result;
}

static bool loads(const ImageLoad *result) {
    return !result->facts.absent.count && !result->facts.unmet.count;
}

static bool differ_only_in_digits(const char *left, const char *right) {
    while (*left || *right) {
        left += strspn(left, "0123456789");
        right += strspn(right, "0123456789");
        if (*left != *right) {
            return false;
        }
        left += *left != 0;
        right += *right != 0;
    }
    return true;
}

static bool has_twin_that_loads(const Inventory *file, ImageFileList all) {
    return LIST_FIND(other, all, other->loads && differ_only_in_digits(other->file->inside, file->inside));
}

static bool is_in_a_package_that_loads(const ImageFile *candidate, ImageFileList all) {
    return LIST_FIND(other, all, other->loads && other->package && strcmp(other->package, candidate->package) == 0);
}

/* Whether the image is taken to be of no use without this file. */
static bool is_essential(const ImageLoad *result, const ImageFile *candidate, ImageFileList all) {
    const Inventory *file = candidate->file;
    const LoadFacts *facts = &result->facts;
    if (package_of(file->inside)->per_cuda && has_twin_that_loads(file, all)) {
        return false;
    }
    /* The program that loads a library may have loaded a better copy of another first. */
    if (!facts->absent.count) {
        return result->is_program || LIST_FIND(unmet, facts->unmet, !unmet->better_copy);
    }
    if (file->counted || result->is_program) {
        return true;
    }
    /* A package of bindings has a file for each of NVIDIA's libraries, and a program loads only those that it uses. */
    return LIST_FIND(absent, facts->absent,
                     cuda_library_of(absent->need->name) && !library_is_an_extra(absent->need->name)) &&
           !(candidate->package && is_in_a_package_that_loads(candidate, all));
}

/* One finding for a library is enough, however many files need it. */
static bool is_news(ImageSearch *search, const LoadFacts *facts, bool decides) {
    Arena *arena = search->judgement->arena;
    bool is_new = false;
    StringList names = {0};
    FOR_EACH (absent, facts->absent) {
        LIST_PUSH(arena, &names, text_copy(arena, absent->need->name));
    }
    FOR_EACH (unmet, facts->unmet) {
        LIST_PUSH(arena, &names, text_copy(arena, unmet->provider->path));
    }
    FOR_EACH (name, names) {
        is_new |= !strings_contain(search->reported[true], *name) && !strings_contain(search->reported[decides], *name);
        strings_add_once(arena, &search->reported[decides], *name);
    }
    return is_new;
}

static void judge_file(ImageSearch *search, const ImageFile *candidate, ImageFileList all, bool wants_deciding) {
    SCOPED_ARENA(scratch);
    CheckJudgement *judgement = search->judgement;
    const Inventory *file = candidate->file;
    ImageLoad result = load(search, &scratch, search->refreshed, file);
    bool needs_ldconfig = loads(&result);
    result = needs_ldconfig ? load(search, &scratch, search->loader, file) : result;
    if (!result.facts.absent.count) {
        load_facts_look_around(result.loader, &result.facts);
    }
    /* NVIDIA's libraries decide through the files that need them. */
    bool decides =
        !file_is_nvidias(file->inside) && !file_is_optional(file->inside) &&
        (judgement->request->requirement != REQUIRE_SOME || (!needs_ldconfig && is_essential(&result, candidate, all)));
    if (decides != wants_deciding || !is_news(search, &result.facts, decides)) {
        return;
    }
    if (result.facts.absent.count) {
        load_facts_look_around(result.loader, &result.facts);
    }
    Constraints known = request_constraints(&scratch, judgement->request);
    result.facts.constraints = constraints_with(result.facts.constraints, known);
    result.facts.constraints.driver = (Version){0};
    FOR_EACH (platform, search->image->platforms) {
        result.facts.constraints.driver = version_older(result.facts.constraints.driver, platform->driver);
    }
    result.facts.image = search->image->name;
    result.facts.in_jvm = path_is_in_a_jar(file->inside);
    FindingList findings =
        judge_libraries(judgement->arena, &(Process){.load = &result.facts,
                                                     .purpose = decides ? LOAD_NEEDED : LOAD_MAY_NOT_BE,
                                                     .needs_ldconfig = needs_ldconfig});
    FOR_EACH (finding, findings) {
        judgement_add(judgement, *finding, EVERY_GPU);
    }
}

static ImageFileList candidates_in(ImageSearch *search, Arena *arena) {
    ImageFileList candidates = {0};
    size_t uninstalled = 0;
    FOR_EACH (each, search->judgement->survey->files) {
        const Inventory *file = *each;
        if (file->image != search->image || file->kind != FILE_LOADABLE || file->needs_are_unknown ||
            is_driver_library(path_name(file->inside))) {
            continue;
        }
        if (path_is_in_a_cache(file->inside) || !root_exists(arena, file->image->root, file->inside)) {
            uninstalled++;
            continue;
        }
        SCOPED_ARENA(scratch);
        ImageLoad result = load(search, &scratch, search->loader, file);
        search->left_to_the_program += result.relies_on_the_program;
        LIST_PUSH(arena, &candidates, (ImageFile){file, package_holding(arena, file->inside), loads(&result)});
    }
    if (uninstalled) {
        judgement_leave_unchecked(search->judgement,
                                  "the libraries of %s that %s has only in a cache or an archive, not installed",
                                  text_count(arena, uninstalled, "file"), search->image->name);
    }
    return candidates;
}

static void judge_image(CheckJudgement *judgement, const SavedImage *image) {
    SCOPED_ARENA(scratch);
    Host host = host_of_tree(&scratch, image->root);
    ImageSearch search = {judgement, image, loader_new(&scratch, image->root, host_variable(&host, "LD_LIBRARY_PATH")),
                          .has_system = LIST_FIND(path, image->libraries, text_matches("libc.so.6 ld-musl-*", *path))};
    search.loader->preloads = text_split(&scratch, host_variable(&host, "LD_PRELOAD"), ": ");
    loader_cache(search.loader);
    search.refreshed = with_configured_folders(search.loader);
    ImageFileList candidates = candidates_in(&search, &scratch);
    /* Errors come first, so that a warning does not take a library's only finding. */
    for (int decides = 1; decides >= 0; decides--) {
        FOR_EACH (candidate, candidates) {
            if (!candidate->loads) {
                judge_file(&search, candidate, candidates, decides);
            }
        }
    }
    if (candidates.count && !search.has_system) {
        judgement_leave_unchecked(judgement, "the system's libraries in %s, which has no C library", image->name);
    }
    if (search.left_to_the_program) {
        judgement_leave_unchecked(judgement,
                                  "whether the program in %s loads the CUDA libraries of its jars or wheels, which the "
                                  "loader does not find for %s",
                                  image->name, text_count(&scratch, search.left_to_the_program, "file"));
    }
}

void judge_image_libraries(CheckJudgement *judgement) {
    FOR_EACH (image, judgement->survey->images) {
        judge_image(judgement, *image);
        judgement_leave_unchecked(judgement, "libraries that programs open by name as they run, and what is mounted, "
                                             "set or installed as a container starts");
    }
}
