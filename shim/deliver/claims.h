/* What this process has said, so that each cause is said once. All of it is safe in a signal handler. */
#pragma once

#include "core/report/finding.h"

enum {
    MOST_OF_ONE_CODE = 20
};

typedef struct {
    uint64_t key; /* a hash of the code, the severity and once_per */
    Code code;
    Severity severity;
    int result;
    Api api;
} Identity;

Identity identity_of(const Finding *finding);

bool identity_was_said(Identity identity);

/* True for the one caller that is to say, or to hold, this finding. One claim beyond MOST_OF_ONE_CODE is granted too,
 * and its caller announces the limit in place of the finding. */
bool claim_to_say(Identity identity);
bool claim_to_hold(Identity identity);

unsigned claims_of_code(Code code);
unsigned claims_of_severity(Severity severity);

/* Whether an error was said that accounts for the program's failing. */
bool claims_explain_failure(void);

void claims_forget(void);
