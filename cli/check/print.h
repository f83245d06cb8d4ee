/* What `check` prints before its findings: as text, or as JSON records. */
#pragma once

#include "cli/check/support.h"
#include "cli/check/survey.h"

void print_survey_as_text(const Survey *survey, const Request *request);
void print_survey_as_json(const Survey *survey, const Request *request);
