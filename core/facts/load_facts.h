/* All that is known about why a file will not load. Everything belongs to the loader's arena. */
#pragma once

#include "core/facts/constraints.h"
#include "core/facts/installed.h"
#include "core/facts/owner.h"

/* A library that the search does not find, or finds only as a link to another release. */
typedef struct {
    const Need *need;
    const char *beside;             /* its path, if it lies beside the file that needs it, or beside its soname */
    const char *nameless;           /* a copy that lacks only a link of this name */
    InstalledLibrary asker_library; /* zeroed unless the file that needs it is NVIDIA's */
} Absent;

/* A symbol or symbol version that one file needs and the library it gets does not have. */
typedef struct {
    const SharedObject *user;
    const SharedObject *provider;
    const char *version; /* one of these two is NULL */
    const char *symbol;
    const char *newest_version;    /* the provider's last of that series, such as GLIBC_2.36; may be NULL */
    const char *better_copy;       /* a file of the provider's soname that has it; may be NULL */
    bool other_string_abi;         /* the provider has the symbol, for the other std::string */
    const Package *framework;      /* whose installed release, of which the provider is a part, lacks the symbol */
    InstalledLibrary user_library; /* zeroed unless the file is NVIDIA's */
    InstalledLibrary provider_library;
    Owner provider_owner;
    SearchPlace place; /* where the provider was found, also if that was in an earlier load */
    HiddenCopy hidden; /* by the provider; zeroed unless that is the better copy */
} Unmet;

/* A file that the loader found, and the kernel would not map. */
typedef struct {
    const char *path;       /* NULL if there is none */
    uint64_t address_limit; /* of the process, in bytes; 0 if the cause is that the file's mount forbids code */
} Unmappable;

typedef struct {
    NeedList needs; /* the first is the file itself */
    LIST_OF(Absent) absent;
    LIST_OF(Unmet) unmet; /* at most one for each provider */
    Unmappable unmappable;
    const char *processor; /* this machine's */
    Installed installed;   /* this and the rest are gathered only if something is wrong */
    StringList configured_folders;
    CudaRange runtime;      /* the CUDA that the process uses; may be unknown */
    bool in_jvm;            /* fixes may name Maven coordinates */
    const char *file;       /* the path of what the program tried to load, or of what asked; may be NULL */
    Owner owner;            /* of `owned_file` */
    const char *owned_file; /* that file or, if no package has it, the one that asks for an absent library */
    const char *pip_folder; /* that it is in, such as site-packages; may be NULL */
    Constraints constraints;
    const char *image; /* the saved image that all this is in, or NULL; for the caller to set */
} LoadFacts;

/* `needs` is from loader_load or loader_start. `error` is what this process's loader said of it, or NULL.
 * The driver's libraries count as present: their absence has causes of its own. A function that libcuda lacks counts.
 */
LoadFacts load_facts_gather(Loader *loader, NeedList needs, const char *error);

/* Its two steps: what is wrong, and then, which takes time, what the fixes need to know. */
LoadFacts load_facts_find(Loader *loader, NeedList needs, const char *error);
void load_facts_look_around(Loader *loader, LoadFacts *facts);

/* Whether the search for libcuda.so.1 is among these, and failed. */
bool needs_lack_driver(NeedList needs);

/* Whether any of these files is NVIDIA's, asks for one that is, or holds GPU code. */
bool needs_involve_cuda(NeedList needs);
