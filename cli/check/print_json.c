#include "cli/check/print.h"
#include "cli/commands.h"

static const char *image_name(Arena *arena, const Image *image) {
    switch (image->kind) {
    case IMAGE_CUBIN:
        return arch_text(arena, "sm", image->arch);
    case IMAGE_PTX:
        return arch_text(arena, "compute", image_target(image));
    default:
        return arch_text(arena, image->kind == IMAGE_LTO ? "lto" : "unknown", image->arch);
    }
}

static void put_images(Json *json, const char *key, ImageList images, bool once_each) {
    SCOPED_ARENA(scratch);
    StringList names = {0};
    FOR_EACH (image, images) {
        const char *name = image_name(&scratch, image);
        if (!once_each || !strings_contain(names, name)) {
            LIST_PUSH(&scratch, &names, name);
        }
    }
    json_put_strings(json, key, names);
}

static void put_fatbins(Json *json, const Inventory *file) {
    static const char *const roles[FATBIN_ROLE_COUNT] = {"whole", "linked", "relocatable", "data"};
    json_open(json, "inventory", '[');
    FOR_EACH (fatbin, file->fatbins) {
        json_open(json, NULL, '{');
        json_put_string(json, "member", fatbin->member);
        json_put_unsigned(json, "offset", fatbin->offset);
        json_put_string(json, "role", roles[fatbin->role]);
        json_put_boolean(json, "counts", fatbin_counts(fatbin));
        json_put_string(json, "kernel", fatbin->kernel);
        put_images(json, "images", fatbin->targets->images, false);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_verdict(Json *json, const Platform *platform, Coverage coverage) {
    json_open(json, NULL, '{');
    json_put_string(json, "gpu", platform->gpu.name);
    json_put_integer(json, "sm", platform->gpu.sm);
    json_put_version(json, "driver", platform->driver);
    json_put_string(json, "verdict", text_lower(json->text.arena, verdict_name(coverage.verdict)));
    json_put_unsigned(json, "fatbins", coverage.fatbins);
    json_put_unsigned(json, "native", coverage.native);
    json_put_unsigned(json, "jit", coverage.jit);
    json_close(json, '}');
}

static void put_support(Json *json, InventoryList files, const Request *request) {
    Arena *arena = json->text.arena;
    Support support = support_of(arena, files, request);
    json_put_string(json, "least_driver", support.least_driver);
    json_put_strings(json, "libraries", support.libraries);
    if (!request->platforms.count) {
        json_open(json, "supports", '{');
        for (Verdict verdict = VERDICT_NATIVE; verdict < VERDICT_FAILS; verdict++) {
            json_put_strings(json, text_lower(arena, verdict_name(verdict)), support.gpus[verdict]);
        }
        json_close(json, '}');
    }
}

static void print_file(Inventory *file, const Request *request) {
    SCOPED_ARENA(arena);
    Json json = {.text.arena = &arena};
    json_begin_record(&json, "file");
    json_put_string(&json, "path", file->path);
    put_images(&json, "targets", inventory_images(&arena, file), true);
    json_put_version(&json, "toolkit", file->toolkit);
    json_put_boolean(&json, "stripped", inventory_is_stripped(file));
    json_put_boolean(&json, "data_searched", file->data_searched);
    put_support(&json, (InventoryList){&file, 1, 1}, request);
    json_open(&json, "verdicts", '[');
    FOR_EACH (platform, request->platforms) {
        if (file->counted) {
            put_verdict(&json, platform, inventory_coverage(&arena, file, platform, request));
        }
    }
    json_close(&json, ']');
    if (request->verbose) {
        put_fatbins(&json, file);
    }
    print_json_record(&json);
}

static void print_path(const char *kind, const char *path, const char *reason) {
    SCOPED_ARENA(arena);
    Json json = {.text.arena = &arena};
    json_begin_record(&json, kind);
    json_put_string(&json, "path", path);
    if (reason) {
        json_put_string(&json, "reason", reason);
    }
    print_json_record(&json);
}

void print_survey_as_json(const Survey *survey, const Request *request) {
    FOR_EACH (file, survey->files) {
        print_file(*file, request);
    }
    FOR_EACH (path, survey->without_code) {
        print_path("no-gpu-code", *path, NULL);
    }
    FOR_EACH (unread, survey->unread) {
        print_path(unread->harmless ? "passed-over" : "unread", unread->path, unread->reason);
    }
}
