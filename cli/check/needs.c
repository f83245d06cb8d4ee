#include "cli/check/needs.h"

#include "core/knowledge/packages.h"
#include "core/knowledge/sonames.h"

static bool is_part_of_glibc(const char *soname) {
    return text_matches("lib[cm].so.6 libdl.so.2 librt.so.1 libpthread.so.0 libutil.so.1 libmvec.so.1", soname);
}

static void add_libraries(Arena *arena, ArchiveNeeds *needs, const Inventory *file, StringList supplied) {
    StringList sonames = file_libraries(arena, file);
    FOR_EACH (soname, sonames) {
        if (!is_driver_library(*soname) && !is_part_of_glibc(*soname) && !strings_contain(supplied, *soname)) {
            strings_add_once(arena, file_is_optional(file->path) ? &needs->optional : &needs->libraries, *soname);
        }
    }
    needs->glibc = version_newer(file->glibc, needs->glibc);
}

ArchiveNeedsList archive_needs(Arena *arena, const Survey *survey) {
    ArchiveNeedsList all = {0};
    StringList supplied = {0};
    LIST_APPEND(arena, &supplied, survey->libraries)
    FOR_EACH (file, survey->files) {
        LIST_PUSH(arena, &supplied, (*file)->soname ? (*file)->soname : "");
    }
    FOR_EACH (file, survey->files) {
        const char *end = strstr((*file)->path, "!/");
        if (!end || (*file)->image) {
            continue;
        }
        const char *path = text_of_bytes(arena, bytes_of((*file)->path, (size_t)(end - (*file)->path)));
        if (!all.count || strcmp(all.items[all.count - 1].path, path) != 0) {
            LIST_PUSH(arena, &all, (ArchiveNeeds){.path = path});
        }
        add_libraries(arena, &all.items[all.count - 1], *file, supplied);
        support_add_driver(&all.items[all.count - 1].support, *file);
    }
    FOR_EACH (needs, all) {
        needs->optional = LIST_FILTER(arena, soname, needs->optional, !strings_contain(needs->libraries, *soname));
    }
    return LIST_FILTER(arena, needs, all,
                       needs->support.least_driver || needs->libraries.count || needs->optional.count);
}
