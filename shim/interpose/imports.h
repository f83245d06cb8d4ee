/* The first door: pointing objects' imports of wrapped functions at thunks. */
#pragma once

#include "shim/interpose/thunks.h"

/* Rewrites the slots of objects loaded since the last time; false if there were none.
 * It waits for the loader's lock, so call it from loader hooks and never from inside a CUDA call. */
bool imports_notice(void);

/* After a call through a binding with a lazy slot, which the loader has filled by then: hooks the slot again, and
 * returns the binding that knows the real address. */
const Binding *imports_rebind(const Binding *binding);
