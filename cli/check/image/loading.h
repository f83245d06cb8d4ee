/* What the loader makes of one file in an image, with the help that programs are known to give it. */
#pragma once

#include "cli/check/image/saved_image.h"
#include "core/facts/load_facts.h"

typedef struct {
    const SavedImage *image;
    Loader *as_built;
    Loader *after_ldconfig;
    bool has_system; /* a C library, and so presumably the rest of a distribution */
} ImageLoader;

typedef struct {
    Loader *loader;
    LoadFacts facts; /* from load_facts_find; the driver's libraries and functions are the host's, and left out */
    bool is_program;
    bool relies_on_the_program; /* to load one of CUDA's libraries from a jar or wheel */
    bool lacks_only_a_path;     /* to other makers' libraries that the image has, which a start script may give */
} ImageLoad;

/* The arena owns each result. */
Loader *image_loader_as_built(Arena *arena, const SavedImage *image);
ImageLoader image_loader(Arena *arena, const SavedImage *image);

/* `model` is one of the image loader's two. */
ImageLoad image_load(Arena *arena, const ImageLoader *image, const Loader *model, const Inventory *file);

/* Whether the file is its image's entry point. */
bool image_starts(const Inventory *file);

static inline bool image_load_works(const ImageLoad *load) {
    return !load->facts.absent.count && !load->facts.unmet.count;
}
