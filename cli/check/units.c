#include "cli/check/units.h"

#include "cli/check/image/saved_image.h"
#include "core/facts/release.h"
#include "core/knowledge/sonames.h"
#include "core/rules/gpu_drivers.h"

Version file_runtime(const Inventory *file) {
    FOR_EACH (soname, file->needed) {
        CudaRange releases = soname_toolkits(*soname);
        /* One soname serves a whole major, and the code tells which release of it. */
        if (text_starts_with(*soname, "libcudart.so.") && releases.last && !cuda_range_has(releases, file->toolkit)) {
            Version linked = soname_version(*soname);
            return linked.major == 11 ? VERSION2(11, releases.last % 100) : VERSION2(linked.major, linked.minor);
        }
    }
    /* The marks of a static runtime tell less than the code does, unless they tell of a later major release. */
    return file->static_runtime.major > file->toolkit.major ? file->static_runtime : file->toolkit;
}

/* A device link of nothing but PTX leaves an empty fatbin. */
static bool has_linked_code(const Inventory *file) {
    return LIST_FIND(fatbin, file->fatbins, fatbin->role == FATBIN_LINKED && fatbin->targets->images.count);
}

static ModuleFormat format_of(const Inventory *file, const TargetSet *set) {
    if (!file->is_bare_image) {
        return MODULE_FATBIN;
    }
    return set->images.items[0].kind == IMAGE_PTX ? MODULE_PTX : MODULE_CUBIN;
}

static void add_units(Arena *arena, CodeFile *code, const Inventory *file, FatbinRole role) {
    FOR_EACH (set, file->target_sets) {
        CodeUnit unit = {.role = role, .fatbins = (*set)->fatbins[role], .origin = *set};
        if (!unit.fatbins) {
            continue;
        }
        unit.module = (Module){.format = format_of(file, *set),
                               .images = (*set)->images,
                               .stripped = role == FATBIN_LINKED && file->lost_fatbins};
        /* The headers do not show which relocatable code went into which link, so all of it counts for each. */
        FOR_EACH (part, file->target_sets) {
            if (role == FATBIN_LINKED && !unit.module.stripped && (*part)->fatbins[FATBIN_RELOCATABLE]) {
                LIST_PUSH(arena, &unit.module.parts, (Module){.format = MODULE_FATBIN, .images = (*part)->images});
            }
        }
        LIST_PUSH(arena, &code->units, unit);
    }
}

static bool has_refused_data(const Inventory *file, const Platform *platform) {
    return !file_is_nvidias(file->path) &&
           LIST_FIND(set, file->target_sets,
                     (*set)->fatbins[FATBIN_IN_DATA] && fit_is_refused(fit_of((*set)->images, platform)));
}

Coverage inventory_coverage(Arena *arena, const Inventory *file, const Platform *platform, const Request *request) {
    Loading loading = file->image ? file->image->loading : request->loading;
    CodeFile code = {.loader = {file_runtime(file), file->kind == FILE_MODULE ? LOADING_SINGLY : loading},
                     .data_always_counts = request_is_thorough(request) || has_refused_data(file, platform)};
    add_units(arena, &code, file, FATBIN_WHOLE);
    add_units(arena, &code, file, FATBIN_LINKED);
    if (!code.units.count || !has_linked_code(file)) {
        add_units(arena, &code, file, FATBIN_RELOCATABLE);
    }
    add_units(arena, &code, file, FATBIN_IN_DATA);
    return judge_code_file(arena, &code, platform);
}

bool inventory_needs_data(const Inventory *file, const Request *request) {
    SCOPED_ARENA(scratch);
    /* TensorFlow has machine code for a GPU in .nv_fatbin, and in its data only PTX, which an older driver refuses. */
    return request_is_thorough(request) ||
           LIST_FIND(platform, request->platforms,
                     !inventory_coverage(&scratch, file, platform, request).native ||
                         (version_known(platform->driver) && version_compare(platform->driver, file->toolkit) < 0 &&
                          !file_is_nvidias(file->path)));
}

/* The table is of the makers' own builds. conda's, and vendors' with a "+" in the version, are for other libraries. */
static bool is_an_official_build(Arena *arena, const Inventory *file) {
    if (path_is_in_a_jar(file->path) || strstr(file->path, ".whl!/") || !file->image) {
        return !file->on_disk && !strstr(file->path, ".conda!/");
    }
    Distribution owner = owner_of(arena, file->image->root, file->inside).package;
    return owner.installer == INSTALLER_PIP && !owner.is_from_no_index && !strchr(owner.version, '+');
}

StringList file_opens(Arena *arena, const Inventory *file) {
    const Package *package = package_of(file->path);
    const Release *found = NULL;
    FOR_EACH_RELEASE (release, package) {
        if (release->opens && file->counted && version_compare(release->cuda, file->toolkit) == 0) {
            found = release;
        }
    }
    return found && is_an_official_build(arena, file) ? release_opens(arena, found) : (StringList){0};
}

StringList file_libraries(Arena *arena, const Inventory *file) {
    StringList sonames = file_opens(arena, file);
    LIST_APPEND(arena, &sonames, file->needed)
    return sonames;
}

PlatformList file_platforms(const Inventory *file, const Request *request) {
    return file->image ? file->image->platforms : request->platforms;
}

Coverage file_verdict(Arena *arena, const Inventory *file, const Request *request, size_t gpu) {
    FleetGpu given = request->fleet.items[gpu];
    Coverage coverage = inventory_coverage(arena, file, &file_platforms(file, request).items[gpu], request);
    coverage.verdict = driver_drives(given.driver.cuda, given.gpu) ? coverage.verdict : VERDICT_FAILS;
    return coverage;
}

bool file_is_a_spare(const Inventory *file) {
    return !file->named && text_matches(package_of(file->path)->spare_files, file->path);
}

bool file_has_verdicts(const Inventory *file, const Request *request) {
    PlatformList platforms = file_platforms(file, request);
    return file->counted || LIST_FIND(platform, platforms, driver_is_too_old(platform->driver, file_runtime(file)));
}

GpuCodeFacts file_code_facts(const Inventory *file, const Platform *platform, Coverage coverage) {
    return (GpuCodeFacts){.met = MET_BY_READING,
                          .path = file->path,
                          .module = coverage.culprit->module,
                          .linked = coverage.culprit->unit->module.images,
                          .platform = *platform,
                          .file = coverage,
                          .needed = file->needed,
                          .toolkit = file->toolkit,
                          .stops_the_context = coverage.culprit->stops_the_context};
}
