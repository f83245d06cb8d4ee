/* From verdicts and needs to findings. The arena owns them. */
#pragma once

#include "cli/check/survey.h"
#include "cli/check/verdict.h"
#include "core/report/finding.h"

/* Errors first. */
FindingList survey_findings(Arena *arena, const Survey *survey, const Request *request);
