/* Dotted versions: of toolkits, drivers, PTX and libraries. A zeroed one is unknown. */
#pragma once

#include "core/base/arena.h"

#include <stdbool.h>

typedef struct {
    int major;
    int minor;
    int patch;
    int parts; /* how many were given, so that "2.18" can stand for every 2.18.x */
} Version;

#define VERSION2(major, minor) ((Version){major, minor, 0, 2})
#define VERSION3(major, minor, patch) ((Version){major, minor, patch, 3})

static inline bool version_known(Version version) {
    return version.parts > 0;
}

/* Reads up to three parts from the start of `text`. `end`, if given, is set to what follows them. */
Version version_read(const char *text, const char **end);

/* Unknown unless `text` is a version and nothing else. A fourth part, such as a build number, is dropped. */
Version version_parse(const char *text);

/* From the number that CUDA's runtime and driver report: 12080 is 12.8, and 0 is unknown. */
Version version_of_cuda(int number);

/* Like strcmp. Parts that were not given count as 0. */
int version_compare(Version left, Version right);

/* The older of two; the one that is known if the other is not. */
static inline Version version_older(Version left, Version right) {
    return !version_known(left) || (version_known(right) && version_compare(left, right) > 0) ? right : left;
}

static inline Version version_newer(Version left, Version right) {
    return version_compare(left, right) > 0 ? left : right;
}

const char *version_text(Arena *arena, Version version);
