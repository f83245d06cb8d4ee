/* Reading one file on disk, and everything nested in it. */
#pragma once

#include "cli/check/fatbins.h"
#include "cli/check/image/members.h"
#include "cli/check/packing.h"
#include "cli/check/request.h"

enum {
    DEEPEST_NESTING = 16
};

typedef struct {
    Arena *arena; /* the harvest's */
    const Request *request;
    Budget budget;
    Harvest *harvest;
} Scan;

/* Its objects are judged, or passed over, as one. */
typedef struct {
    Inventory code;
    const char *foreign; /* what an object for another platform is, or NULL */
} StaticLibrary;

/* A file on disk or in an archive. */
typedef struct {
    const char *path;
    Stream *stream;
    int depth; /* 0 on disk */
    bool named;
    bool wants_excerpt;     /* it may be a file that a container's process sees */
    bool has_checksum;      /* which only reading it to its end verifies */
    bool is_unpacked;       /* it is the content of a compressed file */
    StaticLibrary *library; /* the one that it is a member of, or NULL */
    TarMember *member;      /* what it is of a tar or folder that may be a saved image, or NULL */
} Item;

/* Recognises the item by its content and reads it. */
void scan_item(Scan *scan, const Item *item);

/* The same for one that has a `member`, which is then added to the `members`. */
void scan_member(Scan *scan, const Item *item, TarMembers *members);

void scan_unread(Scan *scan, const Item *item, const char *reason);

/* For a file that needs no verdict, such as code for another platform. It is refused only if it was named.
 * The result lasts until the harvest is added to. */
Unread *scan_pass_over(Scan *scan, const Item *item, const char *reason);

/* Adds a file that was read whole, if it has to do with CUDA. */
void scan_keep(Scan *scan, const Item *item, const Inventory *file);

/* For scan_item. Each returns NULL, or why the item could not be read. `head` is a copy of its start. */
const char *scan_elf(Scan *scan, const Item *item, const FatbinSearch *search, Bytes head);

/* PTX states no length, so this is all that shows it to be cut short. It reads the stream to its end. */
bool ptx_ends_inside_braces(Stream *stream);

const char *scan_archive(Scan *scan, const Item *item, Packing packing);
