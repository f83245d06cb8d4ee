#include "shim/process/user_lines.h"

#include "core/facts/file.h"
#include "core/facts/user_frame.h"
#include "shim/process/python.h"
#include "shim/process/symbols.h"

#include <sys/stat.h>

time_t process_began;

void frames_name(Arena *arena, NativeFrames frames) {
    const void **calls = (const void **)arena_alloc(arena, frames.count * sizeof *calls);
    const char **names = (const char **)arena_alloc(arena, frames.count * sizeof *names);
    for (size_t first = 0; first < frames.count; first++) {
        const Object *object = frames.items[first].object;
        if (object && LIST_FIND(frame, frames, frame->object == object) == &frames.items[first]) {
            for (size_t i = 0; i < frames.count; i++) {
                calls[i] = frames.items[i].object == object ? frames.items[i].call : NULL;
            }
            symbols_name(arena, object, calls, names, frames.count);
        }
        frames.items[first].name = names[first];
    }
}

static bool find_in_frame(FrameSearch *search, const NativeFrame *frame, UserLine *found) {
    const Object *object = frame->object;
    ElfFile elf;
    struct stat status = {0};
    bool is_on_disk = object_file(search->arena, object, &elf) && stat(object->path, &status) == 0;
    CodeFrame code = {object->path, is_on_disk ? &elf : NULL, status.st_mtime, (uintptr_t)frame->call - object->base,
                      frame->name};
    return frame_is_users(search, &code, found);
}

UserLine user_line_among(Arena *arena, NativeFrames frames, const char *kernel) {
    FrameSearch search = frame_search_start(arena, demangle, NULL, kernel);
    UserLine found;
    FOR_EACH (frame, frames) {
        if (frame->object && file_may_be_users(frame->object->path) && find_in_frame(&search, frame, &found)) {
            return found;
        }
    }
    return search.in_library;
}

static UserLine python_line(Arena *arena, const char *file, uint32_t number, const char *function) {
    UserLine line = user_line_in_source(arena, NULL, file, number, process_began);
    line.function = function;
    return line;
}

UserLine user_line_of_python(Arena *arena) {
    PythonSite site;
    python_look();
    return python_site(arena, &site) ? python_line(arena, site.file, site.line, site.function) : (UserLine){0};
}

/* Stands for a file that has been unloaded, if it is still as it was. Otherwise NULL. */
static const Object *object_on_disk(Arena *arena, const char *path) {
    struct stat status;
    Bytes bytes;
    ElfFile elf;
    if (stat(path, &status) != 0 || status.st_mtime > process_began || !file_map(arena, path, &bytes) ||
        !elf_open(bytes, &elf)) {
        return NULL;
    }
    Bytes segments = bytes_slice(bytes, elf.header.e_phoff, elf.header.e_phnum * sizeof(Elf64_Phdr));
    Object object = {.path = path,
                     .segments = segments.size ? arena_copy(arena, segments.data, segments.size) : NULL,
                     .segment_count = segments.size / sizeof(Elf64_Phdr),
                     .soname = ""};
    return segments.size ? arena_copy(arena, &object, sizeof object) : NULL;
}

UserLine user_line_of_site(Arena *arena, ObjectList objects, Site site, const char *kernel) {
    if (site.file) {
        return python_line(arena, site.file, site.line, site.function);
    }
    NativeFrames frames = {0};
    FOR_EACH (place, site.stack) {
        const Object *object =
            *place->file ? LIST_FIND(loaded, objects, strcmp(loaded->path, place->file) == 0) : objects.items;
        object = object ? object : object_on_disk(arena, place->file);
        LIST_PUSH(arena, &frames,
                  (NativeFrame){object, object ? object_address(object, place->offset - 1) : NULL, NULL});
    }
    frames_name(arena, frames);
    UserLine line = user_line_among(arena, frames, kernel);
    if (!user_line_known(line) && frames.count) {
        line.object = path_name(frames.items->object ? frames.items->object->path : site.stack.items->file);
    }
    return line;
}
