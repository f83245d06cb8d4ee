/* Copies what describes a loaded file: its path, its segments and the names in its dynamic table. */
#pragma once

#include "shim/process/object.h"

/* Returns the room that the copy needs, and `*copy` is whole only if that is at most `size`. `room` must be aligned.
 * It allocates nothing, and calls nothing that a sanitizer watches: that cannot see the loader's lock. */
size_t object_copy(const Object *object, Object *copy, void *room, size_t size);
