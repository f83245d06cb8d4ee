#include "core/facts/platform.h"

#include "core/base/text.h"
#include "core/knowledge/toolkits.h"

Platform platform_of(Gpu gpu, Version driver) {
    const Toolkit *toolkit = toolkit_of(driver);
    return (Platform){.gpu = gpu, .driver = driver, .ptx = toolkit ? toolkit->ptx : (Version){0}};
}

static const char *setting_if_on(const Host *host, const char *name) {
    const char *value = host_variable(host, name);
    return value && *value == '1' ? text_format(host->arena, "%s=%s", name, value) : NULL;
}

static const char *either_setting(const Host *host, const char *name, const char *other_name) {
    const char *setting = setting_if_on(host, name);
    return setting ? setting : setting_if_on(host, other_name);
}

void platform_read_jit_settings(const Host *host, Platform *platform) {
    platform->jit_disabled = either_setting(host, "CUDA_DISABLE_PTX_JIT", "CUDA_DISABLE_JIT");
    platform->jit_forced = either_setting(host, "CUDA_FORCE_PTX_JIT", "CUDA_FORCE_JIT");
}

Loading loading_named(const char *value) {
    if (!value || !text_has_word("LAZY EAGER", value)) {
        return LOADING_DEFAULT;
    }
    return strcmp(value, "LAZY") == 0 ? LOADING_LAZY : LOADING_EAGER;
}
