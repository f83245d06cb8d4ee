/* Findings that are kept back. Nothing here waits, and all but held_add is safe in a signal handler. */
#pragma once

#include "shim/report/claims.h"
#include "shim/report/said.h"

#include <stdatomic.h>

typedef enum {
    HOLD_AS_SUSPECT, /* said if the program fails, or reads the error's text */
    HOLD_AS_PENDING  /* said unless it is dropped: by its ticket, when it is overdue, or at any end */
} Hold;

/* Names one held finding. Never 0, and never used again. */
typedef uint64_t Ticket;

bool held_has_room(Code code);

/* Copies the text, and takes over `record`, which may be NULL. Returns 0 if there is no room. */
Ticket held_add(Identity identity, Hold hold, const char *text, Said *record);

/* The program read the text of this result: says the suspects for it. */
void held_release_result(int result);

/* A dependent call failed, or all turned out well: says or drops the suspects with this code. */
void held_release_code(Code code);
void held_drop_code(Code code);

/* Drops the suspect that has this finding's code, severity and cause. */
void held_drop(const Finding *finding);
void held_drop_suspects(void);
void held_release_suspects(void);

void held_release_ticket(Ticket ticket);
void held_drop_ticket(Ticket ticket);

/* How many are pending. None is overdue until it is given a time. UINT64_MAX makes all overdue. */
extern atomic_uint held_pending;
void held_set_due(Ticket ticket, uint64_t milliseconds);
void held_release_overdue(uint64_t now);

/* As `annotated`, with the headline of that finding. It allocates. */
const char *held_annotate(Ticket ticket, const char *text);

/* Gives `cudawhy run` what would be released if the program failed now. */
void held_hand_over(void);

void held_forget(void);
