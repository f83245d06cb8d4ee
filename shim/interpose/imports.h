/* The first door: pointing objects' imports of wrapped functions at thunks. */
#pragma once

#include "shim/interpose/thunks.h"

#include <stdatomic.h>

/* Rewrites the slots of objects loaded since the last time; false if there were none.
 * Given NULL it waits for the loader's lock, which must not be done inside a CUDA call. Given a flag it does not
 * wait, and does nothing if the flag is set by the time that it has counted the objects. */
bool imports_notice(const atomic_bool *others_may_be_loading);

/* After a call through a binding with a lazy slot, which the loader has filled by then: hooks the slot again, and
 * returns the binding that knows the real address. */
const Binding *imports_rebind(const Binding *binding);
