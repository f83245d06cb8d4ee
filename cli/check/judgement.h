/* What `check` concludes from a survey: its findings, what they mean for each GPU, and what they do not cover.
 * Everything is in the judgement's arena. */
#pragma once

#include "cli/check/survey.h"
#include "core/report/finding.h"

typedef struct {
    StringList errors; /* their codes, once each */
    size_t counts[SEVERITY_NOTE + 1];
    size_t ignored;
    Verdict worst; /* of the files with GPU code; VERDICT_COUNT if there is none */
} GpuOutcome;

typedef struct {
    Finding *finding;
    uint64_t identity;
    bool *concerns; /* for each GPU */
} JudgedFinding;

typedef struct {
    Arena *arena;
    const Request *request;
    const Survey *survey;
    LIST_OF(JudgedFinding) judged;
    FindingList findings; /* errors first, and without the ignored ones */
    size_t ignored[CODE_COUNT];
    GpuOutcome *gpus; /* one for each of the fleet */
    StringList unchecked;
    StringList toolkits_too_new; /* that a finding has named, each with its GPU and image */
    bool is_incomplete;          /* something could not be read */
} CheckJudgement;

#define EVERY_GPU SIZE_MAX

CheckJudgement judge_survey(Arena *arena, const Survey *survey, const Request *request);

/* "passes", "fails" or "unknown". */
const char *gpu_result(const CheckJudgement *judgement, size_t gpu);

/* The rest is for the parts of the judging. `gpu` is an index into the fleet, or EVERY_GPU. NULL adds nothing, and a
 * finding that was added before only comes to concern this GPU too. */
void judgement_add(CheckJudgement *judgement, Finding *finding, size_t gpu);
void judgement_leave_unchecked(CheckJudgement *judgement, const char *format, ...) PRINTF_LIKE(2);

/* Also sets each image's platforms, so it comes first. */
void judge_image_drivers(CheckJudgement *judgement);

void judge_gpu_code(CheckJudgement *judgement);

/* What keeps the files on this machine, and those in images, from getting their libraries. */
void judge_own_libraries(CheckJudgement *judgement);
void judge_image_libraries(CheckJudgement *judgement);

/* The jars and wheels that have their GPU libraries only for other platforms. */
void judge_foreign_natives(CheckJudgement *judgement);
