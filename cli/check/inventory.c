#include "cli/check/inventory.h"

#include "core/knowledge/sonames.h"
#include "core/knowledge/toolkits.h"

#include <ctype.h>
#include <search.h>
#include <stdlib.h>

static bool same_images(ImageList left, ImageList right) {
    if (left.count != right.count) {
        return false;
    }
    for (size_t i = 0; i < left.count; i++) {
        if (!image_same_target(&left.items[i], &right.items[i])) {
            return false;
        }
    }
    return true;
}

TargetSet *inventory_targets(Arena *arena, Inventory *file, ImageList images) {
    FOR_EACH (set, file->target_sets) {
        if (same_images((*set)->images, images)) {
            return *set;
        }
    }
    if (file->target_sets.count == MOST_TARGET_SETS) {
        return NULL;
    }
    TargetSet *set = ARENA_NEW(arena, TargetSet);
    set->images =
        (ImageList){arena_copy(arena, images.items, images.count * sizeof(Image)), images.count, images.count};
    FOR_EACH (image, set->images) {
        image->header = image->payload = (Bytes){0};
    }
    LIST_PUSH(arena, &file->target_sets, set);
    return set;
}

/* LTO code alone is for a linker, and says nothing of where the result will run. */
static bool is_loadable(const TargetSet *set) {
    return LIST_FIND(image, set->images, image->kind == IMAGE_CUBIN || image->kind == IMAGE_PTX);
}

/* Relocatable code without kernels holds functions that kernels call. */
bool fatbin_counts(const Fatbin *fatbin) {
    return (fatbin->has_kernels || fatbin->role == FATBIN_RELOCATABLE) && is_loadable(fatbin->targets);
}

/* PTX in a module shows no more than its own version, as no runtime comes with it. */
static Version toolkit_behind(const Inventory *file, const Fatbin *fatbin) {
    FOR_EACH (image, fatbin->targets->images) {
        const Toolkit *toolkit = image->kind == IMAGE_PTX ? toolkit_reading_ptx(image->version) : NULL;
        if (toolkit && !version_known(fatbin->toolkit) && file->kind != FILE_MODULE) {
            return toolkit->cuda;
        }
    }
    return fatbin->toolkit;
}

void inventory_count(Inventory *file) {
    FOR_EACH (set, file->target_sets) {
        memset((*set)->fatbins, 0, sizeof(*set)->fatbins);
    }
    file->counted = 0;
    FOR_EACH (fatbin, file->fatbins) {
        if (fatbin_counts(fatbin)) {
            fatbin->targets->fatbins[fatbin->role]++;
            file->counted++;
        }
        Version toolkit = fatbin->role == FATBIN_IN_DATA ? (Version){0} : toolkit_behind(file, fatbin);
        file->toolkit = version_newer(toolkit, file->toolkit);
    }
}

bool inventory_is_stripped(const Inventory *file) {
    return file->lost_fatbins && LIST_FIND(set, file->target_sets, (*set)->fatbins[FATBIN_LINKED]);
}

static void add_image_once(Arena *arena, ImageList *images, const Image *image) {
    if (!LIST_FIND(known, *images, image_same_target(known, image))) {
        LIST_PUSH(arena, images, *image);
    }
}

static int compare_images(const void *left, const void *right) {
    const Image *first = left;
    const Image *second = right;
    if (first->kind != second->kind) {
        return (int)second->kind - (int)first->kind;
    }
    return arch_compare(image_target(first), image_target(second));
}

ImageList inventory_images(Arena *arena, const Inventory *file) {
    static const size_t none[FATBIN_ROLE_COUNT];
    ImageList images = {0};
    FOR_EACH (set, file->target_sets) {
        if (memcmp((*set)->fatbins, none, sizeof none) != 0) {
            FOR_EACH (image, (*set)->images) {
                add_image_once(arena, &images, image);
            }
        }
    }
    LIST_SORT(images, compare_images);
    return images;
}

bool soname_is_cuda(const char *soname) {
    return cuda_library_of(soname) || is_driver_library(soname);
}

bool inventory_involves_cuda(const Inventory *file) {
    return file->fatbins.count || version_known(file->static_runtime) ||
           (file->soname && soname_is_cuda(file->soname)) || LIST_FIND(soname, file->needed, soname_is_cuda(*soname));
}

bool path_is_a_jar(const char *path) {
    return text_matches("*.[jwe]ar *.jmod", path);
}

const char *archive_holding(Arena *arena, const char *path) {
    const char *end = NULL;
    for (const char *at = path; (at = strstr(at, "!/")); at++) {
        end = at;
    }
    return end ? text_of_bytes(arena, bytes_of(path, (size_t)(end - path))) : NULL;
}

bool path_is_in_a_jar(const char *path) {
    SCOPED_ARENA(scratch);
    const char *archive = archive_holding(&scratch, path);
    return archive && path_is_a_jar(archive);
}

bool paths_are_twins(const char *left, const char *right) {
    bool differ = strcmp(left, right) != 0;
    for (; differ; left++, right++) {
        left += strspn(left, "0123456789");
        right += strspn(right, "0123456789");
        if (*left != *right || !*left) {
            return *left == *right;
        }
    }
    return false;
}

/* The path with "*" for the number in each "sm_90a", "sm80" or "compute_75". */
static const char *variant_pattern(Arena *arena, const char *path) {
    Text pattern = {.arena = arena};
    while (*path) {
        size_t prefix = text_starts_with(path, "sm") ? 2 : 0;
        prefix = text_starts_with(path, "compute") ? strlen("compute") : prefix;
        prefix += prefix && path[prefix] == '_';
        size_t digits = prefix ? strspn(path + prefix, "0123456789") : 0;
        if (digits == 2 || digits == 3) {
            text_add(&pattern, "%.*s*", (int)prefix, path);
            path += prefix + digits;
            path += (*path == 'a' || *path == 'f') && !isalpha((unsigned char)path[1]);
        } else {
            text_add_bytes(&pattern, bytes_of(path++, 1));
        }
    }
    return text_string(&pattern);
}

typedef struct {
    const char *pattern;
    Inventory *first;
} Variants;

static int compare_patterns(const void *left, const void *right) {
    return strcmp(((const Variants *)left)->pattern, ((const Variants *)right)->pattern);
}

static void label_fatbins(Inventory *file) {
    FOR_EACH (fatbin, file->fatbins) {
        fatbin->member = fatbin->member ? fatbin->member : file->path;
    }
}

static bool join(Arena *arena, const Variants *variants, Inventory *file) {
    Inventory *first = variants->first;
    if (first->target_sets.count + file->target_sets.count > MOST_TARGET_SETS) {
        return false;
    }
    label_fatbins(first);
    label_fatbins(file);
    FOR_EACH (fatbin, file->fatbins) {
        fatbin->targets = inventory_targets(arena, first, fatbin->targets->images);
        LIST_PUSH(arena, &first->fatbins, *fatbin);
    }
    first->path = variants->pattern;
    inventory_count(first);
    return true;
}

InventoryList inventories_join_variants(Arena *arena, InventoryList files) {
    InventoryList joined = {0};
    void *by_pattern = NULL;
    FOR_EACH (file, files) {
        if ((*file)->kind == FILE_MODULE && (*file)->is_repeat) {
            continue;
        }
        if ((*file)->kind == FILE_MODULE && !(*file)->named) {
            Variants own = {variant_pattern(arena, (*file)->path), *file};
            Variants **found = (Variants **)tsearch(arena_copy(arena, &own, sizeof own), &by_pattern, compare_patterns);
            if (found && (*found)->first != *file && join(arena, *found, *file)) {
                continue;
            }
        }
        LIST_PUSH(arena, &joined, *file);
    }
    tdestroy(by_pattern, keep_item);
    return joined;
}
