/* The outline of an ELF file that is read once, forwards, out of an archive.
 *
 * Which section holds what is known only from the tables at the file's end, when the rest has gone by. So the few
 * bytes that may matter are kept as they pass, at their own offsets in sparse memory, and the ELF readers work on that
 * as on a mapped file. */
#pragma once

#include "core/base/bytes.h"
#include "core/base/list.h"

/* How much of what follows must be in view when bytes pass. */
enum {
    SKELETON_LOOKAHEAD = 128
};

typedef struct Skeleton Skeleton;

/* `head` is the start of the file, with its program headers. The arena owns the skeleton. */
Skeleton *skeleton_new(Arena *arena, Bytes head);

/* Keeps what matters of the first `size` bytes of `view`, which lies at `offset` in the file. */
void skeleton_pass(Skeleton *skeleton, uint64_t offset, Bytes view, size_t size);

/* The file, with zeros for what was not kept. Empty if there was no room for it. */
Bytes skeleton_bytes(Skeleton *skeleton, uint64_t file_size);
