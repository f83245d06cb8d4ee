#include "core/facts/user_frame.h"

#include "core/base/mangled.h"
#include "core/formats/source_lines.h"
#include "core/knowledge/packages.h"

FrameSearch frame_search_start(Arena *arena, Demangle *demangle, const Root *root, const char *kernel) {
    return (FrameSearch){arena, demangle, root,
                         .kernel = kernel ? name_without_types(arena, demangle(arena, kernel)) : NULL};
}

bool file_may_be_users(const char *path) {
    return !file_is_nvidias(path) &&
           !text_matches("libc.so* libc-2* libpthread* libstdc++* ld-linux* libjvm.so libjava.so", path);
}

/* nvcc gives each kernel a host function of the same name, which calls a stub that has that name inside its own. */
static bool is_kernels_host_function(FrameSearch *search, const char *qualified) {
    const char *name = name_short(search->arena, qualified);
    bool is_it = (search->kernel && strcmp(search->kernel, qualified) == 0) ||
                 (search->stub && strstr(search->stub, text_format(search->arena, "%zu%s", strlen(name), name)));
    search->stub = NULL;
    search->kernel = is_it ? NULL : search->kernel;
    return is_it;
}

/* Sets the line's function. `file` may be NULL. */
static bool is_users(FrameSearch *search, const char *function, const char *file, UserLine *line) {
    Arena *arena = search->arena;
    if (strstr(function, "__device_stub")) {
        search->stub = function;
        return false;
    }
    if (text_matches("cuda[A-Z]* __cuda* libcudart_static_* _ZN6cudart*", function)) {
        return false;
    }
    const char *readable = search->demangle(arena, function);
    const char *qualified = name_without_types(arena, readable);
    if (is_kernels_host_function(search, qualified) || text_matches("cudaLaunch* cudaMalloc* __cuda*", qualified)) {
        return false;
    }
    line->function = qualified;
    if (text_matches("thrust::* cub::* cuda::std::* cuda::_* std::* __gnu_cxx::*", line->function) ||
        (file &&
         text_matches("*/include/*thrust/* */include/*cub/* */include/crt/* */include/c++/* cuda_runtime.h *.stub.c",
                      file))) {
        search->in_library = user_line_known(search->in_library) ? search->in_library : *line;
        return false;
    }
    return true;
}

bool frame_is_users(FrameSearch *search, const CodeFrame *frame, UserLine *found) {
    Arena *arena = search->arena;
    if (frame->name && strcmp(frame->name, "_start") == 0) {
        return false;
    }
    SourceLineList lines = frame->elf ? source_lines_at(arena, frame->elf, frame->call) : (SourceLineList){0};
    *found = (UserLine){.object = path_name(frame->path)};
    FOR_EACH (line, lines) {
        bool is_outermost = line == &lines.items[lines.count - 1];
        const char *function = is_outermost && frame->name ? frame->name : line->function;
        if (is_users(search, function ? function : "", line->file, found)) {
            if (line->line) {
                const char *name = found->function;
                *found = user_line_in_source(arena, search->root, line->file, line->line, frame->built);
                found->function = *name ? name : NULL;
            }
            return true;
        }
    }
    return !lines.count && frame->name && is_users(search, frame->name, NULL, found);
}
