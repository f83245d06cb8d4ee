/* Findings that report_hold keeps back. Releasing and dropping are safe in a signal handler. */
#pragma once

#include "shim/report/claims.h"
#include "shim/report/said.h"

bool held_has_room(Code code);

/* Copies the text. `record` may be NULL. */
void held_add(Identity identity, const char *text, Said *record);

/* The program read the text of this result: says what is held for it. */
void held_release_result(int result);

/* A dependent call failed, or all turned out well: says or drops what is held with this code. */
void held_release_code(Code code);
void held_drop_code(Code code);

/* Drops the held finding that has this one's code, severity and cause. */
void held_drop(const Finding *finding);
void held_drop_all(void);

void held_release_at_failure(void);

/* Gives `cudawhy run` what would be released if the program failed now. */
void held_hand_over(void);

void held_forget(void);
