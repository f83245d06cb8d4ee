/* The only code that says, holds or drops a finding. The rest of the shim hands it findings, and tells it what the
 * program does next. policy.h decides what becomes of a new finding; the events here let held ones go. */
#pragma once

#include "shim/deliver/policy.h"
#include "shim/deliver/probes.h"

/* A NULL finding is allowed. */
void deliver(Diagnosis *diagnosis, const Finding *finding, Occasion occasion);

/* For the program's own call. True if the finding has not been said, and will lapse. */
bool deliver_failure(Diagnosis *diagnosis, const Finding *finding, const Call *call);

/* For a dlopen. Returns the headline of the first, if the loader's error is to carry it. That text is never freed. */
const char *deliver_load(Diagnosis *diagnosis, FindingList findings, Open open);

/* From a helper that is failing, whose parent may read its output and recover. Under `cudawhy run` it is said only if
 * the program fails. A NULL finding is allowed. */
void deliver_for_parent(Diagnosis *diagnosis, const Finding *finding);

/* Only `cudawhy run --require-gpu` says it, if no process of the command launches a kernel. */
void deliver_as_reason(const Finding *finding);

/* cuInit has worked, so it no longer matters that the driver could not be had at first. */
void deliver_note_cuda_started(void);

/* A call has failed for no reason of its own. True if a finding about its library accounts for that. */
bool deliver_note_library_failure(const Call *call);

/* The program reads the text of this result. Returns the text to give it. Names are never annotated. */
const char *deliver_note_error_read(Api api, int result, const char *text, bool is_description);

/* The program asks for the newest finding. Empty if there is none. */
const char *deliver_last_finding(void);

/* A notebook's cell has ended. */
void deliver_end_of_cell(bool in_failure);

/* Before an abort. A notebook's kernel needs a moment to pass a last finding on. Safe in a signal handler. */
void deliver_linger_for_cell(void);

/* The process is ending. Safe in a signal handler. */
void deliver_end(bool in_failure);

/* Only with CUDAWHY_LEVEL=debug. */
void deliver_debug(Diagnosis *diagnosis, const char *format, ...) PRINTF_LIKE(2);

void deliver_start(Diagnosis *diagnosis);

/* The settings have been read again. */
void deliver_note_settings(Diagnosis *diagnosis);

/* A forked child starts with nothing said and nothing held. */
void deliver_forget(void);
