/* What has been said, kept for the program: to annotate its error strings, and for cudawhy_last_finding.
 * Records and strings last for the whole process, as the program may keep them. */
#pragma once

#include "core/knowledge/statuses.h"
#include "core/report/finding.h"

typedef struct Said Said;

/* `text` is the finding as it is logged. NULL if there is no memory. The caller frees it unless it is published. */
Said *said_prepare(const Finding *finding, const char *text);

/* Takes NULL too. Safe in a signal handler. */
void said_publish(Said *record);

/* Takes NULL too. */
const char *said_headline_in(const Said *record);

/* Empty if nothing was said. */
const char *said_newest_text(void);

/* Those that were logged since the last call, oldest first. */
const char *said_take_new_texts(Arena *arena);
bool said_has_new_texts(void);

/* The headline under which this cause was said, or NULL. */
const char *said_headline(const Finding *finding);

/* The headline of the newest finding about this result of a call, or NULL. */
const char *said_headline_of_result(Api api, int result);

/* Whether some finding has laid a fault to this library as a whole. */
bool said_breaks_library(Api api);

/* `text` and then the headline; `text` alone if either is NULL, or unless CUDAWHY_ANNOTATE is set. */
const char *annotated(const char *text, const char *headline);

void said_forget(void);
