/* cudawhy check: will this file run on that GPU? */
#include "cli/check/print.h"
#include "cli/commands.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

int command_check(Arena *arena, int argc, char **argv) {
    Request request;
    int status = EXIT_NOTHING_FOUND;
    if (!request_parse(arena, argc, argv, &request, &status)) {
        return status;
    }
    /* libarchive gives only the names that the locale can spell. */
    setlocale(LC_CTYPE, "C.UTF-8");
    /* It also converts each entry's time, and without TZ glibc looks at /etc/localtime every time. */
    setenv("TZ", "UTC0", true);
    Survey survey = survey_paths(arena, &request);
    CheckJudgement judgement = judge_survey(arena, &survey, &request);
    (request.json ? print_survey_as_json : print_survey_as_text)(&judgement);
    status = print_findings(judgement.findings, request.json);
    fflush(stdout);
    FOR_EACH (unread, survey.unread) {
        if (!unread->harmless) {
            complain("%s %s", unread->path, unread->reason);
        }
    }
    (request.json ? print_conclusion_as_json : print_conclusion_as_text)(&judgement);
    return judgement.is_incomplete || request.unread_lines ? EXIT_COULD_NOT : status;
}
