/* What `cudawhy check` was asked. Everything is in the arena given. */
#pragma once

#include "cli/check/fleet.h"
#include "core/rules/code_check.h"

typedef struct {
    StringList paths;
    Fleet fleet;            /* empty if no GPU was given and none is present */
    PlatformList platforms; /* one for each of the fleet; where its driver does not drive it, under one that does */
    size_t unread_lines;    /* of the fleet's files */
    GivenDriver driver;     /* of --driver */
    Loading loading;
    bool elsewhere; /* the GPUs were given, so this machine's libraries decide nothing */
    Requirement requirement;
    StringList excluded; /* patterns */
    bool ignored[CODE_COUNT];
    bool json;
    bool verbose;
} Request;

/* False if there is nothing to check; then help or a complaint has been printed, and `status` is the exit status. */
bool request_parse(Arena *arena, int argc, char **argv, Request *request, int *status);

/* Whether the code in data sections counts even where .nv_fatbin settles the verdict. */
static inline bool request_is_thorough(const Request *request) {
    return request->verbose || request->requirement != REQUIRE_SOME || request->platforms.count == 0;
}

/* Its CUDA level; unknown if none of theirs is known. */
Version oldest_driver(PlatformList platforms);

/* All of the GPUs, and the oldest of their drivers. */
Constraints request_constraints(Arena *arena, const Request *request);
