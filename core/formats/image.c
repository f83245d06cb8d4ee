#include "core/formats/image.h"

#include "core/formats/cubin.h"
#include "core/formats/ptx.h"

#include <lz4.h>
#include <zstd.h>

/* No LZ4 block expands further, so a larger claim is refused before any memory is taken. */
enum {
    LZ4_BEST_RATIO = 255
};

static Bytes decompress(Arena *arena, const Image *image) {
    Bytes packed = image->payload;
    bool is_lz4 = image->compression == COMPRESSION_LZ4;
    if (!packed.size || packed.size > IMAGE_SIZE_LIMIT || image->size > IMAGE_SIZE_LIMIT ||
        (is_lz4 && image->size > packed.size * LZ4_BEST_RATIO)) {
        return (Bytes){0};
    }
    /* One frame of today's zstd: the shim is linked without the decoders of earlier formats. */
    if (!is_lz4 && (bytes_u32(packed, 0) != ZSTD_MAGICNUMBER ||
                    ZSTD_findFrameCompressedSize(packed.data, packed.size) != packed.size)) {
        return (Bytes){0};
    }
    char *code = arena_alloc(arena, image->size);
    size_t size = is_lz4
                      ? (size_t)LZ4_decompress_safe((const char *)packed.data, code, (int)packed.size, (int)image->size)
                      : ZSTD_decompress(code, image->size, packed.data, packed.size);
    return size == image->size ? bytes_of(code, size) : (Bytes){0};
}

Bytes image_unpack(Arena *arena, const Image *image) {
    Bytes code = image->compression == COMPRESSION_NONE ? image->payload : decompress(arena, image);
    if (image->kind == IMAGE_PTX && code.size) {
        code.size = strnlen((const char *)code.data, code.size);
    }
    return code;
}

static Bytes unpack_start(const Image *image, char *start, size_t room) {
    Bytes packed = bytes_at_most(image->payload, PTX_START_SIZE(image->compression));
    if (image->compression == COMPRESSION_LZ4) {
        int size =
            LZ4_decompress_safe_partial((const char *)packed.data, start, (int)packed.size, (int)room, (int)room);
        return bytes_of(start, size > 0 ? (size_t)size : 0);
    }
    ZSTD_outBuffer output = {start, room, 0};
    ZSTD_DStream *decoder = bytes_u32(packed, 0) == ZSTD_MAGICNUMBER ? ZSTD_createDStream() : NULL;
    if (decoder) {
        ZSTD_decompressStream(decoder, &output, &(ZSTD_inBuffer){packed.data, packed.size, 0});
        ZSTD_freeDStream(decoder);
    }
    return bytes_of(start, output.pos);
}

Arch image_target(const Image *image) {
    char start[PTX_START_SIZE(COMPRESSION_NONE) / 2];
    Image text;
    if (image->kind == IMAGE_PTX && image->payload.size &&
        ptx_read(image->compression ? unpack_start(image, start, sizeof start) : image->payload, &text)) {
        return text.arch;
    }
    return image->ptx_target.sm ? image->ptx_target : image->arch;
}

bool image_kernels(Arena *arena, const Image *image, StringList *kernels) {
    if (image->kind != IMAGE_PTX && image->kind != IMAGE_CUBIN) {
        return false;
    }
    Bytes code = image_unpack(arena, image);
    if (image->kind == IMAGE_CUBIN) {
        return cubin_kernels(arena, code, kernels);
    }
    ptx_kernels(arena, code, kernels);
    return code.size > 0;
}

bool image_same_target(const Image *left, const Image *right) {
    return left->kind == right->kind && arch_equal(left->arch, right->arch) &&
           arch_equal(left->ptx_target, right->ptx_target) && left->compression == right->compression &&
           version_compare(left->version, right->version) == 0;
}

bool driver_function_never_asserts(const char *name) {
    return text_has_word("vprintf malloc free", name);
}
