/* The entries of a tar or folder that may be a saved image: its manifests, settings and layers. Which it is shows only
 * at its end. */
#pragma once

#include "cli/check/image/layer.h"

typedef struct TarMembers TarMembers;

typedef struct {
    TarMembers *among;
    const char *name;
    Share share;
    const char *link;       /* the name of the member that it stands for, or NULL */
    const char *digest;     /* the SHA-256 of its bytes, if its name promises one */
    const char *tar_digest; /* that of the tar that it is or holds, unless `digest` covers a compressed one */
    Bytes json;             /* its text, if it may be a manifest or settings */
    Layer *layer;           /* if it is or holds a tar */
    bool is_unclosed;       /* that tar lacks its closing blocks */
    bool is_tar;
    bool was_unpacked;
    bool is_part; /* of an image, so that what was harvested from it counts only through that image */
} TarMember;

struct TarMembers {
    Arena *arena;
    const char *path;
    HarvestMark start;
    LIST_OF(TarMember) all; /* those that may matter, in order */
    size_t json_size;
};

TarMembers members_begin(Arena *arena, const Harvest *harvest, const char *path);

/* Around the reading of a member, and again around that of its content if it is compressed. */
void member_begin(TarMember *member, Stream *stream, bool is_tar, bool is_unpacked);
void member_end(TarMember *member, Stream *stream, bool is_unpacked);

void members_add(TarMembers *members, const TarMember *member);
void members_add_link(TarMembers *members, LayerEntry link);

/* Follows links. NULL if there is none. */
TarMember *member_named(const TarMembers *members, const char *name);

/* The digest that its name promises, in hexadecimal; or NULL. */
const char *member_promised_digest(Arena *arena, const char *name);

/* Whether only an image has a file of this name, from the top of the image. */
bool name_is_an_images(const char *name);

/* Whether this start of a manifest.json is Docker's or skopeo's, and not a web page's. */
bool manifest_is_an_images(Bytes text);

/* The folder, with its slash, of the image that they are or were meant to be: "" at the top, and NULL if they are none.
 * A tar that may itself be a layer is an image only from its top. */
const char *members_image_folder(const TarMembers *members, bool may_be_a_layer);
