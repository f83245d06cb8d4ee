/* What a file needs from the machine that runs it. Results belong to the arena. */
#pragma once

#include "cli/check/support.h"
#include "cli/check/survey.h"

/* Of a jar, wheel or other archive that is not in an image. */
typedef struct {
    const char *path;
    Support support; /* only its driver */
    StringList libraries;
    StringList optional; /* that only parts need which the program does without */
    Version glibc;
} ArchiveNeeds;

typedef LIST_OF(ArchiveNeeds) ArchiveNeedsList;

/* Libraries that any of the surveyed files supply are left out. */
ArchiveNeedsList archive_needs(Arena *arena, const Survey *survey);
