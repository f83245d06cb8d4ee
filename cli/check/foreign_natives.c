/* Jars and wheels that were put together for another system or processor. */
#include "core/rules/foreign_natives.h"
#include "cli/check/judgement.h"
#include "core/knowledge/packages.h"
#include "core/knowledge/plugins.h"

/* "cudart" of cudart.dll, cudart64_12.dll and libcudart.so.12. */
static const char *stem_of(Arena *arena, const char *path) {
    const char *name = path_name(path);
    name += text_starts_with(name, "lib") ? strlen("lib") : 0;
    const char *version = strstr(name, "64_");
    return text_of_bytes(arena, bytes_of(name, version ? (size_t)(version - name) : strcspn(name, ".")));
}

/* The innermost jar or wheel that holds the file; NULL if it is in none. */
static const char *archive_of(Arena *arena, const char *path) {
    const char *archive = archive_holding(arena, path);
    return archive && (path_is_a_jar(archive) || text_ends_with(archive, ".whl")) ? archive : NULL;
}

static bool is_for_the_gpu(Arena *arena, const Unread *file, const char *archive) {
    const char *as_on_linux = text_format(arena, "lib%s.so", stem_of(arena, file->path));
    return name_suggests_gpu(file->path) || name_suggests_gpu(archive) || package_of(as_on_linux)->name;
}

/* Systems name some of their libraries differently, so one counterpart speaks for the whole folder. */
static bool folder_has_counterpart(Arena *arena, const Survey *survey, StringList own_stems, const char *folder) {
    return LIST_FIND(file, survey->unread,
                     file->platform && text_starts_with(file->path, folder) &&
                         strings_contain(own_stems, stem_of(arena, file->path)));
}

void judge_foreign_natives(CheckJudgement *judgement) {
    Arena *arena = judgement->arena;
    const Survey *survey = judgement->survey;
    StringList own_stems = {0};
    FOR_EACH (name, survey->libraries) {
        LIST_PUSH(arena, &own_stems, stem_of(arena, *name));
    }
    LIST_OF(ForeignNatives) all = {0};
    FOR_EACH (file, survey->unread) {
        SCOPED_ARENA(scratch);
        const char *archive = file->platform ? archive_of(arena, file->path) : NULL;
        if (!archive || !is_for_the_gpu(&scratch, file, archive) ||
            folder_has_counterpart(&scratch, survey, own_stems,
                                   text_format(&scratch, "%s/", path_folder(&scratch, file->path)))) {
            continue;
        }
        if (!all.count || strcmp(all.items[all.count - 1].archive, archive) != 0) {
            LIST_PUSH(arena, &all,
                      (ForeignNatives){.archive = archive,
                                       .processor = OWN_PROCESSOR,
                                       .decides = !LIST_FIND(own, survey->files, !file_is_nvidias((*own)->path)) &&
                                                  (!judgement->request->elsewhere || survey->images.count)});
        }
        LIST_PUSH(arena, &all.items[all.count - 1].files, file->path + strlen(archive) + strlen("!/"));
        strings_add_once(arena, &all.items[all.count - 1].platforms, file->platform);
    }
    FOR_EACH (natives, all) {
        judgement_add(judgement, rule_foreign_natives(arena, natives), EVERY_GPU);
    }
}
