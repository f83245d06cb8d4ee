/* A model of glibc's dynamic loader: which file it would take for a name, and why. It reads files and runs none.
 * Everything belongs to the loader's arena. Paths are as seen inside its root (core/facts/root.h). */
#pragma once

#include "core/facts/root.h"
#include "core/formats/dynamic.h"
#include "core/formats/ld_cache.h"

/* The steps of the search, in order. */
typedef enum {
    FOUND_BY_PATH,
    FOUND_LOADED,
    FOUND_BY_RPATH,
    FOUND_BY_LIBRARY_PATH,
    FOUND_BY_RUNPATH,
    FOUND_IN_CACHE,
    FOUND_IN_SYSTEM_FOLDER,
} SearchStep;

typedef struct SharedObject SharedObject;

typedef struct {
    SearchStep step;
    const char *folder;        /* NULL where the step has none */
    const SharedObject *owner; /* whose RPATH or RUNPATH it is */
} SearchPlace;

struct SharedObject {
    const char *path; /* as the loader would open it */
    const char *name; /* what it was asked for as */
    Dynamic dynamic;
    SearchPlace place;
    const SharedObject *needed_by; /* NULL for the program and for what dlopen was given */
};

typedef LIST_OF(const SharedObject *) SharedObjects;

/* Why a file with the right name is of no use. */
typedef enum {
    FLAW_NONE,
    FLAW_OTHER_PROCESSOR, /* the search goes on after these three */
    FLAW_DANGLING_LINK,
    FLAW_UNREADABLE,
    FLAW_EMPTY, /* and ends at these */
    FLAW_NOT_A_LIBRARY,
    FLAW_CUT_SHORT,
} Flaw;

/* The outcome of one search. */
typedef struct {
    const char *name;
    const SharedObject *asker; /* may be NULL */
    const SharedObject *found; /* NULL if the search fails */
    LIST_OF(SearchPlace) searched;
    Flaw flaw; /* of the file that ended the search, or else of the first that it passed over */
    const char *flawed_path;
    const char *flaw_detail; /* the file's processor, or the link's target */
} Need;

typedef LIST_OF(Need) NeedList;

typedef struct {
    Arena *arena;
    const Root *root;
    const char *library_path; /* LD_LIBRARY_PATH; may be NULL */
    StringList preloads;      /* LD_PRELOAD, which loader_start heeds if it is assigned */
    uint16_t machine;         /* this processor's; assign another before the first search to model that */
    SharedObjects loaded;     /* the program first */
    bool has_read_cache;
    CacheEntries cache;
} Loader;

Loader *loader_new(Arena *arena, const Root *root, const char *library_path);

/* Models a running process: call it for each object, in the order of loading. `dynamic` needs only its names and
 * paths. */
const SharedObject *loader_add_loaded(Loader *loader, const char *path, Dynamic dynamic);

/* The file that `asker` would get for a soname or a path. With no asker, what a program without an RPATH would get. */
Need loader_find(Loader *loader, const char *name, const SharedObject *asker);

/* All that dlopen(name) from `caller`, which may be NULL, would bring in: that file, then each name that it needs,
 * breadth first and once each. */
NeedList loader_load(Loader *loader, const char *name, const SharedObject *caller);

/* The same for starting a program, or for a file on its own, whichever `path` is. */
NeedList loader_start(Loader *loader, const char *path);

/* Zeroed unless the file is a program or library for the loader's processor. */
Dynamic loader_read(const Loader *loader, const char *path);

/* How `asker` came by a file that is loaded now, by the search as it stood before. NULL if it finds another. */
const SearchPlace *loader_place_of(const Loader *loader, const char *name, const SharedObject *asker, const char *path);

/* The copy of a library that the loader would take if a folder were off LD_LIBRARY_PATH. */
typedef struct {
    const char *real_path; /* NULL if there is none, or if some other library is to be had only from that folder */
    const char *folder;
    const char *library_path; /* to take it from */
} HiddenCopy;

/* `place` is where `object` was found. `needs`, which may be empty, are to be loaded with it. */
HiddenCopy loader_hidden_by(const Loader *loader, const SharedObject *object, SearchPlace place, NeedList needs);

/* A value of LD_LIBRARY_PATH, which may be NULL, without that folder. */
const char *folders_without(Arena *arena, const char *library_path, const char *folder);

CacheEntries loader_cache(Loader *loader);
StringList loader_system_folders(const Loader *loader);

/* The folders that /etc/ld.so.conf lists, which are in the cache only if ldconfig has run since. */
StringList loader_configured_folders(const Loader *loader);

/* "LD_LIBRARY_PATH", "the RUNPATH of libtorch.so", "the loader's cache". */
const char *search_step_text(Arena *arena, SearchPlace place);
