#include "cli/run/run.h"
#include "core/facts/file.h"
#include "core/facts/root.h"
#include "core/formats/dynamic.h"
#include "core/report/settings.h"

#include <stdlib.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#define SHIM "libcudawhy.so"

/* Beside the command, as in a build folder; in the library folder of its prefix; or where pip puts the package. */
static const char *find_shim(Arena *arena, const char *folder) {
    static const char *const places[] = {SHIM,
                                         "../lib*/" SHIM,
                                         "../lib*/cudawhy/" SHIM,
                                         "../lib/*-linux-gnu/" SHIM,
                                         "../lib*/p*/*-packages/cudawhy/" SHIM,
                                         "../cudawhy/" SHIM};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        StringList found = root_glob(arena, NULL, folder, places[i]);
        if (found.count) {
            return text_format(arena, "%s/" SHIM, path_resolve(arena, path_folder(arena, found.items[0])));
        }
    }
    return NULL;
}

static void append_to_variable(Arena *arena, const char *variable, const char *item) {
    const char *before = getenv(variable);
    setenv(variable, before && *before ? text_format(arena, "%s:%s", before, item) : item, true);
}

bool preload_shim(Arena *arena) {
    const char *folder = path_folder(arena, path_resolve(arena, "/proc/self/exe"));
    const char *shim = find_shim(arena, folder);
    if (!shim) {
        complain(SHIM " is neither in %s nor in the lib folder beside it; put it in one of them", folder);
        return false;
    }
    if (strchr(shim, ':')) {
        complain("the loader cannot preload %s, as its path has a colon; move it", shim);
        return false;
    }
    StringList preloaded = text_split(arena, getenv("LD_PRELOAD"), ": ");
    if (LIST_FIND(library, preloaded, strcmp(path_name(*library), SHIM) == 0 && access(*library, R_OK) == 0)) {
        return true;
    }
    /* A space would split LD_PRELOAD, but not LD_LIBRARY_PATH. */
    if (strchr(shim, ' ')) {
        append_to_variable(arena, "LD_LIBRARY_PATH", path_folder(arena, shim));
        shim = SHIM;
    }
    append_to_variable(arena, "LD_PRELOAD", shim);
    return true;
}

static const char *privilege_gained(const char *program) {
    struct stat file;
    struct statvfs mount;
    if (stat(program, &file) != 0 || (statvfs(program, &mount) == 0 && (mount.f_flag & ST_NOSUID))) {
        return NULL;
    }
    if ((file.st_mode & S_ISUID) && file.st_uid != getuid()) {
        return "is set-uid";
    }
    if ((file.st_mode & S_ISGID) && file.st_gid != getgid()) {
        return "is set-gid";
    }
    return getuid() != 0 && getxattr(program, "security.capability", NULL, 0) > 0 ? "has file capabilities" : NULL;
}

void warn_if_unwatchable(Arena *arena, const char *program) {
    Bytes bytes;
    Dynamic dynamic;
    if (settings.level < LEVEL_WARNING || !file_map(arena, program, &bytes) || !dynamic_read(arena, bytes, &dynamic)) {
        return;
    }
    const char *privilege = privilege_gained(program);
    if (privilege) {
        complain("warning: %s %s, so the loader will not preload the shim and nothing is watched; run a plain copy, or "
                 "put 'cudawhy run' after it if it starts another program",
                 program, privilege);
    } else if (!dynamic.interpreter && !dynamic.soname) {
        complain("warning: %s is linked statically, so only the programs that it starts are watched", program);
    }
}
