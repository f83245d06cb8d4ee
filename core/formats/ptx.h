/* PTX text: its two opening directives and the names of its kernels. */
#pragma once

#include "core/formats/image.h"

/* False unless the text opens with .version and .target, after any comments. The start of a file is enough. */
bool ptx_read(Bytes text, Image *image);

void ptx_kernels(Arena *arena, Bytes text, StringList *kernels);

/* A copy, followed by a NUL, with another .version and .target. Line numbers stay. Empty if ptx_read would fail. */
Bytes ptx_relabel(Arena *arena, Bytes text, Version version, Arch target);
