/* glibc's own chain of the loaded files. Follow it only with the loader locked. */
#pragma once

#include "shim/process/object.h"

#include <link.h>

/* The executable's; NULL if the chain is not understood. Call this first. */
const struct link_map *link_maps_start(void);

/* It points into the file and into the loader's memory. */
Object link_map_object(const struct link_map *map);
