#include "cli/check/fleet.h"

#include "cli/commands.h"
#include "core/base/arch.h"
#include "core/knowledge/gpu_names.h"
#include "core/knowledge/toolkits.h"

/* Driver versions have been above this, and CUDA versions below it, for as long as both have existed. */
enum {
    LEAST_DRIVER_VERSION = 100,
    UNLIKELY_DRIVER_VERSION = 1000,
    UNLIKELY_CUDA_VERSION = 20,
    FIRST_GROWING_SM = 100,
    UNLIKELY_SM = 200,
    NAMES_OFFERED = 4
};

Platform fleet_platform(Gpu gpu, GivenDriver driver) {
    Platform platform = platform_of(gpu, version_known(driver.cuda) ? driver.cuda : last_driver_level(gpu.sm));
    platform.ptx = driver.is_newer ? (Version){0} : platform.ptx;
    return platform;
}

GivenDriver driver_named(Arena *arena, const char *typed, Gpu gpu) {
    const char *text = text_trim(arena, text_lower(arena, typed));
    text += text_starts_with(text, "cuda") ? strlen("cuda") : 0;
    text += strspn(text, " -rv");
    Version version = version_parse(text);
    const Toolkit *newest = toolkit_newest();
    const Capability *capability = capability_of(gpu.sm);
    if (version.major >= LEAST_DRIVER_VERSION && version.major < UNLIKELY_DRIVER_VERSION) {
        bool is_newer = version.major > toolkit_driver_branch(newest);
        Version cuda = capability && capability->tegra ? cuda_of_jetson_driver(version) : cuda_of_driver(version);
        return is_newer || version_known(cuda) ? (GivenDriver){is_newer ? newest->cuda : cuda, version, text, is_newer}
                                               : (GivenDriver){0};
    }
    Version cuda = VERSION2(version.major, version.minor);
    bool is_later = version_compare(version, newest->cuda) > 0 && version.major < UNLIKELY_CUDA_VERSION;
    return is_later || toolkit_of(version)
               ? (GivenDriver){cuda, .text = text_format(arena, "for CUDA %s", version_text(arena, cuda))}
               : (GivenDriver){0};
}

bool driver_read(Arena *arena, const char *typed, Gpu gpu, GivenDriver *driver) {
    *driver = driver_named(arena, typed, gpu);
    return driver->text ||
           !complain("'%s' is not a driver that cudawhy knows; give its version, such as 535.104, or the CUDA version "
                     "that it supports, from 9.0 on, such as 12.2",
                     typed);
}

/* Also as builds list their targets: "8.6+PTX" for PyTorch, "86-real" for CMake. 0 if it is none. */
static int capability_named(Arena *arena, const char *name) {
    StringList parts = text_split(arena, text_lower(arena, name), " -+\"'");
    const char *last = parts.count ? parts.items[parts.count - 1] : "";
    parts.count -= strcmp(last, "ptx") == 0 || strcmp(last, "real") == 0 || strcmp(last, "virtual") == 0;
    return arch_parse(text_join(arena, parts, "")).sm;
}

Gpu gpu_named(Arena *arena, const char *name) {
    int sm = capability_named(arena, name);
    Gpu product = product_named(arena, name);
    /* Newer GPUs than the table's take numbers between its last rows too. Among older ones, a gap is a mistake. */
    bool is_capability = capability_of(sm) || (sm >= FIRST_GROWING_SM && sm < UNLIKELY_SM);
    return product.sm || !is_capability ? product : (Gpu){.sm = sm};
}

const char *gpu_refusal(Arena *arena, const char *name) {
    StringList near = {0};
    int sm = capability_named(arena, name);
    for (size_t i = 0; i < capability_count; i++) {
        if (capabilities[i].sm / 10 == sm / 10) {
            LIST_PUSH(arena, &near, arch_text(arena, "sm", (Arch){.sm = capabilities[i].sm}));
        }
    }
    near = sm ? near : products_near(arena, name, NAMES_OFFERED);
    return text_format(
        arena,
        "'%s' is not a GPU that cudawhy knows. %sAny GPU can be given by its compute capability, such as 8.6: "
        "see nvidia-smi --query-gpu=compute_cap --format=csv",
        name, near.count ? text_format(arena, "Did you mean %s? ", text_series(arena, near, "or")) : "");
}

static const char *without_driver(Arena *arena, const char *item) {
    return text_trim(arena, text_of_bytes(arena, bytes_of(item, strcspn(item, "@"))));
}

/* Spaces belong to a name such as "gtx 1070", unless only the words by themselves are GPUs. */
static StringList names_in(Arena *arena, const char *item) {
    StringList words = text_split(arena, item, " \t");
    StringList whole = {0};
    LIST_PUSH(arena, &whole, item);
    bool is_one = strchr(item, '@') == strrchr(item, '@') && product_named(arena, without_driver(arena, item)).sm &&
                  !(strchr(item, '@') && text_split(arena, strchr(item, '@') + 1, " \t").count > 1);
    return is_one || LIST_FIND(word, words, !gpu_named(arena, without_driver(arena, *word)).sm) ? whole : words;
}

static bool add_gpu(Arena *arena, Fleet *fleet, const char *item) {
    const char *driver = strchr(item, '@');
    FleetGpu given = {.gpu = gpu_named(arena, without_driver(arena, item))};
    if (!given.gpu.sm) {
        return !complain("%s", gpu_refusal(arena, without_driver(arena, item)));
    }
    bool is_read = !driver || driver_read(arena, driver + 1, given.gpu, &given.driver);
    LIST_PUSH(arena, fleet, given);
    return is_read;
}

bool fleet_add_list(Arena *arena, Fleet *fleet, const char *list) {
    StringList items = text_split(arena, list, ",;\r\n");
    FOR_EACH (item, items) {
        /* nvidia-smi -L lists a GPU's instances below it. */
        StringList names = text_starts_with(*item, "MIG ") ? (StringList){0} : names_in(arena, *item);
        if (LIST_FIND(name, names, !add_gpu(arena, fleet, *name))) {
            return false;
        }
    }
    return fleet->count > 0 && items.count > 0 ? true
                                               : !complain("--gpu is empty; give a GPU such as sm_86 or 'RTX 3090'");
}

static bool is_same_kind(const FleetGpu *left, const FleetGpu *right) {
    return left->gpu.sm == right->gpu.sm &&
           strcmp(left->gpu.name ? left->gpu.name : "", right->gpu.name ? right->gpu.name : "") == 0 &&
           left->driver.release.major == right->driver.release.major &&
           version_compare(left->driver.cuda, right->driver.cuda) == 0;
}

Fleet fleet_settle(Arena *arena, Fleet fleet, GivenDriver usual) {
    Fleet settled = {0};
    FOR_EACH (given, fleet) {
        if (!given->driver.text) {
            given->driver = version_known(usual.release) ? driver_named(arena, usual.text, given->gpu) : usual;
        }
        FleetGpu *same = LIST_FIND(known, settled, is_same_kind(known, given));
        if (!same) {
            LIST_PUSH(arena, &settled, *given);
        } else if (version_compare(given->driver.release, same->driver.release) < 0) {
            *same = (FleetGpu){given->gpu, given->driver, same->newest.text ? same->newest : same->driver};
        } else if (version_compare(given->driver.release, (same->newest.text ? same->newest : same->driver).release) >
                   0) {
            same->newest = given->driver;
        }
    }
    return settled;
}

const char *gpu_heading(Arena *arena, Gpu gpu) {
    return gpu.name ? text_format(arena, "%s (sm_%d)", gpu.name, gpu.sm) : gpu_text(arena, gpu);
}

const char *fleet_gpu_text(Arena *arena, FleetGpu given) {
    const char *heading = gpu_heading(arena, given.gpu);
    if (!given.driver.text) {
        return heading;
    }
    return text_format(arena, "%s, driver %s%s%s", heading, given.driver.text, given.newest.text ? " to " : "",
                       given.newest.text ? given.newest.text : "");
}
