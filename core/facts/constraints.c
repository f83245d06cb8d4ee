#include "core/facts/constraints.h"

#include "core/facts/devices.h"
#include "core/facts/libcuda.h"
#include "core/facts/root.h"
#include "core/knowledge/toolkits.h"

#if defined(__aarch64__)
#define THIS_IS_ARM true
#else
#define THIS_IS_ARM false
#endif

static bool comes_with_arm(Gpu gpu) {
    const Capability *capability = capability_of(gpu.sm);
    return (capability && capability->tegra) || (gpu.name && text_matches("*GH200* *GB[123]0*", gpu.name));
}

Constraints constraints_of(GpuList gpus, Version driver) {
    return (Constraints){
        .gpus = gpus, .driver = driver, .is_arm = THIS_IS_ARM || LIST_FIND(gpu, gpus, comes_with_arm(*gpu))};
}

Constraints constraints_with(Constraints read, Constraints known) {
    read.gpus = known.gpus.count ? known.gpus : read.gpus;
    read.driver = version_known(known.driver) ? known.driver : read.driver;
    read.is_arm |= known.is_arm;
    return read;
}

/* A forward-compatibility libcuda may be newer than the kernel module. */
static Version driver_level(Loader *loader, const Host *host) {
    const char *module = kernel_module_read(host).version;
    const char *library = libcuda_find(loader, NULL, NULL).used.version;
    Version of_module = module ? version_parse(module) : (Version){0};
    Version of_library = library ? version_parse(library) : (Version){0};
    return cuda_of_driver(version_newer(of_library, of_module));
}

static bool has_nvidias_repository(const Host *host) {
    StringList lists = root_glob(host->arena, host->root, "/etc/apt", "sources.list.d/*");
    LIST_PUSH(host->arena, &lists, "/etc/apt/sources.list");
    FOR_EACH (list, lists) {
        const char *text = text_matches("*.list *.sources", *list) ? host_text(host, *list) : NULL;
        StringList lines = text_split(host->arena, text, "\n");
        if (LIST_FIND(line, lines,
                      **line != '#' && (strstr(*line, "/compute/cuda/repos") || strstr(*line, "/cuda-repo-")))) {
            return true;
        }
    }
    return false;
}

Constraints constraints_read(Loader *loader) {
    Host host = {.arena = loader->arena, .root = loader->root};
    Bus bus = bus_read(&host);
    GpuList gpus = {0};
    FOR_EACH (gpu, bus.gpus) {
        const Capability *capability = capability_of_pci_id(gpu->id);
        if (capability && gpu->holder && strcmp(gpu->holder, "nvidia") == 0) {
            LIST_PUSH(host.arena, &gpus, (Gpu){.sm = capability->sm});
        }
    }
    return (Constraints){.gpus = gpus,
                         .driver = driver_level(loader, &host),
                         .is_arm = loader->machine == EM_AARCH64,
                         .has_conda = !host.root && (getenv("CONDA_PREFIX") || getenv("CONDA_EXE")),
                         .is_jetson = platform_detect(&host).jetson,
                         .has_only_micromamba = !host.root && getenv("MAMBA_EXE") && !getenv("CONDA_EXE"),
                         .has_apt = root_exists(host.arena, host.root, "/etc/apt"),
                         .has_nvidias_repository = has_nvidias_repository(&host)};
}
