/* Which of the files that cannot load in an image decide that it fails. */
#include "core/rules/libraries.h"
#include "cli/check/image/loading.h"
#include "cli/check/judgement.h"

typedef struct {
    CheckJudgement *judgement;
    ImageLoader loader;
    StringList reported[2]; /* the libraries that a finding has named, by whether it decides */
    size_t left_to_the_program;
} ImageSearch;

typedef struct {
    const Inventory *file;
    const char *package; /* its jar, or its folder among Python's packages; or NULL */
    bool loads;
} ImageFile;

typedef LIST_OF(ImageFile) ImageFileList;

static const char *package_holding(Arena *arena, const char *path) {
    const char *packages = python_packages_folder(arena, path);
    if (path_is_in_a_jar(path) || !packages) {
        return archive_holding(arena, path);
    }
    return text_of_bytes(arena, bytes_of(path, strlen(packages) + 1 + strcspn(path + strlen(packages) + 1, "/")));
}

static bool is_in_a_package_that_loads(const ImageFile *candidate, ImageFileList all) {
    return LIST_FIND(other, all, other->loads && other->package && strcmp(other->package, candidate->package) == 0);
}

static bool has_a_twin_that_loads(const Inventory *file, ImageFileList all) {
    return LIST_FIND(other, all, other->loads && paths_are_twins(other->file->inside, file->inside));
}

/* Whether the image is taken to be of no use without this file. */
static bool is_essential(const ImageLoad *result, const ImageFile *candidate, ImageFileList all) {
    const Inventory *file = candidate->file;
    const LoadFacts *facts = &result->facts;
    if (package_of(file->inside)->per_cuda && has_a_twin_that_loads(file, all)) {
        return false;
    }
    if (result->is_program && facts->absent.count && result->lacks_only_a_path) {
        return image_starts(file);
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

/* A package goes on without an optional part, but not without every one of its builds for several CUDA releases. */
static bool is_dispensable(const Inventory *file, ImageFileList all) {
    return file_is_optional(file->inside) &&
           (!LIST_FIND(other, all, paths_are_twins(other->file->inside, file->inside)) ||
            has_a_twin_that_loads(file, all));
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
    ImageLoad result = image_load(&scratch, &search->loader, search->loader.after_ldconfig, file);
    bool needs_ldconfig = image_load_works(&result);
    result = needs_ldconfig ? image_load(&scratch, &search->loader, search->loader.as_built, file) : result;
    if (!result.facts.absent.count) {
        load_facts_look_around(result.loader, &result.facts);
    }
    /* NVIDIA's libraries decide through the files that need them. */
    bool decides =
        !file_is_nvidias(file->inside) && !is_dispensable(file, all) &&
        (judgement->request->requirement != REQUIRE_SOME || (!needs_ldconfig && is_essential(&result, candidate, all)));
    if (decides != wants_deciding || !is_news(search, &result.facts, decides)) {
        return;
    }
    if (result.facts.absent.count) {
        load_facts_look_around(result.loader, &result.facts);
    }
    Constraints known = request_constraints(&scratch, judgement->request);
    result.facts.constraints = constraints_with(result.facts.constraints, known);
    result.facts.constraints.driver = oldest_driver(search->loader.image->platforms);
    result.facts.image = search->loader.image->name;
    result.facts.in_jvm = path_is_in_a_jar(file->inside);
    FindingList findings =
        judge_libraries(judgement->arena, &(Process){.load = &result.facts,
                                                     .purpose = decides ? LOAD_NEEDED : LOAD_MAY_NOT_BE,
                                                     .needs_ldconfig = needs_ldconfig});
    FOR_EACH (finding, findings) {
        judgement_add(judgement, *finding, EVERY_GPU);
    }
}

static void add_loaded_files(Arena *arena, StringList *loaded, const ImageLoad *load) {
    for (size_t i = 1; image_load_works(load) && i < load->facts.needs.count; i++) {
        const SharedObject *found = load->facts.needs.items[i].found;
        const char *path = found ? root_resolve(load->loader->arena, load->loader->root, found->path) : NULL;
        if (path && !strings_contain(*loaded, path)) {
            LIST_PUSH(arena, loaded, text_copy(arena, path));
        }
    }
}

static ImageFileList candidates_in(ImageSearch *search, Arena *arena) {
    ImageFileList candidates = {0};
    StringList loaded = {0};
    size_t uninstalled = 0;
    FOR_EACH (each, search->judgement->survey->files) {
        const Inventory *file = *each;
        if (file->image != search->loader.image || file->kind != FILE_LOADABLE || file->needs_are_unknown ||
            is_driver_library(path_name(file->inside))) {
            continue;
        }
        if (path_is_in_a_cache(file->inside) || !root_exists(arena, file->image->root, file->inside)) {
            uninstalled++;
            continue;
        }
        SCOPED_ARENA(scratch);
        ImageLoad result = image_load(&scratch, &search->loader, search->loader.as_built, file);
        add_loaded_files(arena, &loaded, &result);
        search->left_to_the_program += result.relies_on_the_program;
        LIST_PUSH(arena, &candidates,
                  (ImageFile){file, package_holding(arena, file->inside), image_load_works(&result)});
    }
    /* A library may depend on the run path of the program that links it. */
    FOR_EACH (candidate, candidates) {
        candidate->loads |= strings_contain(loaded, candidate->file->inside);
    }
    if (uninstalled) {
        judgement_leave_unchecked(search->judgement,
                                  "the libraries of %s that %s has only in a cache or an archive, not installed",
                                  text_count(arena, uninstalled, "file"), search->loader.image->name);
    }
    return candidates;
}

static void judge_image(CheckJudgement *judgement, const SavedImage *image) {
    SCOPED_ARENA(scratch);
    ImageSearch search = {judgement, image_loader(&scratch, image), .left_to_the_program = 0};
    ImageFileList candidates = candidates_in(&search, &scratch);
    /* Errors come first, so that a warning does not take a library's only finding. */
    for (int decides = 1; decides >= 0; decides--) {
        FOR_EACH (candidate, candidates) {
            if (!candidate->loads) {
                judge_file(&search, candidate, candidates, decides);
            }
        }
    }
    if (candidates.count && !search.loader.has_system) {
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
