/* Reading the record: the shim's short memory of launches, waits and allocations. Results belong to the arena. */
#pragma once

#include "core/base/text.h"
#include "core/facts/record_layout.h"

typedef struct {
    const char *file; /* empty for the executable */
    uint64_t offset;  /* of a return address */
} ReturnPlace;

typedef LIST_OF(ReturnPlace) ReturnPlaces;

/* Either a Python line or a native stack; neither if the site was not recorded. */
typedef struct {
    const char *file;
    uint32_t line;
    const char *function;
    ReturnPlaces stack;
} Site;

/* A kernel that was launched from one site, and is not known to have ended. */
typedef struct {
    const char *kernel; /* mangled; NULL if unknown */
    const char *file;   /* that holds or launched it; empty for the executable, NULL if unknown */
    bool is_from_no_file;
    EntryId kernel_id;
    EntryId site; /* in a graph, that of its capture */
    bool is_in_graph;
    EntryId replay_site;
    EntryId python_before;
    uint64_t later_launches; /* at least this many came after it */
    bool count_is_exact;
    bool was_waited_for;
    LaunchSlot slot;
} Unfinished;

typedef struct {
    LIST_OF(Unfinished) launches; /* newest first */
    bool is_whole;                /* nothing was dropped, and every graph's kernels are known */
} UnfinishedWork;

/* `with_last_finished` adds the last launch that a wait has covered on each queue. */
UnfinishedWork record_unfinished(Arena *arena, const ProcessRecord *record, bool with_last_finished);

/* A copy of the slot; zeroed if it is empty, or changed hands meanwhile. */
LaunchSlot record_launch_in(const LaunchSlot *slot);

/* Whether a wait has covered the launch that this slot had at `stamp`. */
bool record_has_finished(const ProcessRecord *record, const LaunchSlot *launch, Stamp stamp);
bool record_dropped_has_finished(const ProcessRecord *record, const Dropped *dropped, uint64_t queue);

/* The stamp up to which a queue's launches have ended, by its own waits and those of the queues that joined it. */
Stamp record_finished_up_to(const ProcessRecord *record, uint64_t queue);

/* NULL if there is none. */
const QueueSlot *record_queue(const ProcessRecord *record, uint64_t queue);

/* Empty if there is none. It points into the record. */
Bytes record_entry(const ProcessRecord *record, EntryId id);

/* NULL for 0. */
const char *record_text(Arena *arena, const ProcessRecord *record, EntryId id);

/* A copy. The slot is in use if its address is above KEY_BEING_WRITTEN. */
AllocationSlot record_allocation_in(const AllocationSlot *slot);

Site record_site(Arena *arena, const ProcessRecord *record, EntryId id);

/* What the record knows of some range of addresses. A slot that does not apply is zeroed. */
typedef struct {
    AllocationSlot holder; /* live, and overlapping the range */
    FreeSlot freed;        /* the latest that overlaps it */
    AllocationSlot below;  /* the nearest live ones */
    AllocationSlot above;
    bool is_whole;
} Surroundings;

Surroundings record_surroundings(const ProcessRecord *record, uint64_t address, uint64_t size);
