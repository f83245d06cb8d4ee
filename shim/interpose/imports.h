/* Pointing objects' imports of wrapped functions at thunks. */
#pragma once

#include "shim/interpose/thunks.h"
#include "shim/process/object.h"

/* Call it with the loader locked. A second time does no harm. */
void imports_hook(const Object *object);

/* The same for one function that is not CUDA's, if the import leads to `from` or is not bound yet.
 * True if the object takes the function's address, and that leads to `to`, now or already. */
bool imports_redirect(const Object *object, const char *name, const void *from, const void *to);

/* The same whatever the import leads to now. */
void imports_replace(const Object *object, const char *name, const void *to);

/* After a call through a binding with a lazy slot, which the loader has filled by then: hooks the slot again, and
 * returns the binding that knows the real address. */
const Binding *imports_rebind(const Binding *binding);
