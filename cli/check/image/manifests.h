/* The images that a saved archive lists, in Docker's way or in OCI's, with their parts verified. */
#pragma once

#include "cli/check/image/members.h"

typedef struct {
    const char *tag;             /* may be NULL */
    LIST_OF(TarMember *) layers; /* the lowest first */
    StringList environment;
    const char *working_folder; /* may be NULL, as may the next */
    const char *program;
    size_t unverified; /* layers for which it states no SHA-256 */
} Manifest;

typedef struct {
    LIST_OF(Manifest) own;
    StringList foreign; /* the platforms of the others, such as "linux/arm64" */
    const char *flaw;   /* the rest of a sentence about the archive, or NULL */
} Manifests;

/* `folder` is from members_image_folder. The members' arena owns the result. */
Manifests manifests_read(const TarMembers *members, const char *folder, const Harvest *harvest);
