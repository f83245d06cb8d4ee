#include "core/rules/allocators.h"

bool allocator_needs_names(const char *file) {
    return text_matches(package_of(file)->allocator.workspace_files, file);
}

/* In a stripped build, a request for workspace looks like anything else that its file asks for by itself. */
static bool is_for_workspace(const Allocator *allocator, FrameList frames, size_t user) {
    if (LIST_FIND(frame, frames,
                  frame->function && allocator->workspace_function &&
                      strstr(frame->function, allocator->workspace_function))) {
        return true;
    }
    while (user + 1 < frames.count && text_matches(allocator->helpers, frames.items[user].file)) {
        user++;
    }
    return text_matches(allocator->workspace_files, frames.items[user].file) && !frames.items[user].function;
}

AllocatorHabits allocator_habits(FrameList frames) {
    size_t asker = 0;
    while (asker < frames.count && file_is_nvidias(frames.items[asker].file)) {
        asker++;
    }
    const char *path = asker < frames.count ? frames.items[asker].file : "";
    const Allocator *allocator = &package_of(path)->allocator;
    if (!allocator->is_persistent || (allocator->files && !text_matches(allocator->files, path))) {
        return (AllocatorHabits){0};
    }
    return (AllocatorHabits){.can_do_without = is_for_workspace(allocator, frames, asker),
                             .is_persistent = true,
                             .gives_up_with_a_query = allocator->gives_up_with_a_query,
                             .package = package_of(path)};
}
