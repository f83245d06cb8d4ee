/* An NVRTC that cannot compile for the GPU asked for. */
#include "core/rules/library_versions.h"
#include "shim/gather/diagnosers.h"
#include "shim/gather/process_loader.h"
#include "shim/process/live_tables.h"
#include "shim/process/pointers.h"

enum {
    NVRTC_INVALID_OPTION = 5,
    MOST_OPTIONS = 1024,
    LONGEST_OPTION = 64,
    MOST_TARGETS = 256
};

/* The last wins, as it does in NVRTC. */
static const char *architecture_option(Arena *arena, const Details *details) {
    const char *found = NULL;
    const char *previous = "";
    for (int i = 0; i < details->option_count && i < MOST_OPTIONS; i++) {
        const char *address = NULL;
        memory_read((const void *)&details->options[i], (void *)&address, sizeof address);
        const char *option = text_of_bytes(arena, memory_text(address, LONGEST_OPTION));
        if (strcmp(previous, "-arch") == 0 || strcmp(previous, "--gpu-architecture") == 0) {
            found = text_format(arena, "%s %s", previous, option);
        } else if (text_starts_with(option, "-arch") || text_starts_with(option, "--gpu-architecture")) {
            found = option;
        }
        previous = option;
    }
    return found;
}

static TargetList nvrtc_targets(Arena *arena, const Object *nvrtc) {
    int (*count_them)(int *) = (int (*)(int *))object_function(nvrtc, "nvrtcGetNumSupportedArchs");
    int (*list_them)(int *) = (int (*)(int *))object_function(nvrtc, "nvrtcGetSupportedArchs");
    int count = 0;
    if (!count_them || !list_them || count_them(&count) != 0 || count <= 0 || count > MOST_TARGETS) {
        return (TargetList){0};
    }
    int *targets = arena_alloc(arena, (size_t)count * sizeof *targets);
    return list_them(targets) == 0 ? (TargetList){targets, (size_t)count, (size_t)count} : (TargetList){0};
}

const Finding *diagnose_nvrtc(Diagnosis *diagnosis, const Call *call) {
    if (call->function->api != API_NVRTC || call->result != NVRTC_INVALID_OPTION) {
        return NULL;
    }
    const Object *object = diagnosis_object_at(diagnosis, call->binding->real);
    const char *option = architecture_option(diagnosis->arena, &call->details);
    int (*get_version)(int *, int *) = object ? (int (*)(int *, int *))object_function(object, "nvrtcVersion") : NULL;
    Version version = {.parts = 2};
    if (!option || !get_version || get_version(&version.major, &version.minor) != 0) {
        return NULL;
    }
    Loader *loader = process_loader(diagnosis);
    LibraryInUse nvrtc = library_in_use(diagnosis, loader, object, FAMILY_TOOLKIT);
    nvrtc.version = version;
    return rule_nvrtc_arch(diagnosis->arena, &nvrtc, option, nvrtc_targets(diagnosis->arena, object));
}
