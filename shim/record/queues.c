#include "shim/record/queues.h"

#include "core/base/clock.h"
#include "shim/process/ask_driver.h"
#include "shim/record/captures.h"

enum {
    UNKNOWN_CONTEXT = 16
};

/* On a cache line of its own, as every launch reads it. */
Stamp stamp_now __attribute__((aligned(64))) = 1;

uint16_t stream_generations[HANDLE_GENERATIONS];

static Memo events;

uint64_t context_ask(void) {
    CUcontext context = NULL;
    QUICK_DRIVER(cuCtxGetCurrent, &context);
    this_thread.context = context ? (uintptr_t)context : UNKNOWN_CONTEXT;
    return this_thread.context;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): it cannot see the atomic write */
static bool raise_to(Stamp *place, Stamp stamp) {
    Stamp seen = RELAXED_LOAD(*place);
    while (seen < stamp &&
           !__atomic_compare_exchange_n(place, &seen, stamp, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
    return seen < stamp;
}

static void add_dropped(Dropped *latest, Dropped launch) {
    if (raise_to(&latest->stamp, launch.stamp)) {
        RELAXED_STORE(latest->context, launch.context);
    }
}

/* What a queue's slot knows is put elsewhere before it is given up. One sweep of the launches serves many queues. */
static void save_knowledge_of(const QueueSlot *queue) {
    static Stamp swept_at;
    uint64_t key = RELAXED_LOAD(queue->key);
    if (!record_dropped_has_finished(the_record, &queue->dropped, key)) {
        add_dropped(&the_record->dropped,
                    (Dropped){RELAXED_LOAD(queue->dropped.stamp), RELAXED_LOAD(queue->dropped.context)});
    }
    Stamp finished = record_finished_up_to(the_record, key);
    if (finished <= RELAXED_LOAD(swept_at)) {
        return;
    }
    /* Not up to now, as the latest waits have yet to end. */
    RELAXED_STORE(swept_at, (finished + RELAXED_LOAD(stamp_now)) / 2);
    for (size_t i = 0; i < RECORD_LAUNCHES; i++) {
        LaunchSlot seen = record_launch_in(&the_record->launches[i]);
        if (seen.stamp && record_has_finished(the_record, &seen, seen.stamp)) {
            __atomic_compare_exchange_n(&the_record->launches[i].stamp, &seen.stamp, 0, false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED);
        }
    }
}

/* NULL if another thread got in the way. */
static QueueSlot *slot_of(uint64_t queue) {
    QueueSlot *slot = (QueueSlot *)record_queue(the_record, queue);
    if (slot) {
        return slot;
    }
    for (size_t probe = 0; probe < RECORD_PROBES && !(slot && !RELAXED_LOAD(slot->key)); probe++) {
        QueueSlot *other = RECORD_SLOT(the_record->queues, hash_word(0, queue), probe);
        if (!slot || !RELAXED_LOAD(other->key) || RELAXED_LOAD(other->finished) < RELAXED_LOAD(slot->finished)) {
            slot = other;
        }
    }
    save_knowledge_of(slot);
    if (!record_take_slot(&slot->key, RELAXED_LOAD(slot->key))) {
        return NULL;
    }
    uint64_t *fields[] = {&slot->finished, &slot->dropped.stamp, &slot->joined_by, &slot->joined_up_to};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        RELAXED_STORE(*fields[i], 0);
    }
    record_publish_slot(&slot->key, queue);
    return slot;
}

static void waited(uint64_t queue, Stamp began) {
    QueueSlot *slot = slot_of(queue);
    if (slot && raise_to(&slot->finished, began)) {
        raise_to(&the_record->healthy_at, clock_milliseconds());
    }
}

void queues_context_waited(CUcontext context, Stamp began) {
    if (record_is_ready()) {
        waited((context ? (uintptr_t)context : context_of_thread()) + QUEUE_OF_CONTEXT, began);
    }
}

void queues_stream_waited(CUstream stream, Stamp began) {
    if (record_is_ready()) {
        waited(queue_of(stream), began);
    }
}

void queues_copied_to_host(CUstream stream, size_t size, Stamp began) {
    if (size && record_is_ready()) {
        waited(queue_of(stream), began);
        if (stream == CU_STREAM_LEGACY) {
            waited(context_of_thread() + QUEUE_OF_BLOCKING_STREAMS, began);
        }
    }
}

void queues_forget_stream(CUstream stream) {
    __atomic_fetch_add(generation_of(stream), 1, __ATOMIC_RELAXED);
}

void queues_forget_event(CUevent event) {
    memo_forget(&events, (uintptr_t)event);
}

/* In a capture, an event stands for no work that has been launched. */
void queues_event_marked(CUevent event, CUstream stream, Stamp began) {
    if (record_is_ready()) {
        bool is_real = !captures_may_be_open() || !capture_of(stream).is_open;
        memo_put(&events, (uintptr_t)event, is_real ? (Remembered){queue_of(stream), began} : (Remembered){0});
    }
}

Remembered queues_mark_of(CUevent event) {
    Remembered mark;
    memo_get(&events, (uintptr_t)event, &mark);
    return mark;
}

void queues_event_waited(Remembered mark) {
    if (mark.first && record_is_ready()) {
        waited(mark.first, mark.second);
    }
}

void queues_event_joined(CUstream stream, Remembered mark) {
    QueueSlot *slot = mark.first && record_is_ready() && mark.first != queue_of(stream) ? slot_of(mark.first) : NULL;
    if (!slot || (captures_may_be_open() && capture_of(stream).is_open)) {
        return;
    }
    /* Only the latest join is kept, so what the one before has shown is taken now. */
    raise_to(&slot->finished, record_finished_up_to(the_record, mark.first));
    RELAXED_STORE(slot->joined_up_to, 0);
    RELAXED_STORE(slot->joined_by, queue_of(stream));
    RELAXED_STORE(slot->joined_at, RELAXED_LOAD(stamp_now));
    __atomic_store_n(&slot->joined_up_to, mark.second, __ATOMIC_RELEASE);
}

void queues_note_dropped(uint64_t queue, Dropped launch) {
    QueueSlot *slot = slot_of(queue);
    add_dropped(slot ? &slot->dropped : &the_record->dropped, launch);
}
