/* Whether the files on this machine get their libraries. */
#include "core/rules/libraries.h"
#include "cli/check/judgement.h"
#include "cli/check/units.h"
#include "core/facts/file.h"
#include "core/facts/root.h"
#include "core/knowledge/driver_symbols.h"

#include <stdlib.h>

/* A framework loads such a library by its path first, as PyTorch and CuPy do with those in their wheels. */
static StringList cuda_libraries_among(Arena *arena, const Survey *survey) {
    StringList sonames = {0};
    FOR_EACH (file, survey->files) {
        if ((*file)->on_disk && (*file)->soname && soname_is_cuda((*file)->soname)) {
            strings_add_once(arena, &sonames, (*file)->soname);
        }
    }
    return sonames;
}

static bool is_in_a_wheel_beside(Arena *arena, const Inventory *file, const char *soname) {
    const char *packages = python_packages_folder(arena, path_resolve(arena, file->path));
    return packages && root_glob(arena, NULL, packages, text_format(arena, "nvidia/*/lib/%s", soname)).count;
}

/* Only a program is sure to get no help: a plug-in finds its host's libraries already loaded. */
static bool is_left_to_the_host(Arena *arena, StringList present, const Inventory *file, const char *soname) {
    return !soname_is_cuda(soname) || strings_contain(present, soname) || is_in_a_wheel_beside(arena, file, soname);
}

typedef struct {
    NeedList needs;
    StringList missing;
} Resolved;

static Resolved resolve(Loader *loader, StringList present, const Inventory *file) {
    Resolved resolved = {0};
    NeedList needs = loader_start(loader, file->path);
    FOR_EACH (need, needs) {
        bool is_program = needs.items[0].found && needs.items[0].found->dynamic.interpreter;
        bool is_excused = !need->found && !is_program && is_left_to_the_host(loader->arena, present, file, need->name);
        if (!is_excused) {
            LIST_PUSH(loader->arena, &resolved.needs, *need);
        }
        if (!need->found && !is_excused && !is_driver_library(need->name)) {
            LIST_PUSH(loader->arena, &resolved.missing, need->name);
        }
    }
    return resolved;
}

static bool all_among(StringList names, StringList known) {
    return !LIST_FIND(name, names, !strings_contain(known, *name));
}

static bool needs_unreported_cuda(const Inventory *file, StringList reported) {
    return LIST_FIND(soname, file->needed, soname_is_cuda(*soname) && !strings_contain(reported, *soname));
}

void judge_own_libraries(CheckJudgement *judgement) {
    Arena *arena = judgement->arena;
    const Survey *survey = judgement->survey;
    const Request *request = judgement->request;
    StringList reported = {0};
    StringList present = cuda_libraries_among(arena, survey);
    Constraints constraints = request_constraints(arena, request);
    FOR_EACH (file, survey->files) {
        if (request->fleet.count && !(*file)->image && (request->elsewhere || !(*file)->on_disk) &&
            (LIST_FIND(soname, (*file)->needed, cuda_library_of(*soname)) || file_opens(arena, *file).count)) {
            judgement_leave_unchecked(judgement, "whether the machine that runs these files has their libraries; a "
                                                 "saved image, or the unpacked files on that machine, would show it");
        }
        /* A folder holds optional parts, and GPUs given by name are another machine's. */
        bool decides = (*file)->named && !request->elsewhere;
        if (!(*file)->on_disk || (*file)->kind != FILE_LOADABLE ||
            !(decides || needs_unreported_cuda(*file, reported))) {
            continue;
        }
        SCOPED_ARENA(scratch);
        Loader *loader = loader_new(&scratch, NULL, getenv("LD_LIBRARY_PATH"));
        Resolved resolved = resolve(loader, present, *file);
        if (!resolved.needs.count || (!decides && all_among(resolved.missing, reported))) {
            continue;
        }
        FOR_EACH (name, resolved.missing) {
            strings_add_once(arena, &reported, text_copy(arena, *name));
        }
        LoadFacts facts = load_facts_gather(loader, resolved.needs, NULL);
        facts.constraints = constraints_with(facts.constraints, constraints);
        if (request->elsewhere || request->driver.text) {
            facts.constraints.driver = constraints.driver;
            facts.unmet = LIST_FILTER(&scratch, unmet, facts.unmet, !unmet->symbol || !is_driver_symbol(unmet->symbol));
        }
        FindingList own =
            judge_libraries(arena, &(Process){.load = &facts, .purpose = decides ? LOAD_NEEDED : LOAD_MAY_NOT_BE});
        FOR_EACH (finding, own) {
            judgement_add(judgement, *finding, EVERY_GPU);
        }
    }
}
