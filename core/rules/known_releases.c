#include "core/rules/frameworks.h"

#define PYTORCH_WHEEL(release, variant)                                                                                \
    "install PyTorch " release "'s " variant " build: pip install --force-reinstall 'torch==" release                  \
    ".*' --index-url https://download.pytorch.org/whl/" variant

/* Newest first: the first that suits the GPU and the driver is advised. */
static const struct {
    Framework framework;
    int cuda_major;
    const char *machine_code;
    const char *how;
} releases[] = {
    {FRAMEWORK_PYTORCH, 13, "75 80 86 90 100 120", PYTORCH_WHEEL("2.11", "cu130")},
    {FRAMEWORK_PYTORCH, 12, "75 80 86 90 100 120", PYTORCH_WHEEL("2.11", "cu128")},
    {FRAMEWORK_PYTORCH, 12, "50 60 70 75 80 86 90", PYTORCH_WHEEL("2.11", "cu126")},
    {FRAMEWORK_PYTORCH, 11, "37 50 60 70 75 80 86 90", PYTORCH_WHEEL("2.7", "cu118")},
};

static bool has_code_for(Arena *arena, const char *machine_code, int sm) {
    StringList targets = text_split(arena, machine_code, " ");
    FOR_EACH (target, targets) {
        if (image_runs_on(&(Image){.kind = IMAGE_CUBIN, .arch = arch_parse(*target)}, sm)) {
            return true;
        }
    }
    return false;
}

const char *framework_release_for(Arena *arena, Framework framework, const Platform *platform) {
    for (size_t i = 0; i < COUNT_OF(releases); i++) {
        bool starts = !version_known(platform->driver) || releases[i].cuda_major <= platform->driver.major;
        if (releases[i].framework == framework && starts &&
            has_code_for(arena, releases[i].machine_code, platform->gpu.sm)) {
            return releases[i].how;
        }
    }
    return NULL;
}
