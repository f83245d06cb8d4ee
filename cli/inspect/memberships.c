#include "cli/inspect/memberships.h"

#include <sys/param.h>

/* Ranks part ways where their collectives stop ending, and the one that is behind is so at the newest. A job has
 * thousands of ranks, so only the runs around those two places are kept. */
enum {
    FINISHED_KEPT = 3,
    FIRST_RUNS_KEPT = 64,
    LAST_RUNS_KEPT = 12
};

/* NULL if it has lost its slot. */
static const CollectiveSlot *slot_numbered(const CommunicatorSlot *communicator, uint64_t number) {
    const CollectiveSlot *slot = RECORD_SLOT(communicator->collectives, number, 0);
    return number && slot->number == number ? slot : NULL;
}

/* A communicator's collectives end in order, so the newest that has ended speaks for all before it. */
static uint64_t newest_finished(const ProcessRecord *record, const CommunicatorSlot *communicator) {
    const CollectiveSlot *slot = NULL;
    for (uint64_t number = communicator->made; (slot = slot_numbered(communicator, number)); number--) {
        if (record_has_finished(record, &(LaunchSlot){.queue = slot->queue, .context = slot->context}, slot->stamp)) {
            return number;
        }
    }
    return 0;
}

static bool are_alike(const Collective *one, const Collective *other) {
    return one->kind == other->kind && one->type == other->type && one->count == other->count &&
           one->root == other->root && one->site == other->site && one->is_replayed == other->is_replayed;
}

typedef struct {
    const CollectiveSlot *first;
    uint64_t times;
} SlotRun;

static void add_runs(Arena *arena, SiteReader *sites, const ProcessRecord *record, const CommunicatorSlot *communicator,
                     Membership *end) {
    LIST_OF(SlotRun) runs = {0};
    for (uint64_t left = MIN(MIN(end->made - end->finished, RECORD_COLLECTIVES) + FINISHED_KEPT, end->made); left;
         left--) {
        const CollectiveSlot *slot = slot_numbered(communicator, end->made - left + 1);
        SlotRun *last = runs.count ? &runs.items[runs.count - 1] : NULL;
        if (slot && last && last->first->number + last->times == slot->number &&
            are_alike(&last->first->collective, &slot->collective)) {
            last->times++;
        } else if (slot) {
            LIST_PUSH(arena, &runs, (SlotRun){slot, 1});
        }
    }
    for (size_t i = 0; i < runs.count; i++) {
        const Collective *made = &runs.items[i].first->collective;
        if (i < FIRST_RUNS_KEPT || runs.count - i <= LAST_RUNS_KEPT) {
            LIST_PUSH(arena, &end->runs,
                      (CollectiveRun){runs.items[i].first->number, runs.items[i].times, collective_name(made->kind),
                                      nccl_type_name(made->type), made->count, made->root,
                                      user_line_brief(arena, site_read(sites, record, made->site, NULL)),
                                      made->is_replayed});
        }
    }
}

void memberships_read(Arena *arena, SiteReader *sites, const ProcessRecord *record, uint64_t now, Activity *activity) {
    for (size_t i = 0; i < RECORD_COMMUNICATORS; i++) {
        const CommunicatorSlot *slot = &record->communicators[i];
        if (slot->id <= KEY_BEING_WRITTEN) {
            continue;
        }
        Membership end = {.id = slot->id,
                          .rank = slot->rank,
                          .size = MAX(slot->size, 0),
                          .colour = slot->colour,
                          .state = slot->state,
                          .is_split = slot->is_split,
                          .is_set_up = slot->is_set_up,
                          .is_counted = slot->is_followed && !slot->uncounted,
                          .made = slot->made,
                          .finished = newest_finished(record, slot),
                          .quiet = now - MIN(slot->changed_at, now),
                          .at = user_line_brief(arena, site_read(sites, record, slot->site, NULL))};
        add_runs(arena, sites, record, slot, &end);
        LIST_PUSH(arena, &activity->memberships, end);
    }
}
