/* From the paths on the command line to all that was read: walks the folders, and reads the files on every core. */
#pragma once

#include "cli/check/exclusions.h"
#include "cli/check/scan.h"

typedef struct {
    InventoryList files;
    UnreadList unread;
    StringList libraries;    /* as in a Harvest */
    StringList without_code; /* the paths that were read whole and hold no GPU code for this platform */
    SavedImageList images;
    ExclusionList exclusions;
} Survey;

/* The arena owns the result. Shows progress if standard error is a terminal. */
Survey survey_paths(Arena *arena, const Request *request);
