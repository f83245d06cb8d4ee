#include "cli/check/exclusions.h"

#include "cli/check/image/saved_image.h"

#include <fnmatch.h>

/* With a slash in front, none at the end, and an archive taken as a folder. */
static const char *plain_path(Arena *arena, const char *path) {
    Text plain = {.arena = arena};
    StringList parts = text_split(arena, path, "/");
    FOR_EACH (part, parts) {
        if (strcmp(*part, ".") != 0) {
            text_add(&plain, "/%.*s", (int)strlen(*part) - text_ends_with(*part, "!"), *part);
        }
    }
    return text_string(&plain);
}

/* The pattern may start at any folder of the path, and a folder or archive that it matches takes in all that it holds.
 */
static bool matches(const char *pattern, const char *path) {
    for (const char *rest = path; rest; rest = *rest ? strchr(rest + 1, '/') : NULL) {
        if (*pattern && (fnmatch(pattern, rest, FNM_LEADING_DIR) == 0 || strcmp(pattern, rest) == 0)) {
            return true;
        }
    }
    return false;
}

/* A pattern such as "*test*" is not meant for the folders above what is being checked. */
static bool matches_below(const char *pattern, const char *path, const char *above) {
    SCOPED_ARENA(scratch);
    pattern = plain_path(&scratch, pattern);
    path = plain_path(&scratch, path);
    above = plain_path(&scratch, above);
    return matches(pattern, path + (matches(pattern, above) && text_starts_with(path, above) ? strlen(above) : 0));
}

static bool stays(ExclusionList exclusions, const char *above, const char *path, bool counts) {
    Exclusion *exclusion = LIST_FIND(each, exclusions, matches_below(each->pattern, path, above));
    if (exclusion) {
        exclusion->files += counts;
    }
    return !exclusion;
}

void exclusions_apply(Arena *arena, ExclusionList exclusions, const char *given, Harvest *harvest) {
    if (!exclusions.count) {
        return;
    }
    const char *above = path_folder(arena, plain_path(arena, given));
    harvest->files =
        LIST_FILTER(arena, file, harvest->files, stays(exclusions, above, (*file)->path, !(*file)->is_repeat));
    harvest->unread =
        LIST_FILTER(arena, unread, harvest->unread, stays(exclusions, above, unread_extent(unread), true));
    harvest->images = LIST_FILTER(arena, image, harvest->images, stays(exclusions, above, (*image)->path, true));
}
