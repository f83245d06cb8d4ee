#include "shim/record/collectives.h"

#include "core/base/clock.h"
#include "core/knowledge/statuses.h"
#include "shim/record/captures.h"
#include "shim/record/communicators.h"
#include "shim/record/launches.h"
#include "shim/record/queues.h"
#include "shim/record/sites.h"

#include <sys/param.h>

enum {
    MOST_CAPTURED = 4096
};

typedef struct {
    uint64_t id; /* of its communicator, whose slot may go to another */
    uint64_t slot;
    Collective collective;
} Replay;

static struct Captured {
    CUgraph graph;
    bool is_counted;
    Replay replay;
} captured[MOST_CAPTURED];

static uint64_t captures_seen;
static __thread CommunicatorSlot *being_made;

static void count(CommunicatorSlot *communicator, CUstream stream, Collective collective, uint64_t now) {
    uint64_t number = RELAXED_LOAD(communicator->made) + 1;
    CollectiveSlot *slot = RECORD_SLOT(communicator->collectives, number, 0);
    *slot = (CollectiveSlot){0, RELAXED_LOAD(stamp_now), queue_of(stream), context_of_thread(), collective};
    record_publish_slot(&slot->number, number);
    RELAXED_STORE(communicator->changed_at, now);
    record_publish_slot(&communicator->made, number);
}

static void keep_for_replays(CommunicatorSlot *communicator, CUgraph graph, Collective collective) {
    struct Captured *kept = RECORD_SLOT(captured, __atomic_fetch_add(&captures_seen, 1, __ATOMIC_RELAXED), 0);
    collective.is_replayed = true;
    kept->is_counted = false;
    kept->replay = (Replay){communicator->id, (uint64_t)(communicator - the_record->communicators), collective};
    __atomic_store_n(&kept->graph, graph, __ATOMIC_RELEASE);
    __atomic_fetch_add(&communicator->uncounted, 1, __ATOMIC_RELAXED);
}

void collectives_note(const void *communicator, CUstream stream, Collective collective) {
    /* NCCL discards an empty one. A tracer may stand between the program and NCCL, and make each call a second time. */
    CommunicatorSlot *slot = being_made || !collective.count ? NULL : communicators_find(communicator);
    if (!slot) {
        return;
    }
    RELAXED_STORE(slot->is_set_up, true);
    collective.site = site_in_python();
    collective.site = collective.site ? collective.site : launches_latest_python_site();
    collective.site = collective.site ? collective.site : site_of_call(NULL);
    Capture capture = captures_may_be_open() ? capture_of(stream) : (Capture){0};
    if (capture.is_open) {
        keep_for_replays(slot, capture.graph, collective);
    } else {
        count(slot, stream, collective, clock_roughly());
        being_made = slot;
    }
}

void collectives_note_result(int result) {
    if (being_made && result && result != NCCL_IN_PROGRESS) {
        RELAXED_STORE(being_made->made, RELAXED_LOAD(being_made->made) - 1);
    }
    being_made = NULL;
}

/* NULL at the end. They come in the order of their capture. */
static struct Captured *next_of_graph(CUgraph graph, uint64_t *position) {
    uint64_t seen = RELAXED_LOAD(captures_seen);
    for (*position = MAX(*position, seen - MIN(seen, MOST_CAPTURED)); graph && *position < seen;) {
        struct Captured *kept = RECORD_SLOT(captured, (*position)++, 0);
        if (__atomic_load_n(&kept->graph, __ATOMIC_ACQUIRE) == graph) {
            return kept;
        }
    }
    return NULL;
}

/* NULL if it has lost its slot. */
static CommunicatorSlot *communicator_of(const Replay *replay) {
    CommunicatorSlot *slot = RECORD_SLOT(the_record->communicators, replay->slot, 0);
    return RELAXED_LOAD(slot->id) == replay->id ? slot : NULL;
}

typedef struct {
    CUgraph graph;
    EntryId entry;
} GraphsCollectives;

static void list_for_graph(Diagnosis *diagnosis, void *context) {
    GraphsCollectives *found = context;
    Text bytes = {.arena = diagnosis->arena};
    text_add_bytes(&bytes, bytes_of(&(uint32_t){ENTRY_COLLECTIVES}, sizeof(uint32_t)));
    struct Captured *kept = NULL;
    for (uint64_t position = 0; (kept = next_of_graph(found->graph, &position));) {
        text_add_bytes(&bytes, bytes_of(&kept->replay, sizeof kept->replay));
    }
    found->entry = record_intern((const uint32_t *)(const void *)bytes.data, bytes.length / sizeof(uint32_t));
    for (uint64_t position = 0; found->entry && (kept = next_of_graph(found->graph, &position));) {
        CommunicatorSlot *communicator = communicator_of(&kept->replay);
        if (communicator && !kept->is_counted) {
            __atomic_fetch_sub(&communicator->uncounted, 1, __ATOMIC_RELAXED);
        }
        kept->is_counted = true;
    }
}

EntryId collectives_of_graph(CUgraph graph) {
    GraphsCollectives found = {graph, 0};
    if (next_of_graph(graph, &(uint64_t){0})) {
        record_learn(list_for_graph, &found);
    }
    return found.entry;
}

void collectives_forget_graph(CUgraph graph) {
    struct Captured *kept = NULL;
    for (uint64_t position = 0; (kept = next_of_graph(graph, &position));) {
        RELAXED_STORE(kept->graph, NULL);
    }
}

void collectives_note_replay(EntryId collectives, CUstream stream) {
    Bytes entry = record_entry(the_record, collectives);
    Capture capture = captures_may_be_open() ? capture_of(stream) : (Capture){0};
    uint64_t now = clock_roughly();
    Replay replay;
    for (size_t at = sizeof(uint32_t); bytes_read(entry, at, &replay, sizeof replay); at += sizeof replay) {
        CommunicatorSlot *communicator = communicator_of(&replay);
        if (communicator && capture.is_open) {
            keep_for_replays(communicator, capture.graph, replay.collective);
        } else if (communicator) {
            count(communicator, stream, replay.collective, now);
        }
    }
}
