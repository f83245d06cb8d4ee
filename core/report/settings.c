#include "core/report/settings.h"

#include "core/base/hash.h"
#include "core/facts/file.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

Settings settings = {.level = LEVEL_WARNING};

/* NULL if unset or blank. A set-uid program must not be told where to write. */
static const char *value_of(Arena *arena, const char *variable) {
    const char *value = secure_getenv(variable);
    value = value ? text_trim(arena, value) : "";
    return *value ? value : NULL;
}

/* The index of the variable's value among `choices`, or else `standard`. */
static int choose(Arena *arena, BadSettings *complaints, const char *variable, const char *choices, int standard) {
    const char *value = value_of(arena, variable);
    if (!value) {
        return standard;
    }
    StringList names = text_split(arena, choices, " ");
    for (size_t i = 0; i < names.count; i++) {
        if (strcmp(names.items[i], text_lower(arena, value)) == 0) {
            return (int)i;
        }
    }
    LIST_PUSH(arena, complaints,
              (BadSetting){variable, text_format(arena, "%s=%s is not understood", variable, value),
                           text_format(arena, "%s is used", names.items[standard]),
                           text_format(arena, "set %s to %s", variable, text_series(arena, names, "or"))});
    return standard;
}

/* Spark properties and pod specifications spell a switch as a word. */
static bool is_switched_on(Arena *arena, BadSettings *complaints, const char *variable) {
    return choose(arena, complaints, variable, "0 1 false true off on no yes", 0) % 2;
}

static BadSetting unknown_code(Arena *arena, const char *name) {
    return (BadSetting){text_format(arena, "CUDAWHY_IGNORE/%s", name),
                        text_format(arena, "CUDAWHY_IGNORE names %s, which is not the code of a finding", name), NULL,
                        text_format(arena, "write %s", codes_near(arena, name))};
}

static void read_ignored(Arena *arena, BadSettings *complaints) {
    const char *value = value_of(arena, "CUDAWHY_IGNORE");
    StringList names = text_split(arena, value ? text_lower(arena, value) : "", ", ");
    memset(settings.ignored, 0, sizeof settings.ignored);
    FOR_EACH (name, names) {
        Code code;
        if (code_parse(*name, &code)) {
            settings.ignored[code] = true;
        } else {
            LIST_PUSH(arena, complaints, unknown_code(arena, *name));
        }
    }
}

BadSettings settings_read_expected(Arena *arena, const char *value, Expected *expected) {
    BadSettings complaints = {0};
    const char *fault = value ? expected_parse(arena, value, expected) : NULL;
    if (fault) {
        LIST_PUSH(arena, &complaints,
                  (BadSetting){"CUDAWHY_EXPECT", text_format(arena, "in CUDAWHY_EXPECT, %s", fault), "it is not used",
                               "write it as in cudnn=8.9.7,nccl=2.18"});
    }
    return complaints;
}

/* Made absolute now, as the program may change its folder. Kept off the heap, where a leak checker would find it. */
static const char *log_path(Arena *arena) {
    static char absolute[PATH_MAX + 1]; /* one that is cut here is still too long to open */
    static uint64_t hash_of_last;
    const char *path = value_of(arena, "CUDAWHY_LOG");
    if (!path || strcmp(text_lower(arena, path), "stderr") == 0) {
        return NULL;
    }
    uint64_t hash = hash_add(0, path, strlen(path));
    if (settings.log && hash == hash_of_last) {
        return absolute;
    }
    hash_of_last = hash;
    const char *whole = path[0] == '/' ? path : text_format(arena, "%s/%s", path_resolve(arena, "."), path);
    snprintf(absolute, sizeof absolute, "%s", whole);
    return absolute;
}

BadSettings settings_read(Arena *arena) {
    Expected expected = {0};
    BadSettings complaints = settings_read_expected(arena, value_of(arena, "CUDAWHY_EXPECT"), &expected);
    settings.expected = expected;
    settings.log = log_path(arena);
    settings.level = (Level)choose(arena, &complaints, "CUDAWHY_LEVEL", "off error warning note debug", LEVEL_WARNING);
    settings.fallback =
        (FallbackMode)choose(arena, &complaints, "CUDAWHY_FALLBACK", "auto off retarget", FALLBACK_AUTO);
    settings.crash = (CrashMode)choose(arena, &complaints, "CUDAWHY_CRASH", "auto exact keep", CRASH_MODE_AUTO);
    settings.json = choose(arena, &complaints, "CUDAWHY_FORMAT", "text json", 0);
    settings.annotate = is_switched_on(arena, &complaints, "CUDAWHY_ANNOTATE");
    read_ignored(arena, &complaints);
    return complaints;
}

bool settings_want(Code code, Severity severity) {
    return !settings.ignored[code] && (int)settings.level >= LEVEL_ERROR + (int)severity;
}
