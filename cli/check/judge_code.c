/* Each file's GPU code, runtime and driver functions, against each GPU and its driver. */
#include "cli/check/image/saved_image.h"
#include "cli/check/judgement.h"
#include "cli/check/units.h"
#include "core/knowledge/driver_symbols.h"

#include <inttypes.h>
#include <sys/param.h>

static StringList unfit_fatbins(Arena *arena, const Inventory *file, const Coverage *coverage) {
    StringList lines = {0};
    FOR_EACH (judged, coverage->units) {
        if (fit_runs(judged->fit)) {
            continue;
        }
        LIST_PUSH(arena, &lines,
                  text_format(arena, "%s with %s:", text_count(arena, judged->unit->fatbins, "fatbin"),
                              images_text(arena, judged->module->images, judged->unit->module.images)));
        FOR_EACH (fatbin, file->fatbins) {
            if (fatbin->targets == judged->unit->origin && fatbin->role == judged->unit->role &&
                fatbin_counts(fatbin)) {
                LIST_PUSH(arena, &lines,
                          text_format(arena, "  at byte %" PRIu64 "%s%s%s%s", fatbin->offset,
                                      fatbin->member ? " of " : "", fatbin->member ? fatbin->member : "",
                                      fatbin->kernel ? ", with kernel " : "", fatbin->kernel ? fatbin->kernel : ""));
            }
        }
    }
    return lines;
}

typedef struct {
    CheckJudgement *judgement;
    const Inventory *file;
    Owner owner;
    bool knows_owner;
} FileJudge;

/* Reading the installers' records takes longer than judging most files. */
static const Owner *owner_of_file(FileJudge *judge) {
    const Inventory *file = judge->file;
    if (!judge->knows_owner) {
        judge->owner = owner_of(judge->judgement->arena, file->image ? file->image->root : NULL,
                                file->image ? file->inside : file->path);
        judge->knows_owner = true;
    }
    return &judge->owner;
}

static Finding *toolkit_too_new(FileJudge *judge, const Platform *platform) {
    return rule_toolkit_too_new(judge->judgement->arena, judge->file->path, owner_of_file(judge),
                                file_runtime(judge->file), platform,
                                file_platforms(judge->file, judge->judgement->request));
}

static Finding *verdict_finding(FileJudge *judge, const Platform *platform, Coverage coverage) {
    Arena *arena = judge->judgement->arena;
    const Request *request = judge->judgement->request;
    const Inventory *file = judge->file;
    if (coverage.driver_too_old) {
        return toolkit_too_new(judge, platform);
    }
    if (!coverage.culprit ||
        file_meets_requirement(file->path, coverage.verdict, request->requirement, request->verbose)) {
        return NULL;
    }
    GpuCodeFacts facts = file_code_facts(file, platform, coverage);
    facts.others = file_platforms(file, request);
    facts.owner = *owner_of_file(judge);
    return rule_checked_file(arena, &facts, request->requirement,
                             request->verbose ? unfit_fatbins(arena, file, &coverage) : (StringList){0});
}

/* For a file on this machine, the loader's model asks the real libcuda instead. */
static Finding *driver_function_finding(const FileJudge *judge, Platform platform) {
    const Inventory *file = judge->file;
    const Request *request = judge->judgement->request;
    if (!file->driver_function || !version_known(platform.driver) ||
        driver_is_too_old(platform.driver, file_runtime(file)) ||
        (file->on_disk && !request->elsewhere && !request->driver.text) ||
        version_compare(driver_symbol_since(file->driver_function), platform.driver) <= 0) {
        return NULL;
    }
    Constraints constraints = constraints_of((GpuList){&platform.gpu, platform.gpu.sm != 0, 1}, platform.driver);
    bool may_go_uncalled =
        path_is_in_a_jar(file->path) && !file->binds_now && !file->counted && request->requirement == REQUIRE_SOME;
    return rule_checked_driver_function(judge->judgement->arena, file->path, file->driver_function, &constraints,
                                        may_go_uncalled);
}

/* A package goes on without an optional part, and picks one among its builds for several CUDA releases. */
static bool may_go_unused(const CheckJudgement *judgement, const Inventory *file, size_t gpu) {
    bool is_optional = file_is_optional(file->path) && !file_is_nvidias(file->path);
    if (file->named || !(is_optional || package_of(file->path)->per_cuda)) {
        return false;
    }
    SCOPED_ARENA(scratch);
    InventoryList twins =
        LIST_FILTER(&scratch, other, judgement->survey->files, paths_are_twins((*other)->path, file->path));
    return twins.count
               ? LIST_FIND(twin, twins,
                           file_verdict(&scratch, *twin, judgement->request, gpu).verdict <= VERDICT_PARTIAL) != NULL
               : is_optional;
}

/* A toolkit has dozens of libraries, and what is said of the first holds for them all. The table names the rest. */
static bool repeats_its_toolkit(CheckJudgement *judgement, const Inventory *file, const Finding *finding, size_t gpu) {
    if (finding->code != CODE_DRIVER_TOO_OLD || file->named || judgement->request->verbose ||
        !file_is_nvidias(file->path)) {
        return false;
    }
    const char *toolkit =
        text_format(judgement->arena, "%s %zu %d", file->image ? file->image->name : "", gpu, file_runtime(file).major);
    bool is_said = strings_contain(judgement->toolkits_too_new, toolkit);
    strings_add_once(judgement->arena, &judgement->toolkits_too_new, toolkit);
    return is_said;
}

/* Returns whether the file may have fatbins that the verdict did not take in. */
static bool judge_on_gpu(FileJudge *judge, size_t gpu) {
    SCOPED_ARENA(scratch);
    CheckJudgement *judgement = judge->judgement;
    const Request *request = judgement->request;
    const Inventory *file = judge->file;
    const Platform *platform = &file_platforms(file, request).items[gpu];
    Coverage coverage = inventory_coverage(&scratch, file, platform, request);
    bool is_unused = may_go_unused(judgement, file, gpu);
    Finding *found[] = {verdict_finding(judge, platform, coverage), driver_function_finding(judge, *platform)};
    for (size_t i = 0; i < COUNT_OF(found); i++) {
        if (found[i] && !repeats_its_toolkit(judgement, file, found[i], gpu)) {
            judgement_add(judgement, is_unused ? as_optional_part(found[i]) : found[i], gpu);
        }
    }
    Verdict own =
        coverage.verdict == VERDICT_PARTIAL && file_is_nvidias(file->path) ? VERDICT_NATIVE : coverage.verdict;
    Verdict *worst = &judgement->gpus[gpu].worst;
    if (file->counted && !(is_unused && own > VERDICT_JIT)) {
        *worst = *worst == VERDICT_COUNT ? own : MAX(*worst, own);
    }
    return !request_is_thorough(request) && coverage.native && file->kind == FILE_LOADABLE &&
           (!file->data_searched || LIST_FIND(set, file->target_sets, (*set)->fatbins[FATBIN_IN_DATA])) &&
           !LIST_FIND(unit, coverage.units, unit->unit->role == FATBIN_IN_DATA);
}

/* The same for all of the GPUs or, if there are none, for the driver alone. */
static bool judge_file(CheckJudgement *judgement, const Inventory *file) {
    const Request *request = judgement->request;
    FileJudge judge = {.judgement = judgement, .file = file};
    bool has_unjudged = false;
    for (size_t i = 0; i < request->platforms.count; i++) {
        has_unjudged |= judge_on_gpu(&judge, i);
    }
    Platform any_gpu = {.driver = request->driver.cuda};
    if (!request->platforms.count) {
        judgement_add(judgement,
                      driver_is_too_old(any_gpu.driver, file_runtime(file)) ? toolkit_too_new(&judge, &any_gpu) : NULL,
                      EVERY_GPU);
        judgement_add(judgement, driver_function_finding(&judge, any_gpu), EVERY_GPU);
    }
    return has_unjudged && !file_is_nvidias(file->path) && !file->is_repeat;
}

void judge_gpu_code(CheckJudgement *judgement) {
    size_t with_unjudged = 0;
    for (size_t i = 0; i < judgement->request->platforms.count; i++) {
        judgement->gpus[i].worst = VERDICT_COUNT;
    }
    FOR_EACH (file, judgement->survey->files) {
        with_unjudged += !(*file)->is_other_name && !file_is_a_spare(*file) && judge_file(judgement, *file);
    }
    FOR_EACH (path, judgement->survey->without_code) {
        if (judgement->request->requirement != REQUIRE_SOME) {
            judgement_add(judgement, rule_no_gpu_code(judgement->arena, *path), EVERY_GPU);
        }
    }
    if (with_unjudged) {
        judgement_leave_unchecked(judgement,
                                  "the data sections of %s, which may hold more GPU code; --verbose judges those too",
                                  text_count(judgement->arena, with_unjudged, "file"));
    }
}
