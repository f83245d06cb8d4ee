/* Getting in when the shim was loaded after the C library, as by dlopen. Its exports then stand in front of nothing, so
 * it takes the C library's functions through import slots too. */
#pragma once

#include "shim/process/object.h"

/* Call it once, after listing_start. False if the shim is late and another copy is at work already. */
bool late_start(void);

bool shim_is_late(void);

/* Does nothing unless the shim is late. Call it with the loader locked. */
void late_hook(const Object *object);
