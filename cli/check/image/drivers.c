/* What an image asks of the host's driver, and which libcuda its processes get. */
#include "cli/check/image/saved_image.h"
#include "cli/check/judgement.h"
#include "core/facts/host.h"
#include "core/knowledge/toolkits.h"
#include "core/rules/image_driver.h"

static StringList requirements_of(const Host *host) {
    Arena *arena = host->arena;
    const char *disabled = host_variable(host, "NVIDIA_DISABLE_REQUIRE");
    if (disabled && text_has_word("1 t true", text_lower(arena, disabled))) {
        return (StringList){0};
    }
    return LIST_FILTER(arena, variable, host->environment,
                       text_starts_with(*variable, "NVIDIA_REQUIRE_") && strchr(*variable, '=') &&
                           !text_starts_with(*variable, "NVIDIA_REQUIRE_JETPACK"));
}

static ImageDriverFacts image_facts(Arena *arena, const SavedImage *image) {
    Host host = host_of_tree(arena, image->root);
    Loader *loader = loader_new(arena, image->root, host_variable(&host, "LD_LIBRARY_PATH"));
    ImageDriverFacts facts = {.image = image->name,
                              .requirements = requirements_of(&host),
                              .libcuda = libcuda_find(loader, NULL, NULL),
                              .has_loader_cache = root_exists(arena, image->root, "/etc/ld.so.cache")};
    StringList copies = root_glob(arena, image->root, "/usr/local/cuda/compat", "libcuda.so.*.*");
    /* NVIDIA's framework images keep it there, and their entry point tries it. */
    StringList tried = root_glob(arena, image->root, "/usr/local/cuda/compat", "lib.real/libcuda.so.*.*");
    facts.compat_is_tried_first = !copies.count && tried.count;
    if (copies.count == 1 || facts.compat_is_tried_first) {
        facts.compat = libcuda_find(loader, NULL, (copies.count ? copies : tried).items[0]).used;
    }
    return facts;
}

static Platform judge_gpu(CheckJudgement *judgement, ImageDriverFacts facts, FleetGpu given, Platform platform,
                          size_t index) {
    const Toolkit *level = toolkit_of(platform.driver);
    facts.gpu = given.gpu;
    facts.cuda = platform.driver;
    facts.release = given.driver.release;
    if (!version_known(facts.release) || version_compare(given.driver.cuda, platform.driver) != 0) {
        facts.release = level ? (Version){.major = toolkit_driver_branch(level), .parts = 1} : (Version){0};
    }
    ImageDriver driver = judge_image_driver(judgement->arena, &facts);
    judgement_add(judgement, driver.finding, index);
    if (driver.unchecked) {
        judgement_leave_unchecked(judgement, "%s", driver.unchecked);
    }
    return version_known(driver.cuda) ? platform_of(given.gpu, driver.cuda) : platform;
}

void judge_image_drivers(CheckJudgement *judgement) {
    Arena *arena = judgement->arena;
    const Request *request = judgement->request;
    FOR_EACH (image, judgement->survey->images) {
        ImageDriverFacts facts = image_facts(arena, *image);
        for (size_t i = 0; i < request->fleet.count; i++) {
            LIST_PUSH(arena, &(*image)->platforms,
                      judge_gpu(judgement, facts, request->fleet.items[i], request->platforms.items[i], i));
        }
        if (!request->fleet.count) {
            judge_gpu(judgement, facts, (FleetGpu){.driver = request->driver},
                      (Platform){.driver = request->driver.cuda}, EVERY_GPU);
        }
        if ((*image)->unverified) {
            judgement_leave_unchecked(judgement, "damage inside the files of %s, which states no digest for %s",
                                      (*image)->name, text_count(arena, (*image)->unverified, "layer"));
        }
    }
}
