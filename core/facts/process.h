/* What is known of a process's libraries: of this one, of one that is about to start, or of any that would run on a
 * machine. Each gatherer fills in what it can see, and leaves the rest zeroed. */
#pragma once

#include "core/facts/load_facts.h"
#include "core/facts/machine.h"

/* What depends on a load. */
typedef enum {
    LOAD_NEEDED,     /* the program, or the library that asks, cannot go on without it */
    LOAD_OF_PLUGIN,  /* it brings GPU support to a program that may do without */
    LOAD_FOR_GPU,    /* the package that asks goes on without it, and without the GPU */
    LOAD_TRIED,      /* one of several names or places that the program may try in turn */
    LOAD_MAY_NOT_BE, /* of a file that is only known to be there */
} LoadPurpose;

/* A version that the program wants, and how that is known. */
typedef struct {
    Version version;
    const char *source; /* "CUDAWHY_EXPECT", or a header's path */
    bool only_likely;   /* it comes from a table of releases */
} Expectation;

typedef enum {
    USE_UNLIKELY,      /* it is installed where the loader does not look */
    USE_LIKELY,        /* the loader picks it, unless a program brings its own */
    USE_VERSION_ASKED, /* the rest are seen in this process */
    USE_HANDLE_MADE,
    USE_HANDLE_REFUSED,
} LibraryUse;

/* A copy of the CUDA runtime, cuDNN, NCCL or NVRTC. */
typedef struct {
    Family family;
    LibraryUse use;
    const char *path;
    Version version;
    Version cuda;               /* that it was built for; may be unknown */
    SearchPlace place;          /* where the loader found it; zeroed if that is not known */
    Expectation header;         /* that was installed with it, if any */
    const Installed *installed; /* where a better copy may be; may be NULL */
    HiddenCopy hidden;          /* by this one; process_look_around sets these three */
    Owner owner;
    Constraints constraints;
} LibraryInUse;

/* A file of a product that has several, such as cuDNN. */
typedef struct {
    InstalledLibrary library;
    SearchPlace place;
    HiddenCopy hidden;
    Owner owner;
} LibraryPart;

typedef LIST_OF(LibraryPart) LibraryParts;

typedef struct {
    const LoadFacts *load; /* one that fails, or will */
    LoadPurpose purpose;
    bool gpu_is_meant;         /* the process has one, or shows a sign that it was meant to */
    bool needs_ldconfig;       /* the load is in an image, and works once the loader's cache is made anew */
    bool library_path_changed; /* since the process started */
    const Machine *machine;    /* if the load lacks the driver, or if runtimes are to be compared with it */
    LibraryParts parts;        /* in the order of loading */
    const Installed *installed;
    LIST_OF(LibraryInUse) libraries; /* of one family, those that the loader picks come first */
    Expectation expected[FAMILY_COUNT];
    Version runtime; /* the CUDA that the program uses, where that is not also cuDNN's */
    GpuList gpus;
} Process;

/* Adds what only the fixes need, which takes time to read. `known` is as for constraints_with. */
void process_look_around(Loader *loader, Process *process, Constraints known);
