/* The directory at the end of a zip file, such as a jar. Nothing is unpacked. */
#pragma once

#include "core/base/text.h"

#define ZIP_END_MARK "PK\5\6"

/* The sizes of records, and the offsets of fields in them. */
enum {
    ZIP_END_SIZE = 22,
    ZIP_END_DIRECTORY_SIZE = 12,
    ZIP_END_DIRECTORY_OFFSET = 16,
    ZIP_LONGEST_END = ZIP_END_SIZE + 0xffff, /* with its comment */
    ZIP_ENTRY_SIZE = 46,
    ZIP_ENTRY_UNPACKED_SIZE = 24
};

typedef struct {
    Bytes name;
    uint32_t size; /* when unpacked */
} ZipEntry;

/* The bytes from the closing record on; empty if there is none. The end of a file is enough. */
Bytes zip_end_record(Bytes file);

/* The entries' bytes, for zip_next; empty if this is no zip file. */
Bytes zip_directory(Bytes file);

/* The length of the directory's entry that starts these bytes, of which ZIP_ENTRY_SIZE are enough; 0 if none does. */
size_t zip_entry_size(Bytes directory);

/* Takes the first entry off the directory. False at its end. */
bool zip_next(Bytes *directory, ZipEntry *entry);
