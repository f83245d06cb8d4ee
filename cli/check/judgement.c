#include "cli/check/judgement.h"

#include "cli/check/image/saved_image.h"
#include "cli/check/units.h"
#include "core/base/hash.h"
#include "core/knowledge/packages.h"
#include "core/rules/gpu_drivers.h"

#include <sys/param.h>

/* Findings for several GPUs are one if they say the same of the same file and driver, and have the same fixes. */
static uint64_t identity_of(const Finding *finding) {
    uint64_t hash = hash_add(0, finding->summary, strlen(finding->summary));
    FOR_EACH (fact, finding->facts) {
        if (fact->lines.count && text_has_word("file image driver", fact->label)) {
            hash = hash_add(hash, fact->lines.items[0], strlen(fact->lines.items[0]) + 1);
        }
    }
    FOR_EACH (fix, finding->fixes) {
        hash = hash_add(hash, *fix, strlen(*fix) + 1);
    }
    return hash_word(hash, finding->severity);
}

void judgement_add(CheckJudgement *judgement, Finding *finding, size_t gpu) {
    if (!finding) {
        return;
    }
    size_t gpus = judgement->request->fleet.count;
    uint64_t identity = identity_of(finding);
    const JudgedFinding *known = LIST_FIND(each, judgement->judged, each->identity == identity);
    bool *concerns = known ? known->concerns : arena_alloc(judgement->arena, gpus);
    if (!known) {
        LIST_PUSH(judgement->arena, &judgement->judged, (JudgedFinding){finding, identity, concerns});
    }
    for (size_t i = 0; i < gpus; i++) {
        concerns[i] |= gpu == EVERY_GPU || gpu == i;
    }
}

void judgement_leave_unchecked(CheckJudgement *judgement, const char *format, ...) {
    strings_add_once(judgement->arena, &judgement->unchecked, TEXT_OF_ARGUMENTS(judgement->arena, format));
}

/* People also check a file's GPU code ahead of a port, so only what is to ship as it is fails for this. */
static void judge_processor(CheckJudgement *judgement, size_t index) {
    Gpu gpu = judgement->request->fleet.items[index].gpu;
    if (OWN_MACHINE == EM_AARCH64 || !constraints_of((GpuList){&gpu, 1, 1}, (Version){0}).is_arm) {
        return;
    }
    Inventory **loadable = LIST_FIND(file, judgement->survey->files, (*file)->kind != FILE_MODULE);
    if (loadable && ((*loadable)->image || judgement->request->requirement != REQUIRE_SOME)) {
        judgement_add(judgement,
                      rule_gpu_needs_arm(judgement->arena,
                                         (*loadable)->image ? (*loadable)->image->name : (*loadable)->path, gpu),
                      index);
    } else {
        judgement_leave_unchecked(judgement,
                                  "the processor of %s: it is an Arm, and only files for " OWN_PROCESSOR " were read",
                                  gpu_text(judgement->arena, gpu));
    }
}

static void judge_fleet(CheckJudgement *judgement) {
    Arena *arena = judgement->arena;
    const Request *request = judgement->request;
    StringList driverless = {0};
    for (size_t i = 0; i < request->fleet.count && (request->elsewhere || request->driver.text); i++) {
        FleetGpu given = request->fleet.items[i];
        judgement_add(judgement, rule_driver_lacks_gpu(arena, given.gpu, given.driver.cuda, given.driver.text), i);
        if (!given.driver.text) {
            LIST_PUSH(arena, &driverless, gpu_text(arena, given.gpu));
        }
        judge_processor(judgement, i);
    }
    if (driverless.count) {
        judgement_leave_unchecked(
            judgement, "the driver%s: the newest that supports a GPU was assumed; give --driver, or write GPU@DRIVER",
            driverless.count == request->fleet.count
                ? ""
                : text_format(arena, " of %s", text_series(arena, driverless, "and")));
    }
    if (request->unread_lines) {
        judgement_leave_unchecked(judgement, "%s of the fleet, which could not be read",
                                  text_count(arena, request->unread_lines, "line"));
    }
}

static void note_unread_parts(CheckJudgement *judgement) {
    size_t compilers = 0;
    FOR_EACH (file, judgement->survey->files) {
        if ((*file)->needs_are_unknown) {
            judgement_leave_unchecked(judgement, "the libraries that %s needs; unpack it and check it on disk",
                                      (*file)->path);
        }
        compilers +=
            !file_is_nvidias((*file)->path) && LIST_FIND(name, (*file)->needed, text_starts_with(*name, "libnvrtc"));
    }
    if (compilers && judgement->request->fleet.count) {
        judgement_leave_unchecked(judgement, "kernels that are compiled as the program runs; NVRTC is linked by %s",
                                  text_count(judgement->arena, compilers, "file"));
    }
}

static void count_finding(CheckJudgement *judgement, const JudgedFinding *judged) {
    const Finding *finding = judged->finding;
    bool is_ignored = judgement->request->ignored[finding->code];
    judgement->ignored[finding->code] += is_ignored;
    if (!is_ignored) {
        LIST_PUSH(judgement->arena, &judgement->findings, judged->finding);
    }
    StringList concerned = {0};
    for (size_t i = 0; i < judgement->request->fleet.count; i++) {
        GpuOutcome *outcome = &judgement->gpus[i];
        if (judged->concerns[i]) {
            LIST_PUSH(judgement->arena, &concerned,
                      fleet_gpu_text(judgement->arena, judgement->request->fleet.items[i]));
        }
        *(is_ignored ? &outcome->ignored : &outcome->counts[finding->severity]) += judged->concerns[i];
        if (judged->concerns[i] && !is_ignored && finding->severity == SEVERITY_ERROR) {
            strings_add_once(judgement->arena, &outcome->errors, code_name(finding->code));
        }
    }
    if (concerned.count < judgement->request->fleet.count) {
        name_concerned_gpus(judged->finding, concerned);
    }
}

CheckJudgement judge_survey(Arena *arena, const Survey *survey, const Request *request) {
    CheckJudgement judgement = {arena, request, survey,
                                .gpus = arena_alloc(arena, request->fleet.count * sizeof(GpuOutcome)),
                                .is_incomplete = any_harmful(survey->unread)};
    judge_fleet(&judgement);
    judge_image_drivers(&judgement);
    judge_gpu_code(&judgement);
    judge_own_libraries(&judgement);
    judge_image_libraries(&judgement);
    judge_foreign_natives(&judgement);
    note_unread_parts(&judgement);
    for (Severity severity = SEVERITY_ERROR; severity <= SEVERITY_NOTE; severity++) {
        FOR_EACH (judged, judgement.judged) {
            if (judged->finding->severity == severity) {
                count_finding(&judgement, judged);
            }
        }
    }
    return judgement;
}

const char *gpu_result(const CheckJudgement *judgement, size_t gpu) {
    if (judgement->gpus[gpu].counts[SEVERITY_ERROR]) {
        return "fails";
    }
    return judgement->is_incomplete ? "unknown" : "passes";
}
