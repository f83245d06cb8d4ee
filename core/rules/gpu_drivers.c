#include "core/rules/gpu_drivers.h"

#include "core/rules/rebuild.h"

static bool has_dropped(Version driver, Gpu gpu) {
    Version last = last_driver_level(gpu.sm);
    return version_known(last) && version_compare(driver, last) > 0;
}

bool driver_drives(Version driver, Gpu gpu) {
    const Capability *capability = capability_of(gpu.sm);
    return !capability || !version_known(driver) ||
           (!has_dropped(driver, gpu) && version_compare(driver, capability->first_toolkit) >= 0);
}

Finding *rule_driver_lacks_gpu(Arena *arena, Gpu gpu, Version driver, const char *named) {
    if (driver_drives(driver, gpu)) {
        return NULL;
    }
    const Capability *capability = capability_of(gpu.sm);
    const char *subject = text_format(arena, "%sdriver %s", text_starts_with(named, "for") ? "a " : "", named);
    bool is_dropped = has_dropped(driver, gpu);
    Finding *finding =
        is_dropped ? finding_new(arena, CODE_DRIVER_MISSING, SEVERITY_ERROR, "dropped-gpu", "%s no longer supports %s",
                                 subject, gpu_text(arena, gpu))
                   : finding_new(arena, CODE_DRIVER_TOO_OLD, SEVERITY_ERROR, text_format(arena, "gpu/sm_%d", gpu.sm),
                                 "%s is older than %s, and does not support it", subject, gpu_text(arena, gpu));
    finding_fact(finding, "effect", "no CUDA program finds this GPU, whatever its files hold");
    finding_number(finding, "sm", (uint64_t)gpu.sm);
    if (is_dropped) {
        finding_fix(finding, "keep the machines with this GPU on driver branch %d, the last for %s",
                    capability->last_driver_branch, capability->generation);
    } else {
        fix_by_newer_driver(finding, toolkit_of(capability->first_toolkit), gpu);
    }
    return finding;
}
