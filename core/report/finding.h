/* A finding: one cause, the facts that show it, and the fixes. It lives in the arena it was made with.
 * Give it raw text; the writers escape it. Only a path inside a suggested command needs text_shell_quote. */
#pragma once

#include "core/base/text.h"
#include "core/report/codes.h"

typedef enum {
    SEVERITY_ERROR,
    SEVERITY_WARNING,
    SEVERITY_NOTE
} Severity;

typedef enum {
    FACT_TEXT,   /* one labelled line; a JSON string */
    FACT_LIST,   /* a line for each item; a JSON array */
    FACT_NUMBER, /* only in JSON, for programs: the text has it inside a sentence */
} FactKind;

typedef struct {
    const char *label; /* a short lower-case word, unique in its finding; it is the JSON key too */
    FactKind kind;
    StringList lines;
    uint64_t number;
} Fact;

/* The call whose failure a finding explains. */
typedef struct {
    const char *function; /* NULL if there is none */
    int result;           /* 0 if the call worked, or gives no number */
    const char *meaning;  /* may be NULL */
} FailedCall;

typedef struct {
    Arena *arena;
    Code code;
    Severity severity;
    const char *summary; /* stands alone: lower case, no full stop */
    const char *cause;   /* findings with one code and cause are said once; the summary unless a rule sets it */
    LIST_OF(Fact) facts;
    StringList fixes; /* best first */
    FailedCall call;
    StringList backtrace;
    const char *at; /* the frame of the backtrace that the reader is likeliest to know */
} Finding;

typedef LIST_OF(Finding *) FindingList;

Finding *finding_new(Arena *arena, Code code, Severity severity, const char *summary, ...) PRINTF_LIKE(4)
    __attribute__((returns_nonnull));

/* Sets a fact, replacing one with that label. */
void finding_fact(Finding *finding, const char *label, const char *format, ...) PRINTF_LIKE(3);
void finding_number(Finding *finding, const char *label, uint64_t number);

/* Adds to a list fact, starting it if need be. */
void finding_item(Finding *finding, const char *label, const char *format, ...) PRINTF_LIKE(3);

void finding_fix(Finding *finding, const char *format, ...) PRINTF_LIKE(2);

const char *severity_name(Severity severity);
