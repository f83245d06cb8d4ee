/* What `check` prints around its findings: as text, or as JSON records. */
#pragma once

#include "cli/check/judgement.h"
#include "cli/check/needs.h"

/* Before them: the files. */
void print_survey_as_text(const CheckJudgement *judgement);
void print_survey_as_json(const CheckJudgement *judgement);

/* After them: what the machines must provide, what was left out, and last the verdict for each GPU. */
void print_conclusion_as_text(const CheckJudgement *judgement);
void print_conclusion_as_json(const CheckJudgement *judgement);
