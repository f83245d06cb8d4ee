/* C++ names, for a process that has no demangler. */
#pragma once

#include "core/base/arena.h"

/* The function's qualified name without its types: "filters::scale(...)". `name` itself if that cannot be told. */
const char *mangled_outline(Arena *arena, const char *name);
