/* The executable and libraries loaded in this process.
 * Nothing here takes a lock or touches dlerror, so it is safe inside a CUDA call. */
#pragma once

#include "shim/process/object.h"

typedef LIST_OF(Object) ObjectList;

/* In load order. They last as long as the arena, even after an unload; the memory that they describe does not. */
ObjectList objects_loaded(Arena *arena);

/* It may read the object's memory and allocate, but must not call the loader or CUDA, nor keep a pointer into it. */
typedef void Inspect(const Object *object, void *context);

/* Runs `inspect` while that object cannot be unloaded; not at all if that cannot be ensured. */
void object_inspect(Arena *arena, const Object *object, Inspect *inspect, void *context);

/* These give NULL if there is none. */
const Object *object_at(ObjectList objects, const void *address);
const Object *object_named(ObjectList objects, const char *soname_or_file_prefix);
