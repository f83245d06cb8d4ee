/* Whether an image starts on a host's driver, and with which libcuda. */
#pragma once

#include "core/facts/libcuda.h"
#include "core/knowledge/gpus.h"
#include "core/report/finding.h"

typedef struct {
    const char *image;
    StringList requirements;    /* "NVIDIA_REQUIRE_CUDA=..." */
    LibcudaFacts libcuda;       /* what the image's own search finds, before the host's is mounted */
    Libcuda compat;             /* in /usr/local/cuda/compat; may be zeroed */
    bool compat_is_tried_first; /* by the entry point, which does without it if it fails */
    bool has_loader_cache;      /* through which the container toolkit turns that copy on */
    Gpu gpu;                    /* may be zeroed */
    Version cuda;               /* the host driver's level; may be unknown */
    const char *release;        /* its version, or just its branch; may be NULL */
} ImageDriverFacts;

typedef struct {
    FindingList findings;
    Version cuda;         /* the level that the image's libcuda gives; unknown if the host's is used */
    StringList unchecked; /* what the facts leave open */
} ImageDriver;

ImageDriver judge_image_driver(Arena *arena, const ImageDriverFacts *facts);
