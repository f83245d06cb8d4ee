/* The commands of cudawhy, and what they share. */
#pragma once

#include "core/report/finding.h"
#include "core/report/json.h"

enum {
    EXIT_NOTHING_FOUND = 0,
    EXIT_ERROR_FOUND = 1,
    EXIT_COULD_NOT = 2
};

/* Each is `int command_NAME(Arena *, int argc, char **argv)`, with its own name in argv[0]. */
#define COMMANDS(X)                                                                                                    \
    X(run, "Run a program, and say why CUDA fails in it")                                                              \
    X(check, "Will this program, jar, wheel or image run on that GPU?")                                                \
    X(doctor, "Is this machine or container fit for CUDA?")                                                            \
    X(inspect, "Why is this running job stuck, or not using the GPU?")                                                 \
    X(explain, "What does this code, error number or message mean?")                                                   \
    X(summarize, "What went wrong in the logs of many processes, and where?")

#define X(name, help) int command_##name(Arena *arena, int argc, char **argv);
COMMANDS(X)
#undef X

/* Prints "cudawhy: ..." on standard error, escaped for a terminal. Returns EXIT_COULD_NOT. */
int complain(const char *format, ...) PRINTF_LIKE(1);

/* Reads the value of an option, from 1 to `most`. False after a complaint. */
bool read_seconds(Arena *arena, const char *option, const char *text, int most, int *seconds);

/* Whether standard output is a terminal that wants colour. */
bool output_has_colour(void);

/* Ends the record, and prints it in one write. */
void print_json_record(Json *json);

/* What is known of waits that are too short for a finding. */
void print_remarks(Arena *arena, StringList remarks);

/* Prints to standard output. Returns EXIT_ERROR_FOUND if any is an error. */
int print_findings(FindingList findings, bool json);
