/* NCCL's communicators: which rank of which one this process is, and the handle that stands for it. */
#pragma once

#include "shim/record/record.h"

/* These come before NCCL's call, which blocks until every rank has made it. `out` is where that puts the handle.
 * They give NULL if it is not recorded. */
CommunicatorSlot *communicators_join(void *const *out, uint64_t unique_id, int rank, int size);
CommunicatorSlot *communicators_split(void *const *out, const void *parent, int colour);

/* After that call, with its result. NULL is allowed. */
void communicators_note_joined(CommunicatorSlot *slot, int result);

/* Inside a group, a set-up only begins at the group's end. */
void communicators_group_begins(void);
void communicators_group_ended(int result);

/* NULL if it is unknown. */
CommunicatorSlot *communicators_find(const void *handle);

/* Before the call that destroys it, and then after that. NULL is allowed for the slot. */
CommunicatorSlot *communicators_close(const void *handle);
void communicators_note_closed(CommunicatorSlot *slot);
