/* The entries of a tar that may be a layer of an image. Layers come in any order, and before their manifest, so each is
 * noted as it passes and applied at the end. */
#pragma once

#include "cli/check/harvest.h"

typedef enum {
    TAR_FILE, /* or a device or FIFO */
    TAR_FOLDER,
    TAR_LINK,
    TAR_HARD_LINK
} TarKind;

/* A file from which something was harvested. */
typedef struct {
    Share share;
    size_t path_length;    /* of the path that it had while it was read, with which those of its share start */
    size_t listed_in;      /* the number of the last image that it was found in */
    const char *listed_as; /* its best path there */
} LayerFile;

typedef struct {
    TarKind kind;
    const char *name;
    const char *target; /* of either kind of link */
    Share share;        /* this and the next are for layer_add */
    size_t path_length;
    LayerFile *file; /* from layer_next; NULL if the share is empty */
} LayerEntry;

typedef struct Layer Layer;

/* The arena owns it. */
Layer *layer_new(Arena *arena);

void layer_add(Layer *layer, LayerEntry entry);

/* Start with `LayerCursor cursor = {.name.arena = arena}`. */
typedef struct {
    size_t offset;
    Text name;
} LayerCursor;

/* False at the end. The entry's name lasts until the next call. */
bool layer_next(const Layer *layer, LayerCursor *cursor, LayerEntry *entry);
