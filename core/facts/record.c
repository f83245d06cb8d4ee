#include "core/facts/record.h"

#include <sys/param.h>

enum {
    LONGEST_JOIN_CHAIN = 4
};

Bytes record_entry(const ProcessRecord *record, EntryId id) {
    Bytes pool = bytes_of(record->pool, sizeof record->pool);
    return id ? bytes_slice(pool, id + sizeof(uint32_t), bytes_u32(pool, id)) : (Bytes){0};
}

static uint32_t word_of(Bytes entry, size_t index) {
    return bytes_u32(entry, index * sizeof(uint32_t));
}

static size_t words_in(Bytes entry) {
    return entry.size / sizeof(uint32_t);
}

const char *record_text(Arena *arena, const ProcessRecord *record, EntryId id) {
    return id ? text_of_bytes(arena, record_entry(record, id)) : NULL;
}

Site record_site(Arena *arena, const ProcessRecord *record, EntryId id) {
    Bytes entry = record_entry(record, id);
    Site site = {0};
    if (word_of(entry, 0) == ENTRY_PYTHON_SITE) {
        site.file = record_text(arena, record, word_of(entry, 1));
        site.line = word_of(entry, 2);
        site.function = record_text(arena, record, word_of(entry, 3));
    }
    for (size_t i = 1; word_of(entry, 0) == ENTRY_NATIVE_SITE && i + 1 < words_in(entry) && word_of(entry, i); i += 2) {
        LIST_PUSH(arena, &site.stack,
                  (ReturnPlace){record_text(arena, record, word_of(entry, i)), word_of(entry, i + 1)});
    }
    return site;
}

const QueueSlot *record_queue(const ProcessRecord *record, uint64_t queue) {
    for (size_t probe = 0; queue > KEY_BEING_WRITTEN && probe < RECORD_PROBES; probe++) {
        const QueueSlot *slot = RECORD_SLOT(record->queues, hash_word(0, queue), probe);
        uint64_t key = __atomic_load_n(&slot->key, __ATOMIC_ACQUIRE);
        if (key == queue || !key) {
            return key ? slot : NULL;
        }
    }
    return NULL;
}

Stamp record_finished_up_to(const ProcessRecord *record, uint64_t queue) {
    const QueueSlot *chain[LONGEST_JOIN_CHAIN];
    size_t length = 0;
    while (length < LONGEST_JOIN_CHAIN && (chain[length] = record_queue(record, queue))) {
        queue = RELAXED_LOAD(chain[length++]->joined_by);
    }
    Stamp finished = 0;
    while (length--) {
        Stamp joined =
            finished >= RELAXED_LOAD(chain[length]->joined_at) ? RELAXED_LOAD(chain[length]->joined_up_to) : 0;
        Stamp waited = RELAXED_LOAD(chain[length]->finished);
        finished = MAX(waited, joined);
    }
    return finished;
}

bool record_has_finished(const ProcessRecord *record, const LaunchSlot *launch, Stamp stamp) {
    return stamp <= record_finished_up_to(record, launch->queue) ||
           stamp <= record_finished_up_to(record, launch->context + QUEUE_OF_CONTEXT) ||
           (launch->is_blocking && stamp <= record_finished_up_to(record, launch->context + QUEUE_OF_BLOCKING_STREAMS));
}

bool record_dropped_has_finished(const ProcessRecord *record, const Dropped *dropped, uint64_t queue) {
    LaunchSlot launch = {.queue = queue, .context = RELAXED_LOAD(dropped->context)};
    return record_has_finished(record, &launch, RELAXED_LOAD(dropped->stamp));
}

LaunchSlot record_launch_in(const LaunchSlot *slot) {
    LaunchSlot copy = {.key = __atomic_load_n(&slot->key, __ATOMIC_ACQUIRE),
                       .stamp = RELAXED_LOAD(slot->stamp),
                       .stamp_before = RELAXED_LOAD(slot->stamp_before),
                       .number = RELAXED_LOAD(slot->number),
                       .queue = RELAXED_LOAD(slot->queue),
                       .context = RELAXED_LOAD(slot->context),
                       .work = RELAXED_LOAD(slot->work),
                       .site = RELAXED_LOAD(slot->site),
                       .python_before = RELAXED_LOAD(slot->python_before),
                       .thread = RELAXED_LOAD(slot->thread),
                       .is_blocking = RELAXED_LOAD(slot->is_blocking)};
    return copy.key > KEY_BEING_WRITTEN && copy.key == RELAXED_LOAD(slot->key) ? copy : (LaunchSlot){0};
}

static void add_kernel(Arena *arena, const ProcessRecord *record, UnfinishedWork *work, Unfinished launch) {
    Bytes entry = record_entry(record, launch.kernel_id);
    launch.kernel = record_text(arena, record, word_of(entry, 1));
    launch.file = record_text(arena, record, word_of(entry, 2));
    launch.is_from_no_file = word_of(entry, 3);
    LIST_PUSH(arena, &work->launches, launch);
}

static void add_slot(Arena *arena, const ProcessRecord *record, UnfinishedWork *work, const LaunchSlot *slot,
                     bool is_the_only_thread) {
    Unfinished launch = {.kernel_id = slot->work, .site = slot->site, .python_before = slot->python_before};
    launch.slot = *slot;
    launch.was_waited_for = record_has_finished(record, slot, slot->stamp);
    launch.later_launches = RELAXED_LOAD(record->threads[slot->thread % RECORD_THREADS].launches) - slot->number;
    launch.count_is_exact = is_the_only_thread && record_has_finished(record, slot, slot->stamp_before);
    Bytes graph = record_entry(record, slot->work);
    if (word_of(graph, 0) != ENTRY_GRAPH) {
        work->is_whole &= slot->work != 0;
        add_kernel(arena, record, work, launch);
        return;
    }
    work->is_whole &= word_of(graph, 1) != 0;
    launch.is_in_graph = true;
    launch.replay_site = slot->site;
    for (size_t i = 2; i + 1 < words_in(graph); i += 2) {
        launch.kernel_id = word_of(graph, i);
        launch.site = word_of(graph, i + 1);
        add_kernel(arena, record, work, launch);
    }
}

static int newest_first(const void *left, const void *right) {
    const LaunchSlot *one = left;
    const LaunchSlot *other = right;
    if (one->stamp != other->stamp) {
        return one->stamp > other->stamp ? -1 : 1;
    }
    return one->number > other->number ? -1 : one->number < other->number;
}

typedef LIST_OF(LaunchSlot) SlotList;

static void keep_newest_of_queue(Arena *arena, SlotList *newest, LaunchSlot slot) {
    LaunchSlot *known = LIST_FIND(other, *newest, other->queue == slot.queue);
    if (!known) {
        LIST_PUSH(arena, newest, slot);
    } else if (newest_first(&slot, known) < 0) {
        *known = slot;
    }
}

UnfinishedWork record_unfinished(Arena *arena, const ProcessRecord *record, bool with_last_finished) {
    UnfinishedWork work = {.is_whole = record_dropped_has_finished(record, &record->dropped, 0)};
    SlotList slots = {0};
    SlotList last_finished = {0};
    for (size_t i = 0; i < RECORD_LAUNCHES; i++) {
        LaunchSlot slot = record_launch_in(&record->launches[i]);
        if (slot.key && !record_has_finished(record, &slot, slot.stamp)) {
            LIST_PUSH(arena, &slots, slot);
        } else if (slot.stamp && with_last_finished) {
            keep_newest_of_queue(arena, &last_finished, slot);
        }
    }
    LIST_APPEND(arena, &slots, last_finished);
    LIST_SORT(slots, newest_first);
    bool is_one_thread = !LIST_FIND(slot, slots, slot->thread != slots.items[0].thread);
    FOR_EACH (slot, slots) {
        add_slot(arena, record, &work, slot, is_one_thread);
    }
    for (size_t i = 0; i < RECORD_QUEUES; i++) {
        const QueueSlot *queue = &record->queues[i];
        work.is_whole &= record_dropped_has_finished(record, &queue->dropped, RELAXED_LOAD(queue->key));
    }
    return work;
}

AllocationSlot record_allocation_in(const AllocationSlot *slot) {
    return (AllocationSlot){RELAXED_LOAD(slot->address),     RELAXED_LOAD(slot->size), RELAXED_LOAD(slot->python_site),
                            RELAXED_LOAD(slot->native_site), RELAXED_LOAD(slot->kind), RELAXED_LOAD(slot->api)};
}

static bool overlaps(AllocationSlot allocation, uint64_t address, uint64_t size) {
    return allocation.size && (address - allocation.address < allocation.size || allocation.address - address < size);
}

Surroundings record_surroundings(const ProcessRecord *record, uint64_t address, uint64_t size) {
    Surroundings found = {.is_whole = !RELAXED_LOAD(record->has_dropped_allocations)};
    for (size_t i = 0; i < RECORD_ALLOCATIONS; i++) {
        AllocationSlot live = record_allocation_in(&record->allocations[i]);
        if (live.address <= KEY_BEING_WRITTEN) {
            continue;
        }
        if (overlaps(live, address, size)) {
            found.holder = live;
        } else if (live.address < address) {
            found.below = live.address > found.below.address ? live : found.below;
        } else if (!found.above.address || live.address < found.above.address) {
            found.above = live;
        }
    }
    uint64_t frees = RELAXED_LOAD(record->frees_seen);
    for (uint64_t age = MIN(frees, RECORD_FREES); age; age--) {
        const FreeSlot *slot = RECORD_SLOT(record->frees, frees - age, 0);
        FreeSlot freed = {record_allocation_in(&slot->allocation), RELAXED_LOAD(slot->site)};
        found.freed = overlaps(freed.allocation, address, size) ? freed : found.freed;
    }
    return found;
}
