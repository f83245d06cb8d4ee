/* Fatbin containers: reading and writing. docs/formats.md gives the layout. Images point into the bytes read. */
#pragma once

#include "core/formats/image.h"

#define FATBIN_MAGIC "\x50\xED\x55\xBA\x01\x00\x10\x00"

enum {
    FATBIN_MAGIC_SIZE = 8,
    FATBIN_HEADER_SIZE = 16,
    FATBIN_ENTRY_SIZE = 64
};

/* The size of the container that starts these bytes, by its header alone; 0 if none does. */
uint64_t fatbin_size(Bytes start);

/* Reads one entry, of which FATBIN_ENTRY_SIZE bytes are enough. Returns the distance to the next, or 0 if this is
 * no entry header. */
uint64_t fatbin_read_entry(Bytes start, Image *image);

/* As much of an entry's payload as these bytes, which start with its header, hold. */
Bytes fatbin_payload_start(Bytes start);

/* Adds the images of the container that starts these bytes. Returns NULL, or what is wrong with it. */
const char *fatbin_read(Arena *arena, Bytes start, ImageList *images);

/* Finds the next whole container in `rest`, which may be any data, and moves `rest` past it. Empty at the end. */
Bytes fatbin_next(Bytes *rest);

/* A container of these images, which all come from containers. Headers are kept, but for the fields of Image. */
Bytes fatbin_write(Arena *arena, ImageList images);
