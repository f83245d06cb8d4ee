/* The software that people run on GPUs: how to recognise it, how it is built, its releases, and what it does in healthy
 * runs. Lists of files are patterns for text_matches. Any field but `files` may be empty. */
#pragma once

#include "core/base/text.h"
#include "core/knowledge/features.h"

typedef enum {
    INSTALLER_NONE,
    INSTALLER_PIP,
    INSTALLER_CONDA,
    INSTALLER_MAVEN,
    INSTALLER_NPM,
    INSTALLER_DEBIAN
} Installer;

/* How a build is told of sm_90. */
typedef enum {
    AS_NUMBER,      /* 90 */
    AS_FAMILY,      /* the same, but 80 for sm_86 */
    AS_DOTTED,      /* 9.0 */
    AS_SPECIFIC,    /* 9.0a, as for all later GPUs */
    AS_SM,          /* sm_90 */
    AS_GENCODE,     /* arch=compute_90,code=sm_90 */
    AS_GENCODE_FLAG /* the same after -gencode */
} Spelling;

typedef struct {
    const char *before; /* the list of targets */
    Spelling spelling;
    const char *separator;
    const char *after;
} BuildSetting;

typedef struct {
    Version first; /* the versions of its native library that this row is for, as major.minor */
    Version last;
    Version cuda; /* that it was built with */
    Version cudnn;
    const char *opens;        /* the stems of the libraries that it opens by name before it will use a GPU */
    const char *install;      /* how to get it; for a package with `variants`, the name of this one */
    Installer installer;      /* that `install` is for; INSTALLER_NONE if it suits any */
    const char *files;        /* that are known to be of this release */
    const char *name;         /* where that is not its native library's version */
    const char *machine_code; /* the targets that all of its fatbins have: "75 80" */
    const char *ptx;          /* likewise, by its text */
    const char *arm_code;     /* the targets of its build for Arm, or "" if they are unknown; NULL if it has none */
    int least_python;         /* the minor version that the last of these wheels needs */
} Release;

/* Files whose source is written for some GPUs only, so that no build of them runs on another. */
typedef struct {
    const char *files;
    int first_sm;
    int last_sm;       /* 0 if there is no last */
    const char *avoid; /* how to do without them */
} BackEnd;

/* How to know its build without CUDA, and how to get the one with. */
typedef struct {
    const char *main_libraries;  /* how the names of those start that every build has */
    const char *python_folder;   /* of those, under site-packages; NULL for a package that only the JVM uses */
    const char *gpu_files;       /* patterns from their folder, for files that only a build with CUDA has */
    const char *other_back_ends; /* likewise, for files that use the GPU without CUDA */
    const char *names;           /* of the pip packages and jars that are CPU builds, whatever lies beside them */
    const char *conda;           /* the package whose build string chooses */
    const char *extra;           /* the pip requirement that adds CUDA 12 to any version since `extra_since` */
    Version extra_since;
    bool extra_has_arm;
    const char *otherwise; /* the fix if neither those nor the releases give one */
} CpuEdition;

/* A Python package with a library for each minor release of CUDA, which takes the CPU's if it has none for this one. */
typedef struct {
    const char *start;         /* of their paths under site-packages; "128.so" follows for CUDA 12.8 */
    Version follows_torch;     /* from this release on it goes by PyTorch's CUDA, and before by the toolkit's */
    Version takes_the_nearest; /* from this release on it may take another minor's */
    const char *variable;      /* that chooses instead */
} FilePerCuda;

/* What its allocator does when the GPU refuses it memory. */
typedef struct {
    const char *files;           /* that hold the allocator; NULL for all of the package's */
    bool is_persistent;          /* it may read the error's text, collect garbage or wait, and still get the memory */
    bool gives_up_with_a_query;  /* after a refusal it asks how much is free only to word its exception */
    const char *helpers;         /* files that only pass a request on to it */
    const char *workspace_files; /* with `workspace_function`, which is refused workspace and then does without */
    const char *workspace_function;
    const char
        *pool_files; /* of which one is on the stack when its pool grows; NULL if all that it allocates is pool */
    const char *pool_advice;  /* for one that takes most of the GPU at the start */
    const char *cache_advice; /* for one that keeps what has been freed */
} Allocator;

typedef struct {
    const char *name;
    const char *files;
    const char *linked_to; /* a file that needs one of these is the package's, unless it is another's by name */
    bool is_nvidias;       /* its fatbins are often for one GPU, and it fails calls on purpose to choose among them */
    bool is_go_between;    /* it opens what the program's own code tells it to */
    const char *optional_files;    /* that fail to load in healthy runs */
    const char *spare_files;       /* that a tool keeps for each CUDA release, and of which it loads one that suits */
    const char *required;          /* NVIDIA's libraries without which it goes on, but uses no GPU */
    const char *generated_kernels; /* patterns for the names of those that it writes as the program runs */
    const char *also_needed;       /* for bindings of CUDA: the stems of the libraries that their users load next */
    const char *tries;             /* NVIDIA's libraries that it asks for, and does as well without */
    bool has_cudnn_in_version;     /* as in 0.4.14+cuda11.cudnn86 */
    const char *symbols;           /* patterns for those that its extensions import, and that change between releases */
    const char *from_source;       /* what keeps its pip build from downloading a finished one */
    const FilePerCuda *per_cuda;
    int lowest_sm_tried; /* it passes over an older GPU, unless it was built for that one */
    Allocator allocator;
    const CpuEdition *cpu;
    const char *without[FEATURE_COUNT]; /* how to make it do without each */
    BuildSetting builds[2];
    bool builds_as_it_runs;    /* for this machine's GPUs alone, so that its setting is all there is to do */
    const BackEnd *back_ends;  /* up to a zeroed one */
    Installer usual_installer; /* for a file that no record names */
    const char *variants;      /* the pip indexes that hold each release for one CUDA, which it brings along */
    const char *companions;    /* the pip packages that must be of the same variant */
    const char *pip_name;      /* whose record tells the installed release */
    const char *edition;       /* the name of one of several editions */
    const char *jvm_edition;   /* the edition that a JVM would use in its place */
    bool releases_differ_in_api;
    const Release *releases; /* oldest first, up to a zeroed one */
} Package;

/* A file of no known package gets an entry without a name. The second also goes by the sonames that the file needs. */
const Package *package_of(const char *path);
const Package *package_of_linked(const char *path, StringList needed);

/* Whether the kernels in its files are its own, and not those of an extension that the user built against it. */
static inline bool package_owns_its_kernels(const Package *package) {
    return package->name && !package->linked_to;
}

/* The one that has this pip package among its companions, or NULL. */
const Package *package_accompanied_by(const char *name);

/* The framework whose extensions import symbols like this one, or NULL. */
const Package *package_defining(const char *symbol);

/* NULL if the name is not like those that any package generates. */
const Package *package_generating(const char *kernel);

/* The package with a `cpu` whose main library this is, or NULL. For any other name it only compares bytes. */
const Package *package_with_main_library(const char *path);

/* For going through them all, from NULL to NULL. */
const Package *package_after(const Package *previous);

const Package *package_edition(const char *edition);

#define FOR_EACH_RELEASE(release, package)                                                                             \
    for (const Release *(release) = (package)->releases; (release) && version_known((release)->cuda); (release)++)

bool file_is_nvidias(const char *path);

/* The shared CUDA runtime, which does only what the program asks. */
bool file_is_runtime(const char *path);

bool file_is_optional(const char *path);
