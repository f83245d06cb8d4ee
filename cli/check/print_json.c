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

static void put_gpu(Json *json, const Request *request, size_t gpu) {
    FleetGpu given = request->fleet.items[gpu];
    json_put_string(json, "gpu", given.gpu.name);
    json_put_integer(json, "sm", given.gpu.sm);
    json_put_version(json, "driver", given.driver.text ? given.driver.cuda : request->platforms.items[gpu].driver);
    json_put_string(json, "driver_version", version_known(given.driver.release) ? given.driver.text : NULL);
}

static void put_verdict(Json *json, const Inventory *file, const Request *request, size_t gpu) {
    Coverage coverage = file_verdict(json->text.arena, file, request, gpu);
    json_open(json, NULL, '{');
    put_gpu(json, request, gpu);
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
    for (size_t i = 0; i < request->platforms.count && file_has_verdicts(file, request); i++) {
        put_verdict(&json, file, request, i);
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

void print_survey_as_json(const CheckJudgement *judgement) {
    const Survey *survey = judgement->survey;
    FOR_EACH (file, survey->files) {
        if (!(*file)->is_repeat) {
            print_file(*file, judgement->request);
        }
    }
    FOR_EACH (path, survey->without_code) {
        print_path("no-gpu-code", *path, NULL);
    }
    FOR_EACH (unread, survey->unread) {
        print_path(unread->harmless ? "passed-over" : "unread", unread->path, unread->reason);
    }
}

static void print_needs(Arena *arena, const ArchiveNeeds *needs) {
    Json json = {.text.arena = arena};
    json_begin_record(&json, "needs");
    json_put_string(&json, "path", needs->path);
    json_put_string(&json, "least_driver", needs->support.least_driver);
    json_put_strings(&json, "libraries", needs->libraries);
    json_put_strings(&json, "optional", needs->optional);
    json_put_version(&json, "glibc", needs->glibc);
    print_json_record(&json);
}

static void print_accepted(Arena *arena, const char *kind, const char *key, const char *value, size_t count) {
    Json json = {.text.arena = arena};
    json_begin_record(&json, kind);
    json_put_string(&json, key, value);
    json_put_unsigned(&json, "count", count);
    print_json_record(&json);
}

static void print_gpu(Arena *arena, const CheckJudgement *judgement, size_t gpu) {
    const GpuOutcome *outcome = &judgement->gpus[gpu];
    Json json = {.text.arena = arena};
    json_begin_record(&json, "verdict");
    put_gpu(&json, judgement->request, gpu);
    json_put_string(&json, "verdict", gpu_result(judgement, gpu));
    json_put_strings(&json, "errors", outcome->errors);
    json_put_unsigned(&json, "warnings", outcome->counts[SEVERITY_WARNING]);
    json_put_unsigned(&json, "ignored", outcome->ignored);
    print_json_record(&json);
}

void print_conclusion_as_json(const CheckJudgement *judgement) {
    SCOPED_ARENA(arena);
    ArchiveNeedsList all_needs = archive_needs(&arena, judgement->survey);
    FOR_EACH (needs, all_needs) {
        print_needs(&arena, needs);
    }
    FOR_EACH (exclusion, judgement->survey->exclusions) {
        print_accepted(&arena, "excluded", "pattern", exclusion->pattern, exclusion->files);
    }
    for (Code code = 0; code < CODE_COUNT; code++) {
        if (judgement->request->ignored[code]) {
            print_accepted(&arena, "ignored", "finding", code_name(code), judgement->ignored[code]);
        }
    }
    FOR_EACH (what, judgement->unchecked) {
        Json json = {.text.arena = &arena};
        json_begin_record(&json, "not-checked");
        json_put_string(&json, "what", *what);
        print_json_record(&json);
    }
    for (size_t i = 0; i < judgement->request->fleet.count; i++) {
        print_gpu(&arena, judgement, i);
    }
}
