/* The package that installed a file, by its installer's own records. Results belong to the arena.
 * `root` is as in core/facts/root.h. */
#pragma once

#include "core/facts/root.h"
#include "core/knowledge/packages.h"

/* What changes an environment of Python packages. */
typedef enum {
    OWN_PIP,
    OUTSIDE_PIP, /* it has no pip, as with pipx */
    UV           /* it has no pip, and uv filled it */
} PipTool;

typedef struct {
    Installer installer; /* INSTALLER_NONE if no record names the file; the strings are then NULL */
    const char *name;    /* "nvidia-cublas-cu12", "org.nd4j:nd4j-cuda-11.6"; of a jar, the group may be unknown */
    const char *version; /* may be NULL */
    const char *build;   /* conda's build string, or Maven's classifier; may be NULL */
    const char *place;   /* pip's folder of packages, or conda's environment; otherwise NULL */
    const char *python;  /* of pip's environment, if a plain `pip` would not reach that; otherwise NULL */
    PipTool tool;
    bool is_from_no_index; /* but from a folder or an address, so that its name may be a stranger's there */
} Distribution;

typedef LIST_OF(Distribution) Distributions;

typedef struct {
    Distribution package;
    Distribution overwritten; /* another whose record has the same file, and whose copy is gone */
    Distributions beside;     /* all that pip has in the same folder */
    Distributions
        pinned_by; /* for a package with companions, or one of those: all that pin that package, with the pin */
} Owner;

/* `path` may be inside a jar, as in "app.jar!/libgpu.so". It reads records for at most a second. */
Owner owner_of(Arena *arena, const Root *root, const char *path);

Owner owner_copy(Arena *arena, Owner owner);

/* The part of owner_of for files that are or were in a jar. An unpacked copy is looked for in this process's jars.
 */
Distribution jar_owner_of(Arena *arena, const Root *root, const char *path);

static inline const Distribution *distribution_named(Distributions all, const char *name) {
    return LIST_FIND(each, all, strcmp(each->name, name) == 0);
}
