/* The screen that `cudawhy doctor` starts with. */
#include "cli/doctor/examination.h"
#include "core/base/escape.h"
#include "core/knowledge/statuses.h"
#include "core/rules/health.h"
#include "core/rules/machine.h"

#include <cuda.h>
#include <errno.h>
#include <stdio.h>

enum {
    MOST_OF_A_FAMILY = 4,
    MOST_USERS = 4
};

StringList relevant_settings(const Host *host) {
    static const char *const names[] = {
        VISIBLE_DEVICES,      "CUDA_DEVICE_ORDER",      "CUDA_MODULE_LOADING",        "CUDA_LAUNCH_BLOCKING",
        "CUDA_FORCE_PTX_JIT", "CUDA_FORCE_JIT",         "CUDA_DISABLE_PTX_JIT",       "CUDA_DISABLE_JIT",
        "CUDA_CACHE_DISABLE", "CUDA_CACHE_PATH",        "CUDA_CACHE_MAXSIZE",         "CUDA_MPS_PIPE_DIRECTORY",
        "CUDA_HOME",          "NVIDIA_VISIBLE_DEVICES", "NVIDIA_DRIVER_CAPABILITIES", "LD_LIBRARY_PATH",
        "LD_PRELOAD",         "CUDAWHY_EXPECT",
    };
    StringList settings = {0};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *value = host_variable(host, names[i]);
        if (value) {
            LIST_PUSH(host->arena, &settings, text_format(host->arena, "%s=%s", names[i], value));
        }
    }
    return settings;
}

/* An empty label continues the one above. */
static void print_line(const char *label, const char *format, ...) PRINTF_LIKE(2);
static void print_line(const char *label, const char *format, ...) {
    SCOPED_ARENA(arena);
    const char *line = text_printable(&arena, TEXT_OF_ARGUMENTS(&arena, format));
    printf("%-10s %s\n", *label ? text_format(&arena, "%s:", label) : "", line);
}

static void print_machine(const Host *host, const Machine *facts) {
    HostPlatform platform = facts->platform;
    print_line("cudawhy", CUDAWHY_VERSION "%s%s", host->root ? ", on the tree " : "",
               host->root ? host->root->folder : "");
    print_line("host", "%s; %s%s%s", platform_text(host->arena, platform), platform.system ? platform.system : "Linux",
               platform.kernel ? ", kernel " : "", platform.kernel ? platform.kernel : "");
    const KernelModule *module = &facts->module;
    if (module->version) {
        print_line("module", "%s%s%s", module->version, module->flavour ? ", " : "",
                   module->flavour ? module->flavour : "");
    } else if (platform.wsl || platform.jetson) {
        print_line("module", "none of its own under %s", platform.wsl ? "WSL" : "JetPack");
    } else {
        print_line("module", "%s", facts->kernel_visible && !facts->nodes.gpus.count ? "not loaded" : "not visible");
    }
}

static const char *libcuda_text(Arena *arena, const Libcuda *copy) {
    const char *kind = copy->is_compat ? ", for forward compatibility" : "";
    return text_format(arena, "%s%s%s%s", copy->version ? copy->version : "", copy->version ? " at " : "", copy->path,
                       copy->is_stub ? ", the stub" : kind);
}

static void print_libcuda(Arena *arena, const LibcudaFacts *libcuda) {
    if (!libcuda->used.path) {
        print_line("libcuda", "none that the loader can use");
    } else if (libcuda->place.step > FOUND_LOADED) {
        print_line("libcuda", "%s; picked through %s", libcuda_text(arena, &libcuda->used),
                   search_step_text(arena, libcuda->place));
    } else {
        print_line("libcuda", "%s; picked", libcuda_text(arena, &libcuda->used));
    }
    FOR_EACH (copy, libcuda->others) {
        print_line("", "%s; not picked", libcuda_text(arena, copy));
    }
}

static const char *outcome_text(Arena *arena, const Machine *facts) {
    const DriverTrial *trial = &facts->trial;
    const char *meaning = status_meaning(API_RUNTIME, trial->result);
    switch (trial->outcome) {
    case TRIAL_STARTED:
        return "starts";
    case TRIAL_FAILED:
        return text_format(arena, "%s returned %d (%s)", trial->function, trial->result, meaning ? meaning : "unknown");
    case TRIAL_HUNG:
        return text_format(arena, "hangs in %s", trial->function);
    case TRIAL_CRASHED:
        return text_format(arena, "crashes in %s", trial->function);
    case TRIAL_NOT_LOADED:
        return facts->libcuda.used.path ? "does not load" : "none to try";
    default:
        return text_format(arena, "not tried: %s", trial->detail ? trial->detail : "nothing is run in a tree");
    }
}

static void print_occupancy(Arena *arena, const Occupancy *occupancy) {
    if (!occupancy->is_known) {
        return;
    }
    print_line("", "%s%s",
               occupancy->has_no_room ? "so full that no new process can use it"
                                      : text_format(arena, "%s free", text_size(arena, occupancy->free)),
               occupancy->knows_users ? "" : "; NVML does not tell who holds the rest");
    for (size_t i = 0; i < occupancy->users.count && i < MOST_USERS; i++) {
        const GpuUser *user = &occupancy->users.items[i];
        print_line("", "%s held by %s", user->size ? text_size(arena, user->size) : "an unknown part",
                   gpu_user_text(arena, user));
    }
    if (occupancy->users.count > MOST_USERS) {
        print_line("", "and %zu more, which --json lists", occupancy->users.count - MOST_USERS);
    }
}

static void print_gpus(Arena *arena, const Machine *facts, Occupancies occupancies) {
    FOR_EACH (device, facts->trial.devices) {
        const char *mode = device->compute_mode == CU_COMPUTEMODE_PROHIBITED ? ", compute mode prohibited"
                                                                             : ", compute mode exclusive";
        print_line(text_format(arena, "gpu %td", device - facts->trial.devices.items), "%s, sm_%d, %s%s",
                   device->gpu.name, device->gpu.sm, text_size(arena, device->memory),
                   device->compute_mode == CU_COMPUTEMODE_DEFAULT ? "" : mode);
        print_occupancy(arena, &occupancies.items[device - facts->trial.devices.items]);
    }
    if (facts->trial.devices.count) {
        return;
    }
    const char *label = "hardware";
    FOR_EACH (gpu, facts->module.gpus) {
        print_line(label, "%s at %s", gpu->model ? gpu->model : "a GPU", gpu->address);
        label = "";
    }
    for (size_t i = 0; i < facts->bus.gpus.count && !facts->module.gpus.count; i++) {
        print_line(label, "%s", bus_gpu_text(arena, &facts->bus.gpus.items[i]));
        label = "";
    }
    if (*label && facts->bus.visible && !facts->platform.wsl && !facts->platform.jetson) {
        print_line(label, "no NVIDIA GPU on the PCI bus");
    }
}

static const char *nvml_answer_text(Arena *arena, const NvmlReport *nvml) {
    size_t counted = LIST_FILTER(arena, gpu, nvml->gpus, gpu->has_ecc).count;
    size_t silent = LIST_FILTER(arena, gpu, nvml->gpus, gpu->is_lost || !*gpu->bus).count;
    const char *rest = "";
    if (silent) {
        rest = text_format(arena, "; NVML cannot reach %zu", silent);
    } else if (counted < nvml->gpus.count) {
        rest = "; a GPU that lacks ECC, or has it off, gives none";
    }
    return text_format(arena, "ECC state read for %zu of %s%s", counted, text_count(arena, nvml->gpus.count, "GPU"),
                       rest);
}

static const char *nvml_text(Arena *arena, const NvmlReport *nvml) {
    switch (nvml->outcome) {
    case NVML_ANSWERED:
        return nvml->gpus.count ? nvml_answer_text(arena, nvml) : "ECC state not read: NVML lists no GPU";
    case NVML_ABSENT:
        return "ECC state not read: the loader finds no libnvidia-ml.so.1";
    case NVML_NOT_ASKED:
        return "ECC state not read: NVML was not asked";
    default:
        return text_format(arena, "ECC state not read: %s", nvml->detail);
    }
}

static void print_health(Arena *arena, const Health *health) {
    print_line("health", "%s", nvml_text(arena, &health->nvml));
    int error = health->log.error;
    size_t count = recent_xids(arena, &health->log).count;
    if (error) {
        print_line("", "Xids not read: %s; on the host, try sudo dmesg | cudawhy explain",
                   error == ENOENT ? "the kernel's log is not visible" : "the kernel's log cannot be read");
    } else {
        print_line("", "%s in the kernel's log of the last day",
                   count ? text_count(arena, count, "Xid line") : "no Xid");
    }
}

/* The parts whose versions do not follow from the toolkit's, and that bug reports ask for. */
static const char *parts_text(Arena *arena, const Installation *toolkit) {
    StringList parts = {0};
    FOR_EACH (library, toolkit->libraries) {
        if (text_has_word("libcublas libnvrtc libnvJitLink", soname_stem(arena, (*library)->soname))) {
            strings_add_once(
                arena, &parts,
                text_format(arena, "%s %s", (*library)->library->product, version_text(arena, (*library)->version)));
        }
    }
    if (!parts.count && toolkit->libraries.count == 1) {
        return text_format(arena, " (only %s)", toolkit->libraries.items[0]->soname);
    }
    return parts.count ? text_format(arena, " (%s)", text_join(arena, parts, ", ")) : "";
}

static const char *installation_text(Arena *arena, const Installation *installation) {
    Text text = {.arena = arena};
    Version version = installation->version;
    text_add(&text, "%s", version_known(version) ? version_text(arena, version) : "unknown release");
    Version cuda = installation->libraries.items[0]->cuda;
    if (installation->family == FAMILY_TOOLKIT) {
        text_add(&text, "%s", parts_text(arena, installation));
    } else if (version_known(cuda)) {
        text_add(&text, " for CUDA %s", version_text(arena, cuda));
    }
    text_add(&text, " at %s", installation->place);
    if (installation->header) {
        text_add(&text, ", header %s", version_text(arena, installation->header_version));
    }
    size_t picked = installation->picked.count;
    if (picked && picked < installation->libraries.count) {
        text_add(&text, "; picked for %zu of its %zu libraries", picked, installation->libraries.count);
    } else {
        text_add(&text, "; %s", picked ? "picked" : "not picked");
    }
    return text_string(&text);
}

static void print_family(Arena *arena, Installations installations, Family family) {
    size_t count = 0;
    FOR_EACH (installation, installations) {
        if (installation->family == family && count++ < MOST_OF_A_FAMILY) {
            print_line(count == 1 ? family_name(family) : "", "%s", installation_text(arena, installation));
        }
    }
    if (count == 0) {
        print_line(family_name(family), "none found");
    } else if (count > MOST_OF_A_FAMILY) {
        print_line("", "and %zu more, which --json lists", count - MOST_OF_A_FAMILY);
    }
}

void print_inventory(const Examination *examination) {
    Arena *arena = examination->host.arena;
    const Machine *facts = &examination->driver;
    print_machine(&examination->host, facts);
    print_libcuda(arena, &facts->libcuda);
    Version level = driver_cuda_level(facts);
    print_line("driver", "%s%s",
               version_known(level) ? text_format(arena, "for CUDA %s; ", version_text(arena, level)) : "",
               outcome_text(arena, facts));
    print_gpus(arena, facts, examination->occupancies);
    if (!machine_lacks_gpu(facts)) {
        print_health(arena, &examination->health);
    }
    for (Family family = FAMILY_TOOLKIT; family < FAMILY_COUNT; family++) {
        print_family(arena, examination->installations, family);
    }
    if (examination->installed.out_of_time) {
        print_line("", "the search for libraries ran out of time, so there may be more");
    }
    StringList settings = relevant_settings(&examination->host);
    FOR_EACH (setting, settings) {
        print_line(setting == settings.items ? "settings" : "", "%s", *setting);
    }
}
