/* What comes of reading one file on disk, with all that is nested in it. Everything is in the arena given. */
#pragma once

#include "cli/check/excerpt.h"
#include "cli/check/inventory.h"

/* Why a file was not read. */
typedef struct {
    const char *path;
    const char *reason;   /* the rest of a sentence that starts with the path */
    bool harmless;        /* it holds nothing that this platform would run, so the verdict stands */
    const char *platform; /* that it is for, if it is a library for another; or NULL */
    bool is_unopened;     /* it is a package or image, from which no process of an image that holds it runs */
    const char *stops;    /* the archive that could not be read past it, or NULL */
} Unread;

typedef LIST_OF(Unread) UnreadList;
typedef LIST_OF(SavedImage *) SavedImageList;

typedef struct {
    InventoryList files; /* those with fatbins, or that may need CUDA */
    UnreadList unread;
    StringList libraries;                  /* the names of all that are for this platform */
    LIST_OF(const FileExcerpt *) excerpts; /* of files in what may be an image's layer */
    SavedImageList images;
} Harvest;

/* The lengths of a harvest's lists at some moment. */
typedef struct {
    size_t files;
    size_t unread;
    size_t libraries;
    size_t excerpts;
    size_t images;
} HarvestMark;

/* What one entry of an archive added. */
typedef struct {
    HarvestMark from;
    HarvestMark to;
} Share;

HarvestMark harvest_mark(const Harvest *harvest);
void harvest_rewind(Harvest *harvest, HarvestMark mark);

/* A view of `harvest`, which lasts until that is added to. */
Harvest harvest_part(const Harvest *harvest, Share share);

void harvest_append(Arena *arena, Harvest *harvest, Harvest more);

bool any_harmful(UnreadList unread);

/* The outermost file that is not known in full because of it. */
static inline const char *unread_extent(const Unread *unread) {
    return unread->stops ? unread->stops : unread->path;
}
