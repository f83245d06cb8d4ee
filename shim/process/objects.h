/* The executable and libraries loaded in this process.
 * Nothing here takes a lock or touches dlerror, so it is safe inside a CUDA call. */
#pragma once

#include "shim/process/object.h"

typedef LIST_OF(Object) ObjectList;

/* Calls `visit` on each until it returns false. That object cannot be unloaded meanwhile.
 * `visit` must not allocate, nor call the loader or CUDA. */
void objects_visit(bool (*visit)(const Object *object, void *context), void *context);

/* Copies, in load order, which stay valid after an unload; the memory that they describe does not. */
ObjectList objects_loaded(Arena *arena);

/* Runs `inspect` while that object cannot be unloaded; not at all if it is gone. Unlike a visit, it may allocate
 * from `arena`. No pointer into the object may outlive it. */
void object_inspect(Arena *arena, const Object *object, void (*inspect)(const Object *object, void *context),
                    void *context);

/* These give NULL if there is none. */
const Object *object_at(ObjectList objects, const void *address);
const Object *object_named(ObjectList objects, const char *soname_or_file_prefix);
