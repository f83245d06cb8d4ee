#include "core/rules/fit.h"

#include "core/knowledge/toolkits.h"

static int current_number(int sm) {
    const Capability *capability = capability_of(sm);
    return capability && capability->renumbered_as ? capability->renumbered_as : sm;
}

static bool is_tegra(int sm) {
    const Capability *capability = capability_of(sm);
    return capability && capability->tegra;
}

static bool runs_family_code(int sm, Version driver) {
    const Capability *capability = capability_of(sm);
    return !is_tegra(sm) || (version_known(capability->shares_code_since) &&
                             version_compare(driver, capability->shares_code_since) >= 0);
}

bool image_runs_on(const Image *image, int sm) {
    return image_runs_with(image, sm, (Version){0});
}

bool image_runs_with(const Image *image, int sm, Version driver) {
    int built = current_number(image->arch.sm);
    int gpu = current_number(sm);
    bool later_in_family = built / 10 == gpu / 10 && built <= gpu;
    if (image->kind != IMAGE_PTX && image->kind != IMAGE_CUBIN) {
        return false;
    }
    if (built == gpu || image->arch.suffix == 'a') {
        return built == gpu;
    }
    if (image->kind == IMAGE_CUBIN) {
        return later_in_family && !is_tegra(built) && runs_family_code(gpu, driver);
    }
    return image->arch.suffix == 'f' ? later_in_family : image->arch.sm <= sm;
}

bool platform_reads_ptx(const Platform *platform, Version ptx) {
    return !version_known(platform->ptx) || version_compare(ptx, platform->ptx) <= 0;
}

static bool platform_unpacks(const Platform *platform, Compression compression) {
    return compression != COMPRESSION_ZSTD || !version_known(platform->driver) ||
           version_compare(platform->driver, FIRST_CUDA_WITH_ZSTD) >= 0;
}

static const Image *nearest(ImageList images, ImageKind kind, const Platform *platform) {
    const Image *best = NULL;
    FOR_EACH (image, images) {
        if (image->kind == kind && image_runs_with(image, platform->gpu.sm, platform->driver) &&
            (!best || image->arch.sm > best->arch.sm)) {
            best = image;
        }
    }
    return best;
}

/* The driver's choice is final: when it cannot read the image that it picked, it tries no other. */
Fit fit_of(ImageList images, const Platform *platform) {
    const Image *cubin = nearest(images, IMAGE_CUBIN, platform);
    const Image *ptx = nearest(images, IMAGE_PTX, platform);
    if (cubin && !platform->jit_forced) {
        return (Fit){platform_unpacks(platform, cubin->compression) ? FIT_NATIVE : FIT_COMPRESSION_TOO_NEW, cubin};
    }
    if (!ptx) {
        return (Fit){cubin ? FIT_JIT_FORCED : FIT_NONE, cubin};
    }
    if (!image_runs_on(&(Image){.kind = IMAGE_PTX, .arch = image_target(ptx)}, platform->gpu.sm)) {
        return cubin ? (Fit){FIT_JIT_FORCED, cubin} : (Fit){FIT_NONE, ptx};
    }
    if (platform->jit_disabled) {
        return (Fit){FIT_JIT_DISABLED, ptx};
    }
    if (!platform_unpacks(platform, ptx->compression)) {
        return (Fit){FIT_COMPRESSION_TOO_NEW, ptx};
    }
    return (Fit){platform_reads_ptx(platform, ptx->version) ? FIT_JIT : FIT_PTX_TOO_NEW, ptx};
}

const Module *module_deciding(const Module *module, const Platform *platform) {
    const Module *worst = NULL;
    if (!fit_runs(fit_of(module->images, platform))) {
        FOR_EACH (part, module->parts) {
            if (!worst || fit_of(part->images, platform).kind > fit_of(worst->images, platform).kind) {
                worst = part;
            }
        }
    }
    return worst ? worst : module;
}

Fit module_fit(const Module *module, const Platform *platform) {
    return fit_of(module_deciding(module, platform)->images, platform);
}

uint64_t module_ptx_bytes(const Module *module, const Platform *platform) {
    ModuleList used =
        module_deciding(module, platform) == module ? (ModuleList){(Module *)module, 1, 1} : module->parts;
    uint64_t total = 0;
    FOR_EACH (each, used) {
        Fit fit = fit_of(each->images, platform);
        total += fit.kind == FIT_JIT && fit.image->size <= IMAGE_SIZE_LIMIT ? fit.image->size : 0;
    }
    return total;
}

const Image *fit_retargetable(ImageList images, const Platform *platform) {
    const Image *best = NULL;
    FOR_EACH (image, images) {
        bool portable = image->kind == IMAGE_PTX && !image->arch.suffix && image->arch.sm > platform->gpu.sm &&
                        !image_target(image).suffix;
        if (portable && (!best || image->arch.sm < best->arch.sm)) {
            best = image;
        }
    }
    return platform->jit_disabled ? NULL : best;
}
