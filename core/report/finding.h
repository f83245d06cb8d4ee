/* A finding: one cause, the facts that show it, and the fixes. It lives in the arena it was made with.
 * Give it raw text; the writers escape it. Only a path inside a suggested command needs text_shell_quote. */
#pragma once

#include "core/base/text.h"
#include "core/knowledge/statuses.h"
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
    const char *brief; /* what the text has in place of a FACT_TEXT, if not NULL */
    bool only_in_json;
    uint64_t number;
} Fact;

/* The call whose failure a finding explains. */
typedef struct {
    const char *function; /* NULL if there is none */
    int result;           /* 0 if the call worked, or gives no number */
    const char *meaning;  /* may be NULL */
    Api api;
} FailedCall;

/* What shows that a finding matters. shim/deliver/policy.c acts on it; the commands print every finding. */
typedef enum {
    WHEN_FOUND,              /* nothing more is needed */
    WHEN_WORK_FAILS,         /* the program's own call, which was to do work and not just to ask, has failed */
    WHEN_LAUNCH_FAILS,       /* NVIDIA's libraries fail this way all the time, so only the program's launch counts */
    WHEN_GPU_IS_WANTED,      /* CUDA cannot start, which is no news on a machine that is meant to do without */
    WHEN_PROGRAM_NOTICES,    /* the program reads the error's text, or ends in failure */
    WHEN_NO_RELEASE_LOADS,   /* the same, unless it has loaded some release of that library by then */
    WHEN_ALLOCATOR_GIVES_UP, /* it does not get the memory after all */
} When;

typedef struct {
    Arena *arena;
    Code code;
    Severity severity;
    When when;
    bool may_be_a_probe;  /* healthy programs fail this way too, and go on */
    bool is_a_mistake;    /* even if the program goes on, so it needs no warning that it may be harmless */
    const char *cause;    /* the same for one failure in every process and release: "no-kernel-image/train/sm_75" */
    const char *once_per; /* a process says one finding for each code and this; the detail, unless a rule sets it */
    const char *summary;  /* stands alone: lower case, no full stop */
    Api broken_library;   /* any of whose calls may fail because of this; API_RUNTIME for none */
    LIST_OF(Fact) facts;
    StringList fixes; /* best first */
    FailedCall call;
    StringList backtrace;
    const char *at;      /* the user's line that made the call */
    bool tells_its_call; /* the call and its line are only the messenger, so the text leaves them to a fact */
    bool names_its_call; /* the summary has the call and its result */
} Finding;

typedef LIST_OF(Finding *) FindingList;

/* `detail` tells apart the causes that share the code, and may be NULL. It must not depend on the summary's wording,
 * nor on what differs between the ranks of a job: sizes, folders, GPU numbers. */
Finding *finding_new(Arena *arena, Code code, Severity severity, const char *detail, const char *summary, ...)
    PRINTF_LIKE(5) __attribute__((returns_nonnull));

/* Does nothing with NULL. */
void findings_add(FindingList *findings, Finding *finding);

/* Sets a fact, replacing one with that label. A NULL text sets none. */
void finding_fact(Finding *finding, const char *label, const char *format, ...) PRINTF_LIKE(3);
void finding_text(Finding *finding, const char *label, const char *text);
void finding_number(Finding *finding, const char *label, uint64_t number);

/* The text shows the kernel's short name, and JSON this one. NULL sets none. */
void finding_kernel(Finding *finding, const char *label, const char *demangled);

/* Another program's words, on one line. The text shows only the start of long ones. NULL sets none. */
void finding_words(Finding *finding, const char *label, const char *words);

/* For a fact that has been set. */
void finding_keep_for_json(Finding *finding, const char *label);

/* Adds to a list fact, starting it if need be. */
void finding_item(Finding *finding, const char *label, const char *format, ...) PRINTF_LIKE(3);
void finding_items(Finding *finding, const char *label, StringList lines);

void finding_fix(Finding *finding, const char *format, ...) PRINTF_LIKE(2);

const char *severity_name(Severity severity);

/* A function's name, in a form that the user will know. */
const char *call_name(Arena *arena, const char *function);
