/* Memory that is never given back. It is not on the heap, where a leak checker would find it in every program. */
#pragma once

#include <stddef.h>

/* Zeroed and aligned; NULL if there is none. Call it at the shim's start, or with the loader locked. */
void *lasting_alloc(size_t size);
