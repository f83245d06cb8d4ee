#include "cli/commands.h"
#include "core/base/escape.h"
#include "core/report/writer.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int complain(const char *format, ...) {
    SCOPED_ARENA(arena);
    fprintf(stderr, "cudawhy: %s\n", text_printable(&arena, TEXT_OF_ARGUMENTS(&arena, format)));
    return EXIT_COULD_NOT;
}

bool read_seconds(Arena *arena, const char *option, const char *text, int most, int *seconds) {
    char *end = NULL;
    long number = strtol(text_trim(arena, text), &end, 10);
    if (number < 1 || number > most || (*end && strcasecmp(text_trim(arena, end), "s") != 0)) {
        complain("%s takes whole seconds from 1 to %d, not '%s'", option, most, text);
        return false;
    }
    *seconds = (int)number;
    return true;
}

bool output_has_colour(void) {
    const char *no_colour = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    return isatty(STDOUT_FILENO) && !(no_colour && *no_colour) && !(terminal && strcmp(terminal, "dumb") == 0);
}

void print_json_record(Json *json) {
    fputs(json_end_record(json), stdout);
    fflush(stdout);
}

void print_remarks(Arena *arena, StringList remarks) {
    FOR_EACH (remark, remarks) {
        printf("\nFor now, %s.\n", text_printable(arena, *remark));
    }
    if (remarks.count) {
        puts("That may be only slowness; inspect again if it lasts.");
    }
}

int print_findings(FindingList findings, bool json) {
    int status = EXIT_NOTHING_FOUND;
    FOR_EACH (finding, findings) {
        if (json) {
            fputs(finding_as_json(*finding, NULL), stdout);
            fflush(stdout);
        } else {
            printf("\n%s", finding_as_text(*finding, NULL, output_has_colour()));
        }
        if ((*finding)->severity == SEVERITY_ERROR) {
            status = EXIT_ERROR_FOUND;
        }
    }
    return status;
}
