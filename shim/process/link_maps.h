/* glibc's own chain of the loaded files. Follow it only with the loader locked. */
#pragma once

#include "shim/process/object.h"

#include <link.h>

/* The executable's; NULL if the chain is not understood. Call this first. */
const struct link_map *link_maps_start(void);

/* It points into the file and into the loader's memory. */
Object link_map_object(const struct link_map *map);

/* The shim itself. */
Object link_maps_own(void);

/* From the first file that exports it, among those that were loaded before the shim; or NULL. Only at the start. */
void *link_maps_earlier_function(const char *name);
