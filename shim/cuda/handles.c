#include "shim/cuda/handles.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

/* An entry with a load belongs to that load's list, even after its handle has been given to another. */
typedef struct HandleEntry {
    const void *handle;
    HandleKind kind;
    Loaded *loaded;
    struct HandleEntry *next;
    char name[];
} HandleEntry;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *tree;

void handles_before_fork(void) {
    pthread_mutex_lock(&lock);
}

void handles_after_fork(void) {
    pthread_mutex_unlock(&lock);
}

Loaded *loaded_new(void) {
    Loaded *loaded = calloc(1, sizeof *loaded);
    if (loaded) {
        loaded->references = 1;
    }
    return loaded;
}

void loaded_release(Loaded *loaded) {
    if (loaded && --loaded->references == 0) {
        arena_release(&loaded->arena);
        free(loaded);
    }
}

Source loaded_source(Arena *arena, const Loaded *loaded) {
    return loaded->address ? source_in_memory(arena, loaded->address) : loaded->kept;
}

static int compare(const void *left, const void *right) {
    uintptr_t one = (uintptr_t)((const HandleEntry *)left)->handle;
    uintptr_t other = (uintptr_t)((const HandleEntry *)right)->handle;
    return (one > other) - (one < other);
}

static HandleEntry *find(const void *handle) {
    HandleEntry **found = (HandleEntry **)tfind(&(HandleEntry){.handle = handle}, &tree, compare);
    return found ? *found : NULL;
}

static bool add(const void *handle, HandleKind kind, Loaded *loaded, const char *name) {
    HandleEntry *entry = malloc(sizeof *entry + strlen(name) + 1);
    if (!entry) {
        return false;
    }
    *entry = (HandleEntry){handle, kind, loaded, loaded ? loaded->entries : NULL};
    memcpy(entry->name, name, strlen(name) + 1);
    HandleEntry **place = (HandleEntry **)tsearch(entry, &tree, compare);
    if (!place) {
        free(entry);
        return false;
    }
    HandleEntry *replaced = *place;
    *place = entry;
    if (loaded) {
        loaded->entries = entry;
    }
    if (replaced != entry && !replaced->loaded) {
        free(replaced);
    }
    return true;
}

static Loaded *forget(const void *handle) {
    const HandleEntry *module = find(handle);
    Loaded *loaded = module && module->kind == HANDLE_MODULE ? module->loaded : NULL;
    while (loaded && loaded->entries) {
        HandleEntry *entry = loaded->entries;
        loaded->entries = entry->next;
        if (find(entry->handle) == entry) {
            tdelete(entry, &tree, compare);
        }
        free(entry);
    }
    return loaded;
}

/* The first handle of a load is the last of its list. */
static bool is_a_loads_own(const HandleEntry *entry) {
    return entry && entry->loaded && !entry->next;
}

void handles_add_loaded(const void *handle, Loaded *loaded) {
    pthread_mutex_lock(&lock);
    /* A handle that comes again went with its context, without an unload. */
    Loaded *gone = is_a_loads_own(find(handle)) ? forget(handle) : NULL;
    /* If this fails the reference stays, as the driver may still read a rescued copy. */
    loaded->references++;
    add(handle, HANDLE_MODULE, loaded, "");
    pthread_mutex_unlock(&lock);
    loaded_release(gone);
}

void handles_add_found(const void *handle, HandleKind kind, const void *parent, const char *name) {
    pthread_mutex_lock(&lock);
    const HandleEntry *above = find(parent);
    const HandleEntry *known = find(handle);
    Loaded *loaded = above ? above->loaded : NULL;
    if (!name) {
        name = above ? above->name : "";
    }
    if (handle != parent && (!known || known->loaded != loaded || strcmp(known->name, name) != 0)) {
        add(handle, kind, loaded, name);
    }
    pthread_mutex_unlock(&lock);
}

static void release_copy(void *memory) {
    Handle *copy = memory;
    free((void *)copy->name);
    loaded_release(copy->loaded);
}

Handle handles_find(Arena *arena, const void *handle) {
    Handle *copy = arena_defer(arena, sizeof *copy, release_copy);
    pthread_mutex_lock(&lock);
    const HandleEntry *entry = find(handle);
    if (entry) {
        *copy = (Handle){entry->kind, entry->name[0] ? strdup(entry->name) : NULL, entry->loaded};
    }
    if (copy->loaded) {
        copy->loaded->references++;
    }
    pthread_mutex_unlock(&lock);
    return *copy;
}

Loaded *handles_forget(const void *handle) {
    pthread_mutex_lock(&lock);
    Loaded *loaded = is_a_loads_own(find(handle)) ? forget(handle) : NULL;
    pthread_mutex_unlock(&lock);
    return loaded;
}
