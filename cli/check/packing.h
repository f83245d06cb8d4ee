/* Telling archives and compressed files by their content. */
#pragma once

#include "cli/check/stream.h"

typedef enum {
    PACKING_NONE,
    PACKING_ZIP,
    PACKING_TAR,
    PACKING_AR,
    PACKING_GZIP,
    PACKING_COMPRESSED /* in any other way */
} Packing;

/* `head` is a copy of the stream's start. */
Packing packing_of(Stream *stream, Bytes head);

/* Where the first entry of a zip starts, if something comes before it; else 0. Executable jars and Python zip
 * applications start with a script, and Java's modules with a mark of their own. */
uint64_t zip_prefix_size(Stream *stream);
