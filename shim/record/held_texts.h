/* The record's copy of each held finding, by the number of its slot, for `cudawhy inspect`. */
#pragma once

#include "shim/record/record.h"

/* `progress` is as in a HeldSlot. It makes the record if CUDA has not started, as the finding may say why not. */
void held_texts_put(size_t slot, const char *text, uint64_t progress);

/* Safe in a signal handler. */
void held_texts_clear(size_t slot);
