/* What `check` learns of a file: its fatbins by their headers, and what it needs. Everything is in the arena given. */
#pragma once

#include "core/facts/code_file.h"

/* Real files have up to 24,000 fatbins, of up to 30 images, in up to 30 combinations. */
enum {
    MOST_FATBINS = 200000,
    MOST_IMAGES = 256,
    MOST_TARGET_SETS = 1000
};

/* A list of images, without their code, that some of a file's fatbins share. */
typedef struct {
    ImageList images;
    bool kernels_seen;
    size_t fatbins[FATBIN_ROLE_COUNT]; /* those that count towards a verdict; set by inventory_count */
} TargetSet;

/* A bare cubin or PTX file counts as a fatbin of one image. */
typedef struct {
    TargetSet *targets; /* NULL if it is damaged */
    const char *member; /* the object or file that it lies in, where several are judged as one; or NULL */
    const char *kernel; /* the first one's mangled name, if that was read */
    uint64_t offset;
    uint64_t size;
    Version toolkit; /* that built its first image, if that is a cubin and was read */
    FatbinRole role;
    bool has_kernels;
} Fatbin;

typedef enum {
    FILE_MODULE, /* a cubin, fatbin or PTX file */
    FILE_OBJECT, /* an object, or a static library of them */
    FILE_LOADABLE
} FileKind;

typedef struct SavedImage SavedImage;

#ifdef __aarch64__
#define OWN_MACHINE EM_AARCH64
#define OWN_PROCESSOR "aarch64"
#else
#define OWN_MACHINE EM_X86_64
#define OWN_PROCESSOR "x86-64"
#endif

typedef struct {
    const char *path; /* "app.jar!/lib/libgpu.so" inside an archive */
    FileKind kind;
    bool is_bare_image; /* a cubin or PTX file */
    bool on_disk;
    bool named; /* on the command line, rather than found in a folder or archive */
    bool data_searched;
    LIST_OF(Fatbin) fatbins;
    LIST_OF(TargetSet *) target_sets;
    size_t counted;      /* the fatbins that count towards a verdict; set by inventory_count */
    size_t lost_fatbins; /* registered at start-up, but not in the file */
    Version toolkit;     /* the newest behind the code that its runtime registers; set by inventory_count */
    const char *soname;  /* may be NULL */
    StringList needed;
    bool needs_are_unknown;      /* its tables lay where a stream could not keep them */
    Version static_runtime;      /* of the CUDA runtime inside it, as runtime_marks_release gives it */
    Version glibc;               /* the newest that it needs */
    const char *driver_function; /* the newest that it imports, or NULL */
    bool binds_now;
    const SavedImage *image; /* that it is in, or NULL */
    const char *inside;      /* its path in that image */
    bool is_repeat;          /* another image in the same archive has this very file, or it is another name */
    bool is_other_name;      /* of a hard-linked file in an image, where it may get other libraries */
} Inventory;

typedef LIST_OF(Inventory *) InventoryList;

/* The file's set of just these images, added if it is new. NULL past MOST_TARGET_SETS. */
TargetSet *inventory_targets(Arena *arena, Inventory *file, ImageList images);

bool fatbin_counts(const Fatbin *fatbin);

/* Brings the counts and the toolkit up to date. */
void inventory_count(Inventory *file);

/* Whether it has kernels from a device link, and has lost the relocatable code behind them. */
bool inventory_is_stripped(const Inventory *file);

/* Each different image of the fatbins that count, once, in order. */
ImageList inventory_images(Arena *arena, const Inventory *file);

/* Whether it is one of the toolkit's libraries, cuDNN, NCCL or the driver's. */
bool soname_is_cuda(const char *soname);

/* Whether it has fatbins, has a CUDA runtime in it, needs CUDA's libraries or is one of them. */
bool inventory_involves_cuda(const Inventory *file);

bool path_is_a_jar(const char *path);

/* The innermost archive that holds the file at `path`; NULL if it is in none. */
const char *archive_holding(Arena *arena, const char *path);

bool path_is_in_a_jar(const char *path);

/* Whether they differ, and only in their numbers, as the builds of one file for several CUDA releases do. */
bool paths_are_twins(const char *left, const char *right);

/* Joins modules whose paths differ only in an architecture, such as k.sm_80.cubin and k.sm_90.cubin: a program picks
 * one of them, so they are judged as one file. */
InventoryList inventories_join_variants(Arena *arena, InventoryList files);

/* For tdestroy, on a tree whose items an arena owns. */
static inline void keep_item(void *item UNUSED) {
}
