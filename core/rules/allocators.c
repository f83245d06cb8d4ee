#include "core/rules/allocators.h"

#include "core/base/file.h"
#include "core/rules/frameworks.h"

static bool is_named(const char *path, const char *prefix) {
    return text_starts_with(path_name(path), prefix);
}

/* Tensors are made in libtorch_cpu. What libtorch_cuda asks for by itself is workspace, chiefly for cuDNN's algorithms,
 * and it catches the exception to try the next one. */
static AllocatorHabits pytorchs_habits(StringList files, size_t allocator) {
    size_t user = allocator;
    while (user + 1 < files.count && is_named(files.items[user], "libc10")) {
        user++;
    }
    return (AllocatorHabits){.can_do_without = is_named(files.items[user], "libtorch_cuda"),
                             .gives_up_with_a_query = true};
}

AllocatorHabits allocator_habits(StringList files) {
    size_t allocator = 0;
    while (allocator < files.count && file_is_nvidias(files.items[allocator])) {
        allocator++;
    }
    const char *path = allocator < files.count ? files.items[allocator] : "";
    if (is_named(path, "libc10_cuda.so")) {
        return pytorchs_habits(files, allocator);
    }
    switch (framework_of(path, (StringList){0})) {
    case FRAMEWORK_CUPY:
    case FRAMEWORK_JAX:
    case FRAMEWORK_ONNX_RUNTIME:
    case FRAMEWORK_TENSORFLOW:
    case FRAMEWORK_TENSORFLOW_JAVA:
        return (AllocatorHabits){.retries_after_text = true};
    default:
        return (AllocatorHabits){0};
    }
}
