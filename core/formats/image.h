/* An image: one piece of GPU code for one architecture, inside a fatbin or alone. It points into the bytes it was
 * read from. */
#pragma once

#include "core/base/arch.h"
#include "core/base/text.h"
#include "core/base/version.h"

/* The numbers are those of a fatbin's entry header. */
typedef enum {
    IMAGE_UNKNOWN = 0,
    IMAGE_PTX = 1,
    IMAGE_CUBIN = 2,
    IMAGE_LTO = 8
} ImageKind;

typedef enum {
    COMPRESSION_NONE,
    COMPRESSION_LZ4,
    COMPRESSION_ZSTD
} Compression;

/* Above the largest image seen, which is 134 MB. */
enum {
    IMAGE_SIZE_LIMIT = 1 << 30
};

typedef struct {
    ImageKind kind;
    Arch arch;       /* by which the driver picks it */
    Arch ptx_target; /* what the text of PTX says, for an image that is kept without its payload; may be unknown */
    Version version; /* of PTX, its .version; of a cubin, 1.ABI */
    Compression compression;
    uint64_t size; /* when unpacked */
    Bytes header;  /* the fatbin's entry header; empty for an image that stands alone */
    Bytes payload; /* empty if only the header was read */
} Image;

typedef LIST_OF(Image) ImageList;

/* The code itself; empty if it cannot be unpacked. PTX comes without its padding. */
Bytes image_unpack(Arena *arena, const Image *image);

/* What the code is for. The driver picks PTX by a fatbin's header and then compiles it by its text, and some builds put
 * sm_90a text under a compute_90 header. The start of the payload is enough, up to PTX_START_SIZE. */
Arch image_target(const Image *image);

/* zstd gives nothing of a block, which holds up to 128 KiB, before it has all of it. */
#define PTX_START_SIZE(compression) ((size_t)((compression) == COMPRESSION_ZSTD ? 132 : 4) << 10)

/* Adds the mangled names of the image's kernels. False if it cannot be read. */
bool image_kernels(Arena *arena, const Image *image, StringList *kernels);

/* Whether two images serve the same GPUs and drivers. */
bool image_same_target(const Image *left, const Image *right);

/* Whether the driver's function of this name, when a kernel calls it, is known to fail no assert. */
bool driver_function_never_asserts(const char *name);
