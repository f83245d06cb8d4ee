/* A refused allocation is a finding only if the program does not recover. With no thread or timer of its own, the shim
 * learns that from the program's next calls. docs/shim.md gives the rules. */
#pragma once

#include "shim/diagnose/failure.h"

/* Whether the call asked for memory that there might have been, and was refused it. */
bool call_is_refusal(const Call *call);

/* For the program's own call. */
void refusal_note(const Call *call);

/* While this_thread.was_refused: the program's own call has returned, whatever its result. */
void refusal_follow(const Call *call);

/* While any finding is pending: a thread begins to free, copy or wait, which may take long. */
void refusal_slow_call_begins(Role role) __attribute__((cold));

/* The program is reading this text of the error. Returns it, annotated if the finding is still held. */
const char *refusal_text_is_read(const char *text, bool may_annotate);

/* The program has asked for cudawhy's finding. */
void refusal_is_final(void);

void refusal_forget(void);
