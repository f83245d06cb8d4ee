/* Memory for one job, such as one diagnosis, released all at once.
 *
 * A function that takes an Arena returns memory which that arena owns. Allocation never returns NULL: when memory
 * runs out it jumps to `out_of_memory`, or ends the process with status 2 if that is unset. So never allocate while
 * holding a lock, and hand other resources to arena_defer. An arena belongs to one thread; `Arena a = {0}` is ready. */
#pragma once

#include <setjmp.h>
#include <stddef.h>

typedef struct ArenaBlock ArenaBlock;

typedef struct {
    ArenaBlock *newest;
    jmp_buf *out_of_memory;
} Arena;

/* Zeroed memory. */
void *arena_alloc(Arena *arena, size_t size) __attribute__((returns_nonnull));
void *arena_copy(Arena *arena, const void *data, size_t size) __attribute__((returns_nonnull));

/* Zeroed memory that is passed to `cleanup` just before it is released. */
void *arena_defer(Arena *arena, size_t size, void (*cleanup)(void *memory)) __attribute__((returns_nonnull));

/* An arena that may be released early, and is released with its parent at the latest. */
Arena *arena_child(Arena *parent) __attribute__((returns_nonnull));

/* Leaves the arena empty and usable. */
void arena_release(Arena *arena);

#define ARENA_NEW(arena, Type) ((Type *)arena_alloc(arena, sizeof(Type)))

/* An arena that is released when its scope ends. Only for code where running out of memory ends the process. */
#define SCOPED_ARENA(name) __attribute__((cleanup(arena_release))) Arena name = {0}
