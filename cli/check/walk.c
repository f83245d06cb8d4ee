#include "cli/check/walk.h"

#include "core/facts/file.h"

#include <errno.h>
#include <linux/magic.h>
#include <search.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

/* Of folders: "blobs/sha256". */
enum {
    IMAGE_DEPTH = 2
};

typedef struct {
    dev_t device;
    ino_t inode;
    size_t path_index; /* of the last path that led here, counted from 1 */
    DiskFile *file;
} Visit;

typedef struct {
    Arena *arena;
    Walk walk;
    void *visits;
    size_t path_index;
    StringList links; /* followed last, so that a file goes by its own name */
} Walker;

static int compare_visits(const void *left, const void *right) {
    const Visit *first = left;
    const Visit *second = right;
    if (first->device != second->device) {
        return first->device < second->device ? -1 : 1;
    }
    return (first->inode > second->inode) - (first->inode < second->inode);
}

/* NULL if the current path has led there before. */
static Visit *visit(Walker *walker, const struct stat *status) {
    Visit *new_visit = ARENA_NEW(walker->arena, Visit);
    *new_visit = (Visit){.device = status->st_dev, .inode = status->st_ino};
    Visit **found = (Visit **)tsearch(new_visit, &walker->visits, compare_visits);
    Visit *known = found ? *found : new_visit;
    bool is_first = known->path_index != walker->path_index + 1;
    known->path_index = walker->path_index + 1;
    return is_first ? known : NULL;
}

static DiskFile *new_file(Walker *walker, const char *path) {
    DiskFile *file = ARENA_NEW(walker->arena, DiskFile);
    file->path = path;
    file->path_index = walker->path_index;
    LIST_PUSH(walker->arena, &walker->walk.files, file);
    return file;
}

static void add_unread(Walker *walker, const char *path, const char *reason, bool harmless) {
    DiskFile *file = new_file(walker, path);
    LIST_PUSH(walker->arena, &file->harvest.unread, (Unread){.path = path, .reason = reason, .harmless = harmless});
    LIST_PUSH(walker->arena, &walker->walk.by_path[walker->path_index], file);
}

static void add_failure(Walker *walker, const char *path) {
    add_unread(walker, path, text_format(walker->arena, "cannot be read: %s", strerror(errno)), false);
}

static bool is_made_by_the_kernel(const char *folder) {
    struct statfs system;
    return statfs(folder, &system) == 0 && (system.f_type == PROC_SUPER_MAGIC || system.f_type == SYSFS_MAGIC);
}

static const char *special_kind(mode_t mode) {
    if (S_ISFIFO(mode)) {
        return "is a FIFO, not a file; save what it carries to a file and check that";
    }
    return S_ISSOCK(mode) ? "is a socket, not a file" : "is a device, not a file";
}

static void add(Walker *walker, const char *path, const struct stat *status, bool named);

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the folders, which PATH_MAX bounds */
static void add_folder(Walker *walker, const char *folder) {
    if (access(folder, R_OK | X_OK) != 0) {
        add_failure(walker, folder);
        return;
    }
    SCOPED_ARENA(scratch);
    StringList names = is_made_by_the_kernel(folder) ? (StringList){0} : folder_names(&scratch, folder, NULL);
    FOR_EACH (name, names) {
        const char *path = text_format(walker->arena, "%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/", *name);
        struct stat status;
        if (lstat(path, &status) != 0) {
            add_failure(walker, path);
        } else if (S_ISLNK(status.st_mode)) {
            LIST_PUSH(walker->arena, &walker->links, path);
        } else {
            add(walker, path, &status, false);
        }
    }
}

static bool holds_an_image(const char *folder) {
    SCOPED_ARENA(scratch);
    const char *manifest = file_text(&scratch, text_format(&scratch, "%s/manifest.json", folder));
    return (manifest && manifest_is_an_images(bytes_of_string(manifest))) ||
           access(text_format(&scratch, "%s/oci-layout", folder), F_OK) == 0;
}

/* Docker links a layer that comes twice, so here each name counts. What lies deeper is no part of the image. */
/* NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it */
static void add_image_parts(Walker *walker, DiskFile *image, const char *folder, int depth) {
    SCOPED_ARENA(scratch);
    StringList names = folder_names(&scratch, folder, NULL);
    FOR_EACH (name, names) {
        DiskFile part = {.path = text_format(walker->arena, "%s/%s", folder, *name)};
        struct stat status;
        if (stat(part.path, &status) != 0) {
            add_failure(walker, part.path);
        } else if (S_ISDIR(status.st_mode) && depth < IMAGE_DEPTH) {
            add_image_parts(walker, image, part.path, depth + 1);
        } else if (S_ISREG(status.st_mode)) {
            image->size += part.size = (uint64_t)status.st_size;
            LIST_PUSH(walker->arena, &image->parts, (DiskFile *)arena_copy(walker->arena, &part, sizeof part));
        } else {
            add(walker, part.path, &status, false);
        }
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): through the folders */
static void add(Walker *walker, const char *path, const struct stat *status, bool named) {
    Visit *first_visit = visit(walker, status);
    if (!first_visit) {
        return;
    }
    bool is_image = S_ISDIR(status->st_mode) && holds_an_image(path);
    if (S_ISDIR(status->st_mode) && !is_image) {
        add_folder(walker, path);
    } else if (S_ISREG(status->st_mode) || is_image) {
        bool is_new = !first_visit->file;
        path = is_image && text_ends_with(path, "/") ? path_folder(walker->arena, path) : path;
        DiskFile *file = first_visit->file = is_new ? new_file(walker, path) : first_visit->file;
        file->size = is_image ? file->size : (uint64_t)status->st_size;
        file->named |= named;
        file->is_regular = true;
        LIST_PUSH(walker->arena, &walker->walk.by_path[walker->path_index], file);
        if (is_image && is_new) {
            add_image_parts(walker, file, path, 0);
        }
    } else {
        add_unread(walker, path, special_kind(status->st_mode), !named);
    }
}

/* A link up to a folder that holds the one being checked would bring in all its neighbours. */
static bool leads_above(const char *link, const char *root) {
    SCOPED_ARENA(scratch);
    const char *target = path_resolve(&scratch, link);
    return strcmp(target, "/") == 0 ||
           text_starts_with(path_resolve(&scratch, root), text_format(&scratch, "%s/", target));
}

static void add_path(Walker *walker, const char *root) {
    struct stat status;
    walker->links.count = 0;
    if (stat(root, &status) != 0) {
        add_failure(walker, root);
        return;
    }
    add(walker, root, &status, true);
    for (size_t i = 0; i < walker->links.count; i++) {
        const char *link = walker->links.items[i];
        if (stat(link, &status) != 0) {
            add_unread(walker, link,
                       text_format(walker->arena, "is a link that cannot be followed: %s", strerror(errno)),
                       errno != EACCES);
        } else if (!S_ISDIR(status.st_mode) || !leads_above(link, root)) {
            add(walker, link, &status, false);
        }
    }
}

Walk walk_paths(Arena *arena, StringList paths) {
    Walker walker = {.arena = arena, .walk.by_path = arena_alloc(arena, paths.count * sizeof(DiskFileList))};
    for (; walker.path_index < paths.count; walker.path_index++) {
        add_path(&walker, paths.items[walker.path_index]);
    }
    tdestroy(walker.visits, keep_item);
    return walker.walk;
}
