#include "core/facts/load_facts.h"

#include "core/facts/root.h"
#include "core/facts/unmet.h"
#include "core/knowledge/driver_parts.h"

#include <sys/resource.h>
#include <sys/statvfs.h>

bool needs_involve_cuda(NeedList needs) {
    return LIST_FIND(need, needs,
                     cuda_library_of(path_name(need->name)) || is_driver_library(need->name) ||
                         (need->found && elf_section_named(&need->found->dynamic.elf, ".nv_fatbin").contents.size));
}

bool needs_lack_driver(NeedList needs) {
    return LIST_FIND(need, needs,
                     !need->found && (strcmp(need->name, "libcuda.so.1") == 0 || driver_part_named(need->name)));
}

void load_facts_add_absent(Loader *loader, LoadFacts *facts, const Need *need) {
    if (LIST_FIND(known, facts->absent, strcmp(known->need->name, need->name) == 0)) {
        return;
    }
    Absent absent = {.need = need};
    if (need->asker) {
        installed_describe(loader, need->asker->path, &absent.asker_library);
        const char *path =
            text_format(loader->arena, "%s/%s", path_folder(loader->arena, need->asker->path), need->name);
        bool usable = !need->found && need->flaw == FLAW_NONE && root_exists(loader->arena, loader->root, path);
        absent.beside = usable ? path : NULL;
    }
    LIST_PUSH(loader->arena, &facts->absent, absent);
}

/* Tools that bundle libraries add a hash to each name, and cannot change the names that a library opens by itself. */
static const char *renamed_copy(const Loader *loader, const Need *need) {
    Arena *arena = loader->arena;
    const char *stem = soname_stem(arena, need->name);
    if (!need->asker || !cuda_library_of(need->name)) {
        return NULL;
    }
    StringList copies = root_glob(arena, loader->root, path_folder(arena, need->asker->path),
                                  text_format(arena, "%s-[0-9a-f]???????%s", stem, need->name + strlen(stem)));
    return copies.count ? copies.items[0] : NULL;
}

/* dlopen also takes a library's other names: libcudnn.so and libcudnn.so.9.10.1 for libcudnn.so.9. */
static void find_under_other_name(const Loader *loader, const LoadFacts *facts, Absent *absent) {
    Arena *arena = loader->arena;
    const char *name = absent->need->name;
    FOR_EACH (copy, facts->installed.libraries) {
        bool is_link_time_name = strcmp(name, text_format(arena, "%s.so", soname_stem(arena, copy->soname))) == 0;
        if (!is_link_time_name && !text_starts_with(name, text_format(arena, "%s.", copy->soname))) {
            continue;
        }
        const char *path = text_format(arena, "%s/%s", copy->folder, name);
        if (root_exists(arena, loader->root, path)) {
            *absent = (Absent){.need = absent->need, .beside = path, .asker_library = absent->asker_library};
            return;
        }
        if (is_link_time_name && (!absent->nameless || cuda_range_has(facts->runtime, copy->cuda))) {
            absent->nameless = copy->path;
        }
    }
    absent->nameless = absent->nameless ? absent->nameless : renamed_copy(loader, absent->need);
}

/* A program of the user's own may lack a library only through some package's file. */
static void find_owner(const Loader *loader, LoadFacts *facts) {
    Arena *arena = loader->arena;
    const SharedObject *asker = facts->absent.count ? facts->absent.items[0].need->asker : NULL;
    const char *paths[] = {facts->file,
                           facts->file && asker && strcmp(asker->path, facts->file) != 0 ? asker->path : NULL};
    for (size_t i = 0; i < COUNT_OF(paths) && paths[i] && !facts->owner.package.installer; i++) {
        const char *folder = root_resolve(arena, loader->root, path_folder(arena, paths[i]));
        facts->owner = owner_of(arena, loader->root, paths[i]);
        facts->owned_file = paths[i];
        if (folder && !facts->pip_folder) {
            facts->pip_folder = python_packages_folder(arena, text_format(arena, "%s/", folder));
        }
    }
}

/* By the runtime that is loaded; or else by another of the toolkit's libraries, or by the environment's wheels. */
static CudaRange cuda_in_use(const Loader *loader, const LoadFacts *facts) {
    CudaRange found = {0};
    FOR_EACH (object, loader->loaded) {
        const char *soname = (*object)->dynamic.soname;
        CudaRange own = soname ? soname_toolkits(soname) : (CudaRange){0};
        if (own.first && own.first / 100 == own.last / 100 && (!found.first || file_is_runtime(soname))) {
            found = own;
        }
    }
    const InstalledLibrary *wheel = LIST_FIND(
        copy, facts->installed.libraries,
        facts->pip_folder && text_starts_with(copy->real_path, facts->pip_folder) && version_known(copy->cuda));
    return found.first || !wheel ? found : cuda_range_of((Version){.major = wheel->cuda.major, .parts = 1});
}

void load_facts_look_around(Loader *loader, LoadFacts *facts) {
    const Need *first = &facts->needs.items[0];
    bool is_absent = facts->absent.count && first == facts->absent.items[0].need;
    const SharedObject *near = first->found && !is_absent ? first->found : first->asker;
    facts->installed = installed_find(loader, near ? near->path : NULL);
    facts->file = near && !package_of(near->path)->is_go_between ? near->path : NULL;
    find_owner(loader, facts);
    facts->constraints = constraints_read(loader);
    facts->configured_folders = loader_configured_folders(loader);
    FOR_EACH (object, loader->loaded) {
        facts->in_jvm |= strcmp(path_name((*object)->path), "libjvm.so") == 0;
    }
    facts->runtime = cuda_in_use(loader, facts);
    FOR_EACH (absent, facts->absent) {
        if (!absent->beside && !absent->need->found && absent->need->flaw == FLAW_NONE) {
            find_under_other_name(loader, facts, absent);
        }
    }
    FOR_EACH (unmet, facts->unmet) {
        if (!unmet->other_string_abi) {
            unmet_find_way_round(loader, facts, unmet);
        }
    }
}

/* The loader says only "failed to map segment", and names the file as it was asked for. */
static Unmappable unmappable_file(NeedList needs, const char *error) {
    const Need *need = error && strstr(error, ": failed to map segment")
                           ? LIST_FIND(each, needs,
                                       each->found && (text_starts_with(error, each->name) ||
                                                       text_starts_with(error, each->found->path)))
                           : NULL;
    struct statvfs mount;
    struct rlimit limit;
    if (need && statvfs(need->found->path, &mount) == 0 && (mount.f_flag & ST_NOEXEC)) {
        return (Unmappable){need->found->path, 0};
    }
    return need && getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY
               ? (Unmappable){need->found->path, limit.rlim_cur}
               : (Unmappable){0};
}

LoadFacts load_facts_find(Loader *loader, NeedList needs, const char *error) {
    LoadFacts facts = {.needs = needs, .processor = loader->machine == EM_AARCH64 ? "aarch64" : "x86-64"};
    FOR_EACH (need, needs) {
        if (!need->found && !is_driver_library(path_name(need->name))) {
            load_facts_add_absent(loader, &facts, need);
        } else if (need->found && need->found->place.step != FOUND_LOADED) {
            unmet_check_versions(loader, &facts, need->found);
        }
    }
    unmet_check_symbols(loader, &facts, error);
    facts.unmappable = unmappable_file(needs, error);
    return facts;
}

LoadFacts load_facts_gather(Loader *loader, NeedList needs, const char *error) {
    LoadFacts facts = load_facts_find(loader, needs, error);
    if (facts.absent.count || facts.unmet.count || facts.unmappable.path) {
        load_facts_look_around(loader, &facts);
    }
    return facts;
}
