#include "core/formats/zip.h"

/* Where an entry has the lengths of its name, its extra fields and its comment. */
enum {
    ENTRY_LENGTHS = 28
};

Bytes zip_end_record(Bytes file) {
    for (size_t back = ZIP_END_SIZE; back <= file.size && back <= ZIP_LONGEST_END; back++) {
        Bytes end = bytes_from(file, file.size - back);
        if (bytes_start_with(end, ZIP_END_MARK)) {
            return end;
        }
    }
    return (Bytes){0};
}

Bytes zip_directory(Bytes file) {
    Bytes end = zip_end_record(file);
    return end.size ? bytes_from(file, bytes_u32(end, ZIP_END_DIRECTORY_OFFSET)) : end;
}

size_t zip_entry_size(Bytes directory) {
    if (directory.size < ZIP_ENTRY_SIZE || !bytes_start_with(directory, "PK\1\2")) {
        return 0;
    }
    return (size_t)ZIP_ENTRY_SIZE + bytes_u16(directory, ENTRY_LENGTHS) + bytes_u16(directory, ENTRY_LENGTHS + 2) +
           bytes_u16(directory, ENTRY_LENGTHS + 4);
}

bool zip_next(Bytes *directory, ZipEntry *entry) {
    size_t size = zip_entry_size(*directory);
    *entry = (ZipEntry){bytes_slice(*directory, ZIP_ENTRY_SIZE, bytes_u16(*directory, ENTRY_LENGTHS)),
                        bytes_u32(*directory, ZIP_ENTRY_UNPACKED_SIZE)};
    *directory = bytes_from(*directory, size);
    return size > 0;
}
