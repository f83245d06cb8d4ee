/* A file in memory that is zeros, and takes no room, except where something was put. */
#pragma once

#include "core/base/arena.h"
#include "core/base/bytes.h"

typedef struct Sparse Sparse;

/* The arena owns it. */
Sparse *sparse_new(Arena *arena);

void sparse_put(Sparse *sparse, uint64_t offset, Bytes bytes);

/* Its first `size` bytes, until the next call. Empty if there was no room for them. */
Bytes sparse_bytes(Sparse *sparse, uint64_t size);
