#include "cli/check/exclusions.h"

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
    SCOPED_ARENA(scratch);
    pattern = plain_path(&scratch, pattern);
    for (const char *rest = plain_path(&scratch, path); rest; rest = *rest ? strchr(rest + 1, '/') : NULL) {
        if (*pattern && (fnmatch(pattern, rest, FNM_LEADING_DIR) == 0 || strcmp(pattern, rest) == 0)) {
            return true;
        }
    }
    return false;
}

static bool stays(ExclusionList exclusions, const char *path, bool counts) {
    Exclusion *exclusion = LIST_FIND(each, exclusions, matches(each->pattern, path));
    if (exclusion) {
        exclusion->files += counts;
    }
    return !exclusion;
}

ExclusionList exclusions_apply(Arena *arena, StringList patterns, Harvest *harvest) {
    ExclusionList exclusions = {0};
    FOR_EACH (pattern, patterns) {
        LIST_PUSH(arena, &exclusions, (Exclusion){*pattern, 0});
    }
    if (exclusions.count) {
        harvest->files =
            LIST_FILTER(arena, file, harvest->files, stays(exclusions, (*file)->path, !(*file)->is_repeat));
        harvest->unread = LIST_FILTER(arena, unread, harvest->unread, stays(exclusions, unread_extent(unread), true));
    }
    return exclusions;
}
