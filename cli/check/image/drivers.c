/* What an image asks of the host, and which libcuda and settings its processes get. */
#include "cli/check/image/loading.h"
#include "cli/check/judgement.h"
#include "core/knowledge/toolkits.h"
#include "core/rules/image_driver.h"

static StringList requirements_of(const Host *host) {
    Arena *arena = host->arena;
    const char *disabled = host_variable(host, "NVIDIA_DISABLE_REQUIRE");
    if (disabled && text_has_word("1 t true", text_lower(arena, disabled))) {
        return (StringList){0};
    }
    StringList all = LIST_FILTER(arena, variable, host->environment,
                                 text_starts_with(*variable, "NVIDIA_REQUIRE_") && strchr(*variable, '=') &&
                                     !text_starts_with(*variable, "NVIDIA_REQUIRE_JETPACK"));
    /* The toolkit takes an image with only this variable for an old one, and makes the requirement up. */
    const char *stated = host_variable(host, "NVIDIA_REQUIRE_CUDA");
    const char *implied = host_variable(host, "CUDA_VERSION");
    Version cuda = implied && !(stated && *stated) ? version_read(implied, NULL) : (Version){0};
    if (version_known(cuda)) {
        LIST_PUSH(arena, &all, text_format(arena, "CUDA_VERSION=cuda>=%d.%d", cuda.major, cuda.minor));
    }
    return all;
}

/* A preloaded copy, or one on a file's run path, comes before any other. */
static LibcudaFacts libcuda_in(const CheckJudgement *judgement, const SavedImage *image) {
    Loader *loader = image_loader_as_built(judgement->arena, image);
    FOR_EACH (name, loader->preloads) {
        const SharedObject *preloaded = loader_find(loader, *name, NULL).found;
        if (preloaded && preloaded->dynamic.soname && strcmp(preloaded->dynamic.soname, LIBCUDA) == 0) {
            return (LibcudaFacts){.used = libcuda_find(loader, NULL, preloaded->path).used};
        }
    }
    FOR_EACH (file, judgement->survey->files) {
        SCOPED_ARENA(scratch);
        Loader own = *loader;
        own.arena = &scratch;
        const SharedObject *asker = (*file)->image == image && !path_is_in_a_cache((*file)->inside)
                                        ? loader_find(&own, (*file)->inside, NULL).found
                                        : NULL;
        const SharedObject *found = asker ? loader_find(&own, LIBCUDA, asker).found : NULL;
        if (found && (found->place.step == FOUND_BY_RPATH || found->place.step == FOUND_BY_RUNPATH)) {
            return libcuda_find(loader,
                                loader_add_loaded(loader, (*file)->inside, loader_read(loader, (*file)->inside)), NULL);
        }
    }
    return libcuda_find(loader, NULL, NULL);
}

static ImageDriverFacts image_facts(const CheckJudgement *judgement, const SavedImage *image, const Host *host) {
    Arena *arena = judgement->arena;
    ImageDriverFacts facts = {.image = image->name,
                              .requirements = requirements_of(host),
                              .libcuda = libcuda_in(judgement, image),
                              .has_loader_cache = root_exists(arena, image->root, "/etc/ld.so.cache")};
    StringList copies = root_glob(arena, image->root, "/usr/local/cuda/compat", "libcuda.so.*.*");
    /* NVIDIA's framework images keep it there, and their entry point tries it. */
    StringList tried = root_glob(arena, image->root, "/usr/local/cuda/compat", "lib.real/libcuda.so.*.*");
    facts.compat_is_tried_first = !copies.count && tried.count;
    if (copies.count == 1 || facts.compat_is_tried_first) {
        facts.compat =
            libcuda_find(loader_new(arena, image->root, NULL), NULL, (copies.count ? copies : tried).items[0]).used;
    }
    return facts;
}

static Platform judge_gpu(CheckJudgement *judgement, ImageDriverFacts facts, GivenDriver given, Platform platform,
                          size_t index) {
    const Toolkit *level = toolkit_of(platform.driver);
    bool is_as_given = version_known(given.release) && version_compare(given.cuda, platform.driver) == 0;
    facts.gpu = platform.gpu;
    facts.cuda = platform.driver;
    if (is_as_given || level) {
        facts.release = is_as_given ? given.text : text_format(judgement->arena, "%d", toolkit_driver_branch(level));
    }
    ImageDriver driver = judge_image_driver(judgement->arena, &facts);
    FOR_EACH (finding, driver.findings) {
        judgement_add(judgement, *finding, index);
    }
    FOR_EACH (what, driver.unchecked) {
        judgement_leave_unchecked(judgement, "%s", *what);
    }
    return version_known(driver.cuda) ? platform_of(platform.gpu, driver.cuda) : platform;
}

/* The older way of giving a container its GPUs mounts only the parts of the driver that this variable names. */
static void note_capabilities(CheckJudgement *judgement, const SavedImage *image, const Host *host) {
    const char *stated = host_variable(host, "NVIDIA_DRIVER_CAPABILITIES");
    StringList given = text_split(host->arena, stated && *stated ? stated : "compute,utility", ",");
    bool needs_video =
        LIST_FIND(file, judgement->survey->files,
                  (*file)->image == image &&
                      LIST_FIND(name, (*file)->needed, text_matches("libnvcuvid.* libnvidia-encode.*", *name)));
    const char *lacking = strings_contain(given, "compute") ? NULL : "compute";
    lacking = !lacking && needs_video && !strings_contain(given, "video") ? "video" : lacking;
    if (lacking && !strings_contain(given, "all")) {
        judgement_leave_unchecked(judgement,
                                  "whether the host mounts the driver's %s libraries, which NVIDIA_DRIVER_CAPABILITIES "
                                  "in %s does not ask for",
                                  lacking, image->name);
    }
}

static void judge_image(CheckJudgement *judgement, SavedImage *image) {
    Arena *arena = judgement->arena;
    const Request *request = judgement->request;
    Host host = host_of_tree(arena, image->root);
    ImageDriverFacts facts = image_facts(judgement, image, &host);
    image->loading = loading_named(host_variable(&host, "CUDA_MODULE_LOADING"));
    for (size_t i = 0; i < request->fleet.count; i++) {
        FleetGpu given = request->fleet.items[i];
        Platform platform = judge_gpu(judgement, facts, given.driver, request->platforms.items[i], i);
        platform_read_jit_settings(&host, &platform);
        LIST_PUSH(arena, &image->platforms, platform);
        /* An image's own libcuda may suit the oldest release of a branch, and not the newest. */
        if (given.newest.text) {
            judge_gpu(judgement, facts, given.newest, request->platforms.items[i], i);
        }
    }
    if (!request->fleet.count) {
        judge_gpu(judgement, facts, request->driver, (Platform){.driver = request->driver.cuda}, EVERY_GPU);
    }
    note_capabilities(judgement, image, &host);
    if (image->unverified) {
        judgement_leave_unchecked(judgement, "damage inside the files of %s, which states no digest for %s",
                                  image->name, text_count(arena, image->unverified, "layer"));
    }
}

void judge_image_drivers(CheckJudgement *judgement) {
    FOR_EACH (image, judgement->survey->images) {
        judge_image(judgement, *image);
    }
}
