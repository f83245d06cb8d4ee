#include "core/rules/rewrite.h"

#include "core/formats/ptx.h"

/* Its payload is empty if the image is damaged. */
static Image with_code(Image image, Bytes code) {
    image.compression = COMPRESSION_NONE;
    image.payload = code;
    image.size = code.size;
    return image;
}

static Image relabelled(Arena *arena, Image ptx, const Platform *platform, Arch target) {
    Arena *scratch = arena_child(arena);
    ptx.version = platform_reads_ptx(platform, ptx.version) ? ptx.version : platform->ptx;
    Arch in_text = arch_equal(target, ptx.arch) ? image_target(&ptx) : target;
    ptx.arch = target;
    Bytes code = ptx_relabel(arena, image_unpack(scratch, &ptx), ptx.version, in_text);
    arena_release(scratch);
    return with_code(ptx, code);
}

/* `old` may be NULL, to add. False if the new image is damaged. */
static bool replace(Arena *arena, ImageList *images, const Image *old, Image new) {
    ImageList changed = LIST_FILTER(arena, image, *images, image != old);
    LIST_PUSH(arena, &changed, new);
    *images = changed;
    return new.payload.size > 0;
}

static ImageList without_unreadable_ptx(Arena *arena, ImageList images, const Platform *platform) {
    ImageList readable = LIST_FILTER(arena, image, images,
                                     image->kind != IMAGE_PTX || !image_runs_on(image, platform->gpu.sm) ||
                                         platform_reads_ptx(platform, image->version));
    return readable;
}

/* One step towards something that the driver takes; 0 if there is none. */
static unsigned step(Arena *arena, ImageList *images, const Platform *platform, bool may_retarget) {
    Fit fit = fit_of(*images, platform);
    if (fit.kind == FIT_COMPRESSION_TOO_NEW) {
        Image unpacked = with_code(*fit.image, image_unpack(arena, fit.image));
        return replace(arena, images, fit.image, unpacked) ? RESCUE_UNPACKED : 0;
    }
    if (fit.kind == FIT_PTX_TOO_NEW) {
        ImageList readable = without_unreadable_ptx(arena, *images, platform);
        if (fit_of(readable, platform).kind <= FIT_COMPRESSION_TOO_NEW) {
            *images = readable;
            return RESCUE_OLDER_PTX;
        }
        Image ptx = relabelled(arena, *fit.image, platform, fit.image->arch);
        return replace(arena, images, fit.image, ptx) ? RESCUE_RELABELLED : 0;
    }
    const Image *newer = fit.kind == FIT_NONE && may_retarget ? fit_retargetable(*images, platform) : NULL;
    /* The original stays, for any newer GPU in the same machine. */
    if (newer && replace(arena, images, NULL, relabelled(arena, *newer, platform, (Arch){platform->gpu.sm, 0}))) {
        return RESCUE_RETARGETED | (platform_reads_ptx(platform, newer->version) ? 0 : RESCUE_RELABELLED);
    }
    return 0;
}

unsigned rewrite_images(Arena *arena, ImageList *images, const Platform *platform, bool may_retarget) {
    ImageList changed = *images;
    unsigned steps = 0;
    while (!fit_runs(fit_of(changed, platform))) {
        unsigned taken = step(arena, &changed, platform, may_retarget);
        if (!taken) {
            return 0;
        }
        steps |= taken;
    }
    *images = changed;
    return steps;
}
