/* One finding for all the libraries that a file cannot get: off the path, of another version, or not there. */
#include "core/rules/loading.h"
#include "core/rules/owners.h"
#include "core/rules/shortfall.h"

enum {
    MOST_FOLDERS_SHOWN = 4
};

static bool is_part_of_asker(const Absent *absent) {
    const CudaLibrary *wanted = cuda_library_of(absent->need->name);
    const CudaLibrary *asker = absent->asker_library.library;
    return wanted && asker && strcmp(wanted->product, asker->product) == 0;
}

static bool copy_suits(const Shortfall *shortfall, const Absent *absent, const InstalledLibrary *copy) {
    if (strcmp(copy->soname, absent->need->name) != 0) {
        return false;
    }
    if (is_part_of_asker(absent)) {
        return !parts_are_mixed(&absent->asker_library, copy);
    }
    return !shortfall->toolkits.first || !version_known(copy->cuda) || cuda_range_has(shortfall->toolkits, copy->cuda);
}

static size_t names_served(const Shortfall *shortfall, const char *folder) {
    size_t count = 0;
    FOR_EACH (copy, shortfall->facts->installed.libraries) {
        FOR_EACH (absent, shortfall->facts->absent) {
            count += strcmp(copy->folder, folder) == 0 && copy_suits(shortfall, absent, copy);
        }
    }
    return count;
}

/* From the folder that serves the most names, so that the libraries come from one release. */
static const InstalledLibrary *best_copy(const Shortfall *shortfall, const Absent *absent) {
    const InstalledLibrary *best = NULL;
    FOR_EACH (copy, shortfall->facts->installed.libraries) {
        if (copy_suits(shortfall, absent, copy) &&
            (!best || names_served(shortfall, copy->folder) > names_served(shortfall, best->folder))) {
            best = copy;
        }
    }
    return best;
}

/* Then the toolkit is the right one, and only lacks a part. */
static bool has_some_of_the_toolkit(const Shortfall *shortfall) {
    FOR_EACH (need, shortfall->facts->needs) {
        CudaRange own = need->found ? soname_toolkits(path_name(need->name)) : (CudaRange){0};
        bool is_absent = LIST_FIND(absent, shortfall->facts->absent, absent->need == need);
        if (own.first && !is_absent && own.first / 100 == own.last / 100 &&
            cuda_range_common(own, shortfall->toolkits).first) {
            return true;
        }
    }
    return false;
}

/* Wheels tell only their major release, which adds nothing to a toolkit of that major. */
static StringList without_bare_majors(Arena *arena, StringList releases) {
    return LIST_FILTER(arena, release, releases,
                       !LIST_FIND(other, releases, text_starts_with(*other, text_format(arena, "%s.", *release))));
}

static void note_other_versions(Shortfall *shortfall, const Absent *absent) {
    Arena *arena = shortfall->arena;
    const CudaLibrary *wanted = cuda_library_of(absent->need->name);
    if (!wanted || is_part_of_asker(absent) || (wanted->family == FAMILY_TOOLKIT && shortfall->is_partial)) {
        return;
    }
    FOR_EACH (copy, shortfall->facts->installed.libraries) {
        const char *release = NULL;
        if (copy->library->family != wanted->family || strcmp(copy->soname, absent->need->name) == 0) {
            continue;
        }
        if (wanted->family != FAMILY_TOOLKIT) {
            bool same_stem = strcmp(soname_stem(arena, copy->soname), soname_stem(arena, absent->need->name)) == 0;
            release =
                same_stem ? text_format(arena, "%s %s", wanted->product, version_text(arena, copy->version)) : NULL;
        } else if (version_known(copy->cuda) && shortfall->toolkits.first &&
                   !cuda_range_has(shortfall->toolkits, copy->cuda)) {
            release = text_format(arena, "CUDA %s", version_text(arena, copy->cuda));
            LIST_PUSH(arena, &shortfall->other_toolkits, copy->cuda);
        }
        if (release) {
            strings_add_once(arena, &shortfall->instead, release);
            strings_add_once(arena, &shortfall->instead_at, text_format(arena, "%s in %s", release, copy->folder));
        }
    }
}

static void sort_absent(Shortfall *shortfall, const Absent *absent) {
    Arena *arena = shortfall->arena;
    const Need *need = absent->need;
    const InstalledLibrary *copy = best_copy(shortfall, absent);
    LIST_PUSH(arena, &shortfall->names, path_name(need->name));
    if (!shortfall->flawed && (need->flaw != FLAW_NONE || need->found)) {
        shortfall->flawed = absent;
    }
    if (copy && strcmp(path_name(copy->path), need->name) != 0) {
        strings_add_once(arena, &shortfall->unlinked, copy->folder);
    }
    const char *path = absent->beside ? absent->beside : absent->nameless;
    if (copy || path) {
        LIST_PUSH(arena, &shortfall->off_path, need->name);
        strings_add_once(arena, &shortfall->folders, copy ? copy->folder : path_folder(arena, path));
        return;
    }
    LIST_PUSH(arena, &shortfall->to_install, need->name);
    note_other_versions(shortfall, absent);
    shortfall->missing_own_part = is_part_of_asker(absent) ? absent : shortfall->missing_own_part;
}

/* The libraries that were found narrow it too: libcurand.so.10 alone says little. */
static CudaRange toolkits_needed(const LoadFacts *facts) {
    CudaRange range = {0};
    FOR_EACH (absent, facts->absent) {
        CudaRange own = soname_toolkits(absent->need->name);
        if (range.first && own.first && !cuda_range_common(range, own).first) {
            return (CudaRange){0};
        }
        range = cuda_range_common(range, own);
    }
    FOR_EACH (need, facts->needs) {
        CudaRange common = cuda_range_common(range, soname_toolkits(path_name(need->name)));
        range = common.first ? common : range;
    }
    return range;
}

const char *flaw_text(Arena *arena, const Need *need) {
    if (need->found) {
        return text_format(arena, "%s is really %s, which cannot stand in for it", need->found->path,
                           need->found->dynamic.soname);
    }
    static const char *const flaws[] = {
        [FLAW_OTHER_PROCESSOR] = "is for ",
        [FLAW_DANGLING_LINK] = "is a link to the missing file ",
        [FLAW_UNREADABLE] = "may not be read by this user",
        [FLAW_EMPTY] = "is empty",
        [FLAW_NOT_A_LIBRARY] = "is not a shared library",
        [FLAW_CUT_SHORT] = "is cut short",
    };
    return text_format(arena, "%s %s%s", need->flawed_path, flaws[need->flaw],
                       need->flaw <= FLAW_DANGLING_LINK ? need->flaw_detail : "");
}

static Finding *headline(const Shortfall *shortfall) {
    Arena *arena = shortfall->arena;
    const char *who = shortfall->facts->file ? path_name(shortfall->facts->file) : "the program";
    const char *cause = text_join(arena, shortfall->names, ", ");
    const Need *flawed = shortfall->flawed ? shortfall->flawed->need : NULL;
    if (flawed && shortfall->facts->absent.count == 1) {
        return finding_new(arena, flawed->found ? CODE_LIBRARY_WRONG_VERSION : CODE_LIBRARY_MISSING, SEVERITY_ERROR,
                           text_format(arena, "unusable/%s", cause), "%s cannot be loaded: %s", path_name(flawed->name),
                           flaw_text(arena, flawed));
    }
    const Absent *first = &shortfall->facts->absent.items[0];
    if (first->nameless && shortfall->facts->absent.count == 1) {
        return finding_new(arena, CODE_LIBRARY_MISSING, SEVERITY_ERROR, cause,
                           "%s asks for %s, which is installed only as %s", who, first->need->name,
                           path_name(first->nameless));
    }
    if (!shortfall->to_install.count) {
        return finding_new(arena, CODE_LIBRARY_OFF_PATH, SEVERITY_ERROR, cause,
                           "%s needs %s, installed where the loader does not look", who,
                           products_text(shortfall, shortfall->off_path));
    }
    const char *products = products_text(shortfall, shortfall->to_install);
    if (shortfall->instead.count) {
        return finding_new(arena, CODE_LIBRARY_WRONG_VERSION, SEVERITY_ERROR, cause, "%s needs %s, but %s has %s", who,
                           products, shortfall->facts->image ? "the image" : "this machine",
                           text_series(arena, without_bare_majors(arena, shortfall->instead), "and"));
    }
    return finding_new(arena, CODE_LIBRARY_MISSING, SEVERITY_ERROR, cause, "%s needs %s, which could not be found", who,
                       products);
}

/* " (needed by libb.so, for liba.so)": up to the file that the finding is about. */
static const char *chain_text(const Shortfall *shortfall, const SharedObject *asker) {
    Text text = {.arena = shortfall->arena};
    for (; asker && shortfall->facts->file && strcmp(asker->path, shortfall->facts->file) != 0;
         asker = asker->needed_by) {
        text_add(&text, text.length ? ", for %s" : " (needed by %s", path_name(asker->path));
    }
    return text.length ? text_format(shortfall->arena, "%s)", text_string(&text)) : "";
}

static void add_missing(Finding *finding, const Shortfall *shortfall) {
    const LoadFacts *facts = shortfall->facts;
    StringList names = {0};
    FOR_EACH (absent, facts->absent) {
        LIST_PUSH(shortfall->arena, &names, absent->need->name);
        if (absent + 1 == facts->absent.items + facts->absent.count || absent[1].need->asker != absent->need->asker) {
            finding_item(finding, "missing", "%s%s", text_join(shortfall->arena, names, ", "),
                         chain_text(shortfall, absent->need->asker));
            names = (StringList){0};
        }
    }
    FOR_EACH (absent, facts->absent) {
        if (facts->absent.count > 1 && (absent->need->flaw != FLAW_NONE || absent->need->found)) {
            finding_item(finding, "unusable", "%s", flaw_text(shortfall->arena, absent->need));
        }
    }
}

static StringList first_few(Arena *arena, StringList all) {
    if (all.count <= MOST_FOLDERS_SHOWN) {
        return all;
    }
    StringList few = {0};
    for (size_t i = 0; i + 1 < MOST_FOLDERS_SHOWN; i++) {
        LIST_PUSH(arena, &few, all.items[i]);
    }
    LIST_PUSH(arena, &few, text_format(arena, "and %zu more", all.count - few.count));
    return few;
}

static void add_searched(Finding *finding, const Need *need) {
    Arena *arena = finding->arena;
    StringList folders = {0};
    FOR_EACH (place, need->searched) {
        if (place->folder) {
            strings_add_once(arena, &folders, place->folder);
        }
        bool is_last = place + 1 == need->searched.items + need->searched.count;
        if (is_last || place[1].step != place->step || place[1].owner != place->owner) {
            finding_item(finding, "searched", "%s%s%s", search_step_text(arena, *place), folders.count ? ": " : "",
                         text_join(arena, first_few(arena, folders), ", "));
            folders = (StringList){0};
        }
    }
}

Finding *rule_absent_libraries(Arena *arena, const LoadFacts *facts) {
    Shortfall shortfall = {.arena = arena, .facts = facts, .toolkits = toolkits_needed(facts)};
    shortfall.is_partial = has_some_of_the_toolkit(&shortfall);
    FOR_EACH (absent, facts->absent) {
        sort_absent(&shortfall, absent);
    }
    Finding *finding = headline(&shortfall);
    finding->broken_library = finding->code == CODE_LIBRARY_MISSING
                                  ? api_of_parts(path_name(facts->absent.items[0].need->name))
                                  : API_RUNTIME;
    finding_text(finding, "file", facts->file);
    describe_owner(finding, "package", &facts->owner);
    if (facts->owner.package.installer && facts->owned_file != facts->file) {
        finding_fact(finding, "package", "%s, which has %s", distribution_text(arena, &facts->owner.package),
                     path_name(facts->owned_file));
    }
    add_missing(finding, &shortfall);
    finding_items(finding, "on disk", first_few(arena, shortfall.folders));
    finding_items(finding, "instead", first_few(arena, shortfall.instead_at));
    if (!shortfall.instead.count) {
        add_searched(finding, facts->absent.items[0].need);
    }
    if (facts->installed.out_of_time) {
        finding_fact(finding, "caution", "the look for other copies ran out of time, so there may be one");
    }
    offer_for_shortfall(finding, &shortfall);
    return finding;
}
