#include "core/facts/release.h"

#include "core/facts/file.h"
#include "core/facts/installed.h"
#include "core/facts/root.h"

static Version version_of_file(Arena *arena, const Package *package, const char *path, const char *real_path) {
    Version named = soname_version(path_name(real_path));
    const char *packages = python_packages_folder(arena, path);
    if (named.parts == 3 || !packages || !package->pip_name) {
        return named.parts == 3 ? VERSION2(named.major, named.minor) : (Version){0};
    }
    StringList records = root_glob(arena, NULL, packages, text_format(arena, "%s-[0-9]*.dist-info", package->pip_name));
    return records.count == 1 ? version_read(strchr(path_name(records.items[0]), '-') + 1, NULL) : (Version){0};
}

const Release *release_of_file(Arena *arena, const char *path, Version *version) {
    const char *real_path = path_resolve(arena, path);
    const Package *package = package_of(real_path);
    package = package->releases ? package : package_of(path);
    *version = version_of_file(arena, package, path, real_path);
    Version wanted = VERSION2(version->major, version->minor);
    const Release *numbered = NULL;
    FOR_EACH_RELEASE (release, package) {
        if (text_matches(release->files, real_path)) {
            *version = release->last;
            return release;
        }
        if (version_known(*version) && version_compare(wanted, release->first) >= 0 &&
            version_compare(wanted, release->last) <= 0) {
            numbered = release;
        }
    }
    return numbered;
}

StringList release_opens(Arena *arena, const Release *release) {
    StringList sonames = text_split(arena, release->opens, " ");
    FOR_EACH (stem, sonames) {
        *stem = strcmp(*stem, "libcudnn") == 0 ? text_format(arena, "libcudnn.so.%d", release->cudnn.major)
                                               : soname_in_toolkit(arena, *stem, release->cuda);
    }
    return sonames;
}
