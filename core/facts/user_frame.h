/* Finding the user's own frame in a native stack, of this process or of another. */
#pragma once

#include "core/facts/root.h"
#include "core/facts/user_line.h"
#include "core/formats/elf.h"

typedef const char *Demangle(Arena *arena, const char *name);

/* Give it the frames from the innermost outwards. */
typedef struct {
    Arena *arena;
    Demangle *demangle;
    const Root *root;    /* of the source files */
    const char *kernel;  /* the qualified name of what is launched, until its host function has been passed */
    const char *stub;    /* the function before this one, if that was nvcc's launch stub */
    UserLine in_library; /* the first frame in a header library, for want of a better */
} FrameSearch;

typedef struct {
    const char *path;
    const ElfFile *elf; /* NULL if the file is no longer the one that was loaded */
    time_t built;
    uint64_t call;    /* an address in the file, inside the calling instruction */
    const char *name; /* mangled, or NULL */
} CodeFrame;

/* `kernel` is the mangled name of what the frames launch, or NULL. */
FrameSearch frame_search_start(Arena *arena, Demangle *demangle, const Root *root, const char *kernel);

/* False for the files of CUDA and of the system, whose frames need not be read. */
bool file_may_be_users(const char *path);

/* True, and sets `found`, unless the frame is CUDA's or nvcc's. */
bool frame_is_users(FrameSearch *search, const CodeFrame *frame, UserLine *found);
