#include "core/facts/neighbour.h"

const char *neighbour_text(Arena *arena, const Neighbour *allocation) {
    const char *size = text_size(arena, allocation->size);
    /* The line that made a pool grow says nothing of the tensors that are in it now. */
    if (allocation->pool) {
        return text_format(arena, "a block of %s in %s's %smemory pool", size, allocation->pool->name,
                           allocation->kind == MEMORY_PINNED ? "pinned " : "");
    }
    if (allocation->kind == MEMORY_REGISTERED) {
        return text_format(arena, "%s of host memory registered%s", size, user_line_after(arena, "", allocation->made));
    }
    return text_format(arena, "%s allocation of %s%s", allocation->kind == MEMORY_PINNED ? "a pinned" : "an", size,
                       user_line_after(arena, " made", allocation->made));
}
