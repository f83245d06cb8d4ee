/* A saved container image, as the process that it starts would see it. */
#pragma once

#include "cli/check/image/members.h"
#include "core/facts/platform.h"
#include "core/facts/root.h"

struct SavedImage {
    const char *path;       /* of its archive or folder */
    const char *name;       /* that path, with its tag if the archive has several images */
    const Root *root;       /* a jar's files lie under "NAME.jar!" */
    const char *program;    /* that it starts; may be NULL */
    StringList libraries;   /* the paths of all files and links that are named as one */
    size_t unverified;      /* layers without a digest */
    PlatformList platforms; /* the request's, each with the driver that this image's processes get; set by judging */
    Loading loading;        /* likewise */
};

/* Replaces what was harvested from the layers by what each image's container sees. `folder` is from
 * members_image_folder. Returns NULL, or why there is no image to judge. The arena is the harvest's. */
const char *saved_images_assemble(Arena *arena, Harvest *harvest, const TarMembers *members, const char *folder);

/* For an archive that was not read to its end: forgets its files, which a later layer may have replaced. */
void saved_images_abandon(Harvest *harvest, const TarMembers *members);

/* Whether the file is a package manager's copy, which no process loads from there. */
bool path_is_in_a_cache(const char *path);
