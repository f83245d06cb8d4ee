/* The fallback's changes to the images of one module. docs/fallback.md gives the method. */
#pragma once

#include "core/rules/jit.h"

/* Replaces `images`, if the driver would take none of them and a change may help. The originals are not written to.
 * Returns the set of RescueStep taken; 0 if `images` is as it was. New payloads belong to the arena. */
unsigned rewrite_images(Arena *arena, ImageList *images, const Platform *platform, bool may_retarget);
