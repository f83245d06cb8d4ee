/* The CUDAWHY_* variables, read at the start, and again when the program turns the shim on. */
#pragma once

#include "core/facts/expected.h"
#include "core/report/finding.h"

typedef enum {
    LEVEL_OFF,
    LEVEL_ERROR,
    LEVEL_WARNING,
    LEVEL_NOTE,
    LEVEL_DEBUG
} Level;
typedef enum {
    FALLBACK_AUTO,
    FALLBACK_OFF,
    FALLBACK_RETARGET
} FallbackMode;
typedef enum {
    CRASH_MODE_AUTO,
    CRASH_MODE_EXACT,
    CRASH_MODE_KEEP /* exact, and the dump is not deleted */
} CrashMode;

typedef struct {
    const char *log; /* an absolute path with %p and %h still in it; NULL for standard error */
    Expected expected;
    Level level;
    FallbackMode fallback;
    CrashMode crash;
    bool json;
    bool annotate;
    bool ignored[CODE_COUNT];
} Settings;

extern Settings settings;

typedef struct {
    const char *subject; /* the variable, and the item of it if it is a list */
    const char *problem;
    const char *outcome; /* what the shim does about it; may be NULL */
    const char *fix;
} BadSetting;

typedef LIST_OF(BadSetting) BadSettings;

/* A variable with a bad value gets its default. */
BadSettings settings_read(Arena *arena);

/* The part of it for CUDAWHY_EXPECT, whose `value` may be NULL. */
BadSettings settings_read_expected(Arena *arena, const char *value, Expected *expected);

/* By the level and the ignored codes. */
bool settings_want(Code code, Severity severity);
