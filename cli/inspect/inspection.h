/* What `cudawhy inspect` learns of the processes on one host. One arena owns everything. */
#pragma once

#include "cli/inspect/subject.h"
#include "core/knowledge/gpus.h"
#include "core/report/writer.h"

typedef struct {
    Gpu gpu;
    const char *bus; /* may be NULL */
    bool knows_memory;
    uint64_t memory; /* that the process holds there */
} GpuInUse;

typedef struct {
    const char *product; /* "cuBLAS" */
    const char *path;
    const char *version; /* may be NULL */
    bool is_replaced;
} LoadedLibrary;

typedef struct {
    Subject *subject;
    bool is_a_peer; /* it was not asked about, and is only compared with those that were */
    size_t forks;   /* its children that have no GPU of their own, such as data loaders */
    Sighting sighting;
    bool uses_a_gpu;
    LIST_OF(GpuInUse) gpus;
    Version cuda; /* the driver's level, if a trial has told it */
    bool machine_has_no_gpu;
    LIST_OF(LoadedLibrary) libraries;
    FindingList findings;
} Inspected;

typedef LIST_OF(Inspected *) InspectedList;

typedef struct {
    InspectedList processes;
    bool covers_the_host; /* all of the user's processes were looked at */
    JobVerdict verdict;
} Inspection;

/* Sets which GPUs each uses. Call it before starting threads. */
void add_gpus(Arena *arena, InspectedList processes);

/* Sets the libraries and the findings of each, once it has its GPUs. */
void add_loaded_files(Arena *arena, InspectedList processes);

/* These return an exit status. */
int print_inspection(Arena *arena, const Inspection *inspection);
int print_inspection_as_json(Arena *arena, const Inspection *inspection);
int inspect_dump(Arena *arena, const char *path, bool json);
