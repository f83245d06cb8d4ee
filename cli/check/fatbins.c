#include "cli/check/fatbins.h"

#include "core/formats/cubin.h"
#include "core/formats/fatbin.h"
#include "core/formats/module.h"
#include "core/rules/fit.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
    ALWAYS_OPENED = 8 << 10,
    LARGEST_OPENED = 4 << 20,
    LARGEST_PADDING = 256,
    LARGEST_ENTRY_HEADER = 1 << 10
};

size_t needle_find(Needle needle, Bytes bytes, size_t start, size_t end) {
    size_t starts = bytes.size < needle.bytes.size ? 0 : MIN(end, bytes.size - needle.bytes.size + 1);
    while (start < starts) {
        const uint8_t *rare =
            memchr(bytes.data + start + needle.rarest, needle.bytes.data[needle.rarest], starts - start);
        if (!rare) {
            break;
        }
        const uint8_t *match = rare - needle.rarest;
        start = (size_t)(match - bytes.data);
        if (match[0] == needle.bytes.data[0] && memcmp(match, needle.bytes.data, needle.bytes.size) == 0) {
            return start;
        }
        start++;
    }
    return end;
}

/* One fatbin while it is read. */
typedef struct {
    Image *images; /* room for MOST_IMAGES, as in the next */
    uint64_t *offsets;
    size_t count;
    uint64_t first_size; /* of the first entry, with its header */
    Bytes first;         /* a copy of it, once made */
    Arena *scratch;
} Entries;

static void copy_first_entry(Stream *stream, Entries *entries, uint64_t offset) {
    if (!entries->first.size && entries->first_size <= STREAM_WINDOW && entries->images[0].size <= LARGEST_OPENED) {
        Bytes entry = bytes_at_most(stream_peek(stream, offset, entries->first_size), entries->first_size);
        entries->first = bytes_of(arena_copy(entries->scratch, entry.data, entry.size), entry.size);
    }
}

static void read_ptx_target(Stream *stream, Image *ptx, uint64_t offset) {
    Image with_start = *ptx;
    with_start.payload =
        fatbin_payload_start(stream_peek(stream, offset, LARGEST_ENTRY_HEADER + PTX_START_SIZE(ptx->compression)));
    Arch target = image_target(&with_start);
    ptx->ptx_target = arch_equal(target, ptx->arch) ? (Arch){0} : target;
}

/* zstd is slow to give even the first lines, so those are read only if the driver would compile them. */
static void read_ptx_targets(const FatbinSearch *search, const Entries *entries, size_t first) {
    ImageList known = {entries->images, entries->count, 0};
    for (size_t i = first; i < entries->count; i++) {
        Image *image = &entries->images[i];
        if (image->kind == IMAGE_PTX &&
            (image->compression != COMPRESSION_ZSTD || !search->only_for.count ||
             LIST_FIND(platform, search->only_for, fit_of(known, platform).image == image))) {
            read_ptx_target(search->stream, image, entries->offsets[i]);
        }
    }
}

/* Returns the offset at which the entries end, or stop making sense. */
static uint64_t read_entries(const FatbinSearch *search, Entries *entries, uint64_t offset, uint64_t end) {
    while (offset < end && entries->count < MOST_IMAGES) {
        Bytes header = bytes_at_most(stream_peek(search->stream, offset, FATBIN_ENTRY_SIZE), FATBIN_ENTRY_SIZE);
        uint64_t step = fatbin_read_entry(header, &entries->images[entries->count]);
        if (step == 0 || step > end - offset) {
            break;
        }
        entries->offsets[entries->count] = offset;
        entries->first_size = entries->count++ ? entries->first_size : step;
        /* An archive cannot come back for these. */
        if (search->stream->pull) {
            if (entries->count == 1) {
                copy_first_entry(search->stream, entries, offset);
            }
            read_ptx_targets(search, entries, entries->count - 1);
        }
        offset += step;
    }
    read_ptx_targets(search, entries, search->stream->pull ? entries->count : 0);
    return offset;
}

/* What one search has learnt from the images that it opened. Small ones often repeat, byte for byte. */
typedef struct {
    bool toolkit_seen;
    uint8_t small_payload[ALWAYS_OPENED];
    size_t small_size;
    Fatbin small;
} Opened;

/* Unpacking an image of every fatbin would take longer than all the rest. It shows the toolkit, which is wanted once,
 * and whether there are kernels, which is in doubt for small images and until the same targets have shown one. */
static bool is_worth_opening(const Opened *opened, const TargetSet *targets, uint64_t size) {
    return size <= ALWAYS_OPENED ||
           (!targets->kernels_seen && (size <= LARGEST_WITHOUT_KERNELS || !opened->toolkit_seen));
}

static void read_image(const FatbinSearch *search, Arena *scratch, Image image, Fatbin *fatbin) {
    StringList kernels = {0};
    image.payload = image_unpack(scratch, &image);
    image.compression = COMPRESSION_NONE;
    fatbin->toolkit = cubin_toolkit(image.payload);
    fatbin->has_kernels =
        !image_kernels(scratch, &image, &kernels) || kernels.count > 0 || image.size > LARGEST_WITHOUT_KERNELS;
    if (kernels.count && search->name_kernels) {
        fatbin->kernel = text_copy(search->arena, kernels.items[0]);
    }
}

static void open_first_image(const FatbinSearch *search, Opened *opened, Entries *entries, Fatbin *fatbin) {
    Image image = {0};
    copy_first_entry(search->stream, entries, fatbin->offset + FATBIN_HEADER_SIZE);
    fatbin_read_entry(entries->first, &image);
    Bytes payload = image.payload;
    if (payload.size && payload.size == opened->small_size &&
        memcmp(payload.data, opened->small_payload, payload.size) == 0) {
        fatbin->toolkit = opened->small.toolkit;
        fatbin->has_kernels = opened->small.has_kernels;
        fatbin->kernel = opened->small.kernel;
        return;
    }
    read_image(search, entries->scratch, image, fatbin);
    opened->toolkit_seen |= version_known(fatbin->toolkit);
    if (payload.size && payload.size <= sizeof opened->small_payload) {
        memcpy(opened->small_payload, payload.data, payload.size);
        opened->small_size = payload.size;
        opened->small = *fatbin;
    }
}

/* Adds the fatbin at `*offset`, and moves that on. */
static const char *add_fatbin(const FatbinSearch *search, Opened *opened, uint64_t *offset, uint64_t end) {
    SCOPED_ARENA(scratch);
    Image images[MOST_IMAGES];
    uint64_t offsets[MOST_IMAGES];
    Entries entries = {.images = images, .offsets = offsets, .scratch = &scratch};
    Fatbin fatbin = {.member = search->member, .offset = *offset, .role = FATBIN_IN_DATA};
    fatbin.size = fatbin_size(stream_peek(search->stream, *offset, FATBIN_HEADER_SIZE));
    end = *offset < search->barrier ? MIN(end, search->barrier) : end;
    if (fatbin.size == 0 || fatbin.size > end - *offset) {
        *offset += FATBIN_MAGIC_SIZE;
    } else {
        *offset = read_entries(search, &entries, *offset + FATBIN_HEADER_SIZE, fatbin.offset + fatbin.size);
    }
    if (*offset == fatbin.offset + fatbin.size) {
        fatbin.targets = inventory_targets(search->arena, search->file, (ImageList){entries.images, entries.count, 0});
        if (!fatbin.targets) {
            return text_format(search->arena, "has more than %d sets of targets, which is the limit", MOST_TARGET_SETS);
        }
        fatbin.has_kernels = entries.count > 0;
        if (entries.count && (search->name_kernels || is_worth_opening(opened, fatbin.targets, images[0].size))) {
            open_first_image(search, opened, &entries, &fatbin);
        }
        fatbin.targets->kernels_seen |= fatbin.has_kernels;
    } else if (entries.count == MOST_IMAGES) {
        return text_format(search->arena, "has a fatbin of more than %d images, which is the limit", MOST_IMAGES);
    }
    if (search->file->fatbins.count == MOST_FATBINS) {
        return text_format(search->arena, "has more than %d fatbins, which is the limit", MOST_FATBINS);
    }
    LIST_PUSH(search->arena, &search->file->fatbins, fatbin);
    return NULL;
}

static void add_runtime_marks(RuntimeMarks *marks, Bytes view, size_t size) {
    static const Needle start = NEEDLE(RUNTIME_MARK_START, 1);
    for (size_t at = 0; (at = needle_find(start, view, at, size)) < size; at++) {
        runtime_marks_add(marks, bytes_from(view, at + start.bytes.size));
    }
}

/* The offset of the next magic number, or `end`. */
static uint64_t find_magic(const FatbinSearch *search, uint64_t offset, uint64_t end) {
    static const Needle magic = NEEDLE(FATBIN_MAGIC, 1);
    /* Fatbins mostly lie back to back, where reading ahead would be wasted. */
    Bytes view = stream_peek(search->stream, offset, 2 * SKELETON_LOOKAHEAD);
    while (offset < end && view.size) {
        bool is_last = view.size < 2 * SKELETON_LOOKAHEAD;
        size_t size = MIN(is_last ? view.size : view.size - SKELETON_LOOKAHEAD, end - offset);
        size_t found = needle_find(magic, view, 0, size);
        if (search->skeleton) {
            skeleton_pass(search->skeleton, offset, view, found);
        }
        if (search->marks) {
            add_runtime_marks(search->marks, view, found);
        }
        offset += found;
        if (found < size) {
            return offset;
        }
        view = offset < end ? stream_run(search->stream, offset, 2 * SKELETON_LOOKAHEAD) : view;
    }
    return end;
}

const char *fatbins_search(const FatbinSearch *search, uint64_t start, uint64_t end) {
    const char *refusal = NULL;
    Opened opened = {0};
    while (!refusal && (start = find_magic(search, start, end)) < end) {
        refusal = add_fatbin(search, &opened, &start, end);
    }
    return refusal;
}

void runtime_marks_search(const FatbinSearch *search, uint64_t start, uint64_t end) {
    while ((start = find_magic(search, start, end)) < end) {
        start += FATBIN_MAGIC_SIZE;
    }
}

const char *fatbins_claim(const FatbinSearch *search, size_t first, uint64_t start, uint64_t end, FatbinRole role) {
    uint64_t next = start;
    for (size_t i = first; i < search->file->fatbins.count; i++) {
        Fatbin *fatbin = &search->file->fatbins.items[i];
        if (fatbin->offset < start || fatbin->offset >= end) {
            continue;
        }
        if (fatbin->offset - next > LARGEST_PADDING) {
            break;
        }
        if (fatbin->size > end - fatbin->offset) {
            return text_format(search->arena,
                               "is cut short: the fatbin at byte %" PRIu64 " declares %" PRIu64
                               " bytes, but there are only %" PRIu64,
                               fatbin->offset, fatbin->size, end - fatbin->offset);
        }
        if (!fatbin->targets) {
            return text_format(search->arena, "is damaged: the fatbin at byte %" PRIu64 " has an impossible header",
                               fatbin->offset);
        }
        fatbin->role = role;
        next = fatbin->offset + fatbin->size;
    }
    if (end - next > LARGEST_PADDING || (next == start && end > start)) {
        return text_format(search->arena, "is damaged: a fatbin should start at byte %" PRIu64 ", and none does", next);
    }
    return NULL;
}

void fatbins_drop_false(Inventory *file, size_t first) {
    size_t kept = first;
    for (size_t i = first; i < file->fatbins.count; i++) {
        const Fatbin *fatbin = &file->fatbins.items[i];
        if (fatbin->targets && (fatbin->role != FATBIN_IN_DATA || fatbin->targets->images.count)) {
            file->fatbins.items[kept++] = *fatbin;
        }
    }
    file->fatbins.count = kept;
}

void fatbins_add_image(const FatbinSearch *search, Image image) {
    Fatbin fatbin = {.targets = inventory_targets(search->arena, search->file, (ImageList){&image, 1, 0}),
                     .member = search->member,
                     .size = image.size,
                     .toolkit = cubin_toolkit(image.payload),
                     .role = FATBIN_WHOLE,
                     .has_kernels = true};
    search->file->is_bare_image = !search->member;
    if (fatbin.targets) {
        LIST_PUSH(search->arena, &search->file->fatbins, fatbin);
    }
}
