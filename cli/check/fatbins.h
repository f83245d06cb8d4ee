/* Finding the fatbins in a range of a stream, by their headers, and adding them to a file's inventory. */
#pragma once

#include "cli/check/inventory.h"
#include "cli/check/skeleton.h"
#include "cli/check/stream.h"
#include "core/facts/platform.h"
#include "core/knowledge/runtime_marks.h"

/* An entry of .nvFatBinSegment; docs/formats.md gives the layout. */
#define LINKED_WRAPPER_MAGIC "\xB1\x43\x62\x46\x02\x00\x00\x00"
enum {
    WRAPPER_POINTER_OFFSET = 8,
    WRAPPER_SIZE = 24
};

/* Bytes to search for by their rarest one, since memchr is several times faster than memmem. */
typedef struct {
    Bytes bytes;
    size_t rarest;
} Needle;

#define NEEDLE(literal, rarest) {{(const uint8_t *)(literal), sizeof(literal) - 1}, rarest}

/* Where the first match starts, from `start` and before `end`; `end` if none does. It may run on past `end`. */
size_t needle_find(Needle needle, Bytes bytes, size_t start, size_t end);

typedef struct {
    Arena *arena; /* the file's */
    Inventory *file;
    Stream *stream;
    const char *member;
    bool name_kernels;
    PlatformList only_for; /* if not empty, what matters to no verdict for these may be left unread */
    Skeleton *skeleton;    /* if set, it is shown the bytes between the fatbins */
    RuntimeMarks *marks;   /* likewise */
    uint64_t barrier;      /* an offset that no fatbin lies across, or 0 */
} FatbinSearch;

/* Adds what lies between the offsets, with FATBIN_IN_DATA. Since the magic number also turns up by chance, a damaged
 * fatbin is added without targets, for a caller that knows the section to judge. Returns NULL, or the limit that it
 * passed. */
const char *fatbins_search(const FatbinSearch *search, uint64_t start, uint64_t end);

/* Looks only for the marks of a static runtime. */
void runtime_marks_search(const FatbinSearch *search, uint64_t start, uint64_t end);

/* For a range that should be nothing but fatbins: gives `role` to those found in it, of the file's from index `first`
 * on. Returns NULL, or what is wrong with it. */
const char *fatbins_claim(const FatbinSearch *search, size_t first, uint64_t start, uint64_t end, FatbinRole role);

/* Forgets the chance matches among the fatbins from index `first` on. */
void fatbins_drop_false(Inventory *file, size_t first);

/* Adds a cubin or PTX that is a file of its own. */
void fatbins_add_image(const FatbinSearch *search, Image image);
