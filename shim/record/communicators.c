/* NCCL is never asked anything: a question about a communicator that is not ready would set its last error. */
#include "shim/record/communicators.h"

#include "core/base/clock.h"
#include "core/knowledge/statuses.h"
#include "shim/process/pointers.h"
#include "shim/record/sites.h"

enum {
    NO_COLOUR = -1 /* a rank that takes part in a split, and in none of its parts */
};

/* What only this process needs to know of each slot. */
static struct Own {
    const void *handle;
    void *const *out; /* where NCCL has yet to put the handle */
    uint64_t unique_id;
    uint32_t splits;
    uint32_t thread; /* whose open group holds its set-up */
} owns[RECORD_COMMUNICATORS];

static __thread unsigned group_depth;

static struct Own *own_of(const CommunicatorSlot *slot) {
    return &owns[slot - the_record->communicators];
}

#define FOR_EACH_COMMUNICATOR(slot)                                                                                    \
    for (CommunicatorSlot * (slot) = the_record->communicators;                                                        \
         (slot) < the_record->communicators + RECORD_COMMUNICATORS && RELAXED_LOAD((slot)->id); (slot)++)

/* An empty one, or else the one that was closed first. */
static CommunicatorSlot *take_slot(void) {
    CommunicatorSlot *oldest = NULL;
    for (size_t i = 0; i < RECORD_COMMUNICATORS; i++) {
        CommunicatorSlot *slot = &the_record->communicators[i];
        if (record_take_slot(&slot->id, 0)) {
            return slot;
        }
        if (RELAXED_LOAD(slot->state) == COMMUNICATOR_CLOSED &&
            (!oldest || RELAXED_LOAD(slot->changed_at) < RELAXED_LOAD(oldest->changed_at))) {
            oldest = slot;
        }
    }
    RELAXED_STORE(the_record->has_dropped_communicators, true);
    return oldest && record_take_slot(&oldest->id, RELAXED_LOAD(oldest->id)) ? oldest : NULL;
}

static void change_state(CommunicatorSlot *slot, CommunicatorState state) {
    RELAXED_STORE(slot->site, site_of_call(NULL));
    RELAXED_STORE(slot->changed_at, clock_roughly());
    RELAXED_STORE(slot->state, state);
}

static CommunicatorSlot *open_slot(struct Own own, uint64_t id, int rank, int size, const int *colour) {
    CommunicatorSlot *slot = take_slot();
    if (slot) {
        own.thread = group_depth ? this_thread.serial : 0;
        *own_of(slot) = own;
        slot->made = 0;
        slot->uncounted = 0;
        slot->rank = rank;
        slot->size = size;
        slot->colour = colour ? *colour : 0;
        slot->is_split = colour;
        slot->is_set_up = false;
        slot->is_followed = false;
        change_state(slot, COMMUNICATOR_OPEN);
        record_publish_slot(&slot->id, id | UINT64_C(1) << 63);
    }
    return slot;
}

CommunicatorSlot *communicators_join(void *const *out, uint64_t unique_id, int rank, int size) {
    if (!record_is_ready()) {
        return NULL;
    }
    /* With NCCL_COMM_ID, every communicator of a job has the same id. */
    uint64_t uses = 0;
    FOR_EACH_COMMUNICATOR(slot) {
        uses += RELAXED_LOAD(own_of(slot)->unique_id) == unique_id && RELAXED_LOAD(slot->rank) == rank;
    }
    return open_slot((struct Own){.out = out, .unique_id = unique_id}, hash_word(unique_id, uses), rank, size, NULL);
}

CommunicatorSlot *communicators_split(void *const *out, const void *parent, int colour) {
    CommunicatorSlot *whole = communicators_find(parent);
    if (!whole) {
        return NULL;
    }
    uint64_t id = hash_word(hash_word(whole->id, (uint32_t)whole->colour), ++own_of(whole)->splits);
    return open_slot((struct Own){.out = colour == NO_COLOUR ? NULL : out}, id, whole->rank,
                     whole->is_split ? 0 : whole->size, &colour);
}

static const void *handle_given(const CommunicatorSlot *slot) {
    void *const *out = RELAXED_LOAD(own_of(slot)->out);
    void *handle = NULL;
    return out && memory_read((const void *)out, (void *)&handle, sizeof handle) ? handle : NULL;
}

static void follow(CommunicatorSlot *slot, const void *handle) {
    RELAXED_STORE(own_of(slot)->out, NULL);
    RELAXED_STORE(own_of(slot)->handle, handle);
    RELAXED_STORE(slot->is_followed, handle != NULL);
}

static void end_set_up(CommunicatorSlot *slot, int result) {
    const void *handle = handle_given(slot);
    if (result == 0) {
        follow(slot, handle);
        RELAXED_STORE(slot->is_set_up, true);
    } else if (result == NCCL_IN_PROGRESS && handle && !slot->is_split) {
        follow(slot, handle);
    }
    if (result ? result != NCCL_IN_PROGRESS : slot->colour == NO_COLOUR) {
        communicators_note_closed(slot);
    }
}

void communicators_note_joined(CommunicatorSlot *slot, int result) {
    if (slot && (result || !group_depth)) {
        end_set_up(slot, result);
    }
}

void communicators_group_begins(void) {
    group_depth++;
}

void communicators_group_ended(int result) {
    group_depth -= group_depth > 0;
    if (group_depth || !this_thread.slot) {
        return;
    }
    FOR_EACH_COMMUNICATOR(slot) {
        if (RELAXED_LOAD(own_of(slot)->thread) == this_thread.serial) {
            RELAXED_STORE(own_of(slot)->thread, 0);
            end_set_up(slot, result);
        }
    }
}

CommunicatorSlot *communicators_find(const void *handle) {
    if (!handle || !RELAXED_LOAD(the_record) || !record_is_ready()) {
        return NULL;
    }
    const struct Own *known = ARRAY_FIND(own, owns, RELAXED_LOAD(own->handle) == handle);
    if (known) {
        return &the_record->communicators[known - owns];
    }
    /* A set-up that does not block may give its handle only when it has ended. */
    FOR_EACH_COMMUNICATOR(slot) {
        if (handle_given(slot) == handle) {
            follow(slot, handle);
            return slot;
        }
    }
    return NULL;
}

CommunicatorSlot *communicators_close(const void *handle) {
    CommunicatorSlot *slot = communicators_find(handle);
    if (slot) {
        /* Forgotten first: once it is destroyed, another thread may be given the same handle. */
        RELAXED_STORE(own_of(slot)->handle, NULL);
        change_state(slot, COMMUNICATOR_CLOSING);
    }
    return slot;
}

void communicators_note_closed(CommunicatorSlot *slot) {
    if (slot) {
        RELAXED_STORE(own_of(slot)->out, NULL);
        RELAXED_STORE(own_of(slot)->thread, 0);
        RELAXED_STORE(slot->state, COMMUNICATOR_CLOSED);
    }
}
