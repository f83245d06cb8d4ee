/* The held findings. Nothing here waits, and all but held_add and held_annotate is safe in a signal handler. */
#pragma once

#include "shim/deliver/claims.h"
#include "shim/deliver/policy.h"
#include "shim/deliver/said.h"

#include <stdatomic.h>

/* Names one held finding. Never 0, and never used again. */
typedef uint64_t Ticket;

bool held_has_room(Code code);

/* Copies the text, and takes over `record`, which may be NULL. Returns 0 if there is no room. One that lapses is never
 * said once the process has launched or allocated again. `readable` is for the process's record, and may be NULL too.
 */
Ticket held_add(Identity identity, Fate hold, bool lapses, const char *text, const char *readable, Said *record);

/* Which findings a value chooses. Every held finding that is not FATE_PENDING counts as a suspect. */
typedef enum {
    BY_TICKET,
    BY_SIZE,     /* the pending ones that wait for this many bytes */
    BY_DUE_TIME, /* the pending ones that are due by then; UINT64_MAX chooses all */
    BY_STATUS,   /* those that reading its text lets go, by status_key */
    BY_CODE,     /* the suspects with this code, but for those of FATE_UNTIL_READ */
    BY_KEY,      /* the suspect whose Identity has this key */
    ANY_LAPSED,
    ANY_TRY, /* of one algorithm among several */
    ANY_SUSPECT
} HeldBy;

/* The first says the chosen findings; the second forgets them. */
void held_release(HeldBy by, uint64_t value);
void held_drop(HeldBy by, uint64_t value);

extern atomic_uint held_pending;

/* What a pending finding waits for, and until when. Before this it is never due. */
void held_set_wait(Ticket ticket, uint64_t size, uint64_t due);

/* As `annotated`, with the headline of that finding, or of a suspect if the ticket is 0. It allocates. */
const char *held_annotate(Ticket ticket, uint64_t status, const char *text);

void held_forget(void);
