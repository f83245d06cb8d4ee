#include "cli/check/support.h"

#include "core/knowledge/driver_symbols.h"
#include "core/knowledge/toolkits.h"
#include "core/rules/gpu_drivers.h"

#include <sys/param.h>

static bool names_gpu(ImageList images, int sm) {
    return LIST_FIND(image, images, image->arch.sm == sm);
}

/* PTX would fit a Tegra GPU too, but none sits beside an x86 processor. */
static bool is_worth_listing(const Capability *capability, InventoryList files) {
    SCOPED_ARENA(scratch);
    return !capability->tegra || LIST_FIND(file, files, names_gpu(inventory_images(&scratch, *file), capability->sm));
}

static Verdict worst_verdict(InventoryList files, Platform platform, const Request *request) {
    Verdict worst = VERDICT_COUNT;
    FOR_EACH (file, files) {
        SCOPED_ARENA(scratch);
        if ((*file)->counted) {
            Verdict verdict = inventory_coverage(&scratch, *file, &platform, request).verdict;
            worst = worst == VERDICT_COUNT ? verdict : MAX(worst, verdict);
        }
    }
    return worst;
}

void support_add_driver(Support *support, const Inventory *file) {
    Version cuda = runtime_least_driver(file_runtime(file));
    Version for_functions = file->driver_function ? driver_symbol_since(file->driver_function) : cuda;
    cuda = version_compare(for_functions, cuda) > 0 && toolkit_of(for_functions) ? for_functions : cuda;
    FOR_EACH (set, file->target_sets) {
        FOR_EACH (image, (*set)->images) {
            if (image->compression == COMPRESSION_ZSTD && version_compare(cuda, FIRST_CUDA_WITH_ZSTD) < 0) {
                cuda = FIRST_CUDA_WITH_ZSTD;
            }
        }
    }
    const char *floor = toolkit_driver_floor(file_runtime(file));
    if (version_compare(cuda, support->least_cuda) > 0) {
        bool is_runtimes = floor && version_parse(floor).major == toolkit_driver_branch(toolkit_of(cuda));
        support->least_cuda = cuda;
        support->least_driver = is_runtimes ? floor : toolkit_of(cuda)->driver;
    }
}

static void add_libraries(Arena *arena, Support *support, const Inventory *file) {
    StringList sonames = file_libraries(arena, file);
    FOR_EACH (soname, sonames) {
        if (soname_is_cuda(*soname)) {
            strings_add_once(arena, &support->libraries, *soname);
        }
    }
}

Support support_of(Arena *arena, InventoryList files, const Request *request) {
    Support support = {0};
    for (const Capability *capability = capabilities; capability < capabilities + capability_count; capability++) {
        Gpu gpu = {.sm = capability->sm};
        Verdict verdict = is_worth_listing(capability, files) && driver_drives(request->driver.cuda, gpu)
                              ? worst_verdict(files, fleet_platform(gpu, request->driver), request)
                              : VERDICT_COUNT;
        if (verdict != VERDICT_COUNT) {
            LIST_PUSH(arena, &support.gpus[verdict], gpu_text(arena, gpu));
        }
    }
    FOR_EACH (file, files) {
        support_add_driver(&support, *file);
        add_libraries(arena, &support, *file);
    }
    return support;
}
