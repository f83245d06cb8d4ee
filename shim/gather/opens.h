/* Why a dlopen failed or will fail. docs/libraries.md gives the rules.
 * All of it is worked out from files: even RTLD_NOLOAD would run constructors that the loader has yet to run. */
#pragma once

#include "shim/deliver/probes.h"

/* Before a dlopen, for the libraries that open their own parts and never ask why that failed.
 * The first is cheap, and true if the second should follow. */
bool open_note_beginning(const char *name);
void open_watch(Open open);

/* The same pair, for when the program calls dlerror. The second returns what deliver_load does. */
bool open_note_failure(const char *name, const char *error);
const char *open_explain_failure(Open open, const char *error);

/* Errors that come again are then explained again. */
void open_forget_failures(void);

/* For a dlopen that loaded nothing new, and whose error, if it had one, the program did not read. */
void open_explain_unread(Open open);
