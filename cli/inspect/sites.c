#include "cli/inspect/sites.h"

#include "core/base/mangled.h"
#include "core/facts/file.h"
#include "core/facts/root.h"
#include "core/knowledge/packages.h"

#include <dlfcn.h>

enum {
    LONGEST_TO_DEMANGLE = 4096, /* libstdc++ does it on the stack */
    MOST_FRAMES = 16
};

const char *name_readable(Arena *arena, const char *name) {
    static char *(*demangle)(const char *name, char *buffer, size_t *size, int *status);
    if (!name || !text_starts_with(name, "_Z")) {
        return name;
    }
    void *library = demangle ? NULL : dlopen("libstdc++.so.6", RTLD_LAZY);
    demangle = library ? (__typeof__(demangle))dlsym(library, "__cxa_demangle") : demangle;
    char *readable = demangle && strlen(name) <= LONGEST_TO_DEMANGLE ? demangle(name, NULL, NULL, &(int){0}) : NULL;
    const char *copy = readable ? text_copy(arena, readable) : mangled_outline(arena, name);
    free(readable);
    return copy;
}

/* The record has the name that the loader was given, which may be relative or a link. NULL if the file has changed. */
static const char *file_to_read(Arena *arena, const RunningProcess *process, const char *path) {
    const Root *root = process->host.root;
    const char *real = path[0] == '/' ? root_resolve(arena, root, path) : NULL;
    const LoadedFile *loaded =
        LIST_FIND(file, process->files,
                  real ? strcmp(file->path, real) == 0 : strcmp(path_name(file->path), path_name(path)) == 0);
    if (loaded ? loaded->is_replaced : !real) {
        return NULL;
    }
    return root_host_path(arena, root, loaded ? loaded->path : real);
}

static UserLine native_line(SiteReader *reader, Arena *scratch, ReturnPlaces stack, const char *kernel) {
    const RunningProcess *process = reader->process;
    FrameSearch search = frame_search_start(scratch, name_readable, process->host.root, kernel);
    const char *first = NULL;
    for (size_t i = 0; i < stack.count && i < MOST_FRAMES; i++) {
        const char *path = stack.items[i].file && *stack.items[i].file ? stack.items[i].file : process->program;
        first = first ? first : path;
        /* A framework's own frames would tell the user nothing, and take long to name. */
        const char *readable = file_may_be_users(path) && !package_owns_its_kernels(package_of(path))
                                   ? file_to_read(scratch, process, path)
                                   : NULL;
        CodeFrame frame = {.path = path, .call = stack.items[i].offset - 1};
        struct stat status;
        Bytes bytes;
        ElfFile elf;
        UserLine found;
        if (readable && stat(readable, &status) == 0 && file_map(scratch, readable, &bytes) && elf_open(bytes, &elf)) {
            frame.elf = &elf;
            frame.built = status.st_mtime;
            elf_name_addresses(scratch, &elf, &frame.call, &frame.name, 1);
        }
        if (frame.elf && frame_is_users(&search, &frame, &found)) {
            return found;
        }
    }
    return user_line_known(search.in_library) ? search.in_library
                                              : (UserLine){.object = first ? path_name(first) : NULL};
}

static const char *kept(Arena *arena, const char *text) {
    return text ? text_copy(arena, text) : NULL;
}

UserLine site_read(SiteReader *reader, const ProcessRecord *record, EntryId site, const char *kernel) {
    const KnownSite *known = LIST_FIND(entry, reader->known, entry->site == site);
    if (known) {
        return known->line;
    }
    SCOPED_ARENA(scratch);
    const RunningProcess *process = reader->process;
    Site place = record_site(&scratch, record, site);
    UserLine line = place.file
                        ? user_line_in_source(&scratch, process->host.root, place.file, place.line, process->began)
                        : native_line(reader, &scratch, place.stack, kernel);
    Arena *arena = reader->arena;
    line = (UserLine){kept(arena, line.file), line.line, kept(arena, line.statement),
                      kept(arena, place.file ? place.function : line.function), kept(arena, line.object)};
    LIST_PUSH(arena, &reader->known, (KnownSite){site, line});
    return line;
}
