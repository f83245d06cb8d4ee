/* The model of the loader, set to the state of this process. Results belong to the diagnosis. */
#pragma once

#include "core/rules/libraries.h"
#include "shim/process/diagnosis.h"

/* The loader reads LD_LIBRARY_PATH once, at the start. This copies that value, which may be NULL. */
void process_loader_start(const char *path);

/* Its loaded objects are those of diagnosis_objects, in the same order. */
Loader *process_loader(Diagnosis *diagnosis);

/* The model's view of the object that holds this address, or NULL. */
const SharedObject *loaded_at(Diagnosis *diagnosis, const Loader *loader, const void *address);

/* Adds the object if it belongs to that product, such as "cuDNN". For a loaded one it works out how it was found. */
void parts_add(Loader *loader, LibraryParts *parts, const SharedObject *object, const char *product);
LibraryParts parts_loaded(Loader *loader, const char *product);

/* What the version rules ask of a loaded library. It does not search for other copies. */
LibraryInUse library_in_use(Diagnosis *diagnosis, Loader *loader, const Object *loaded, Family family);

/* Whether this process has a GPU, or shows a sign that it was meant to. */
bool gpu_is_meant(Arena *arena);

/* The findings about loads that fail. `error` is the loader's, or NULL. */
FindingList judge_own_load(Loader *loader, NeedList needs, const char *error, LoadPurpose purpose);

/* The findings about what has been loaded. It looks for other copies if the fixes need that. */
FindingList judge_own_libraries(Loader *loader, Process process);
