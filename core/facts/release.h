/* Which release of its package a file on this machine is of. */
#pragma once

#include "core/knowledge/packages.h"

/* By its path, its full name or pip's records; NULL if they do not tell. `version` is that of its native library. */
const Release *release_of_file(Arena *arena, const char *path, Version *version);

/* The sonames of the libraries that it opens by name before it will use a GPU. */
StringList release_opens(Arena *arena, const Release *release);
