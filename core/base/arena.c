#include "core/base/arena.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct ArenaBlock {
    ArenaBlock *older;
    void (*cleanup)(void *memory);
    max_align_t memory[];
};

void *arena_defer(Arena *arena, size_t size, void (*cleanup)(void *memory)) {
    ArenaBlock *block = size < PTRDIFF_MAX - sizeof *block ? calloc(1, sizeof *block + size) : NULL;
    if (!block) {
        if (arena->out_of_memory) {
            longjmp(*arena->out_of_memory, 1);
        }
        fputs("cudawhy: out of memory\n", stderr);
        exit(2);
    }
    block->older = arena->newest;
    block->cleanup = cleanup;
    arena->newest = block;
    return block->memory;
}

void *arena_alloc(Arena *arena, size_t size) {
    return arena_defer(arena, size, NULL);
}

void *arena_copy(Arena *arena, const void *data, size_t size) {
    void *copy = arena_alloc(arena, size);
    return size ? memcpy(copy, data, size) : copy;
}

static void release_child(void *child) {
    arena_release(child);
}

Arena *arena_child(Arena *parent) {
    Arena *child = arena_defer(parent, sizeof *child, release_child);
    child->out_of_memory = parent->out_of_memory;
    return child;
}

void arena_release(Arena *arena) {
    while (arena->newest) {
        ArenaBlock *block = arena->newest;
        arena->newest = block->older;
        if (block->cleanup) {
            block->cleanup(block->memory);
        }
        free(block);
    }
}
