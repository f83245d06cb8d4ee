#include "shim/record/captures.h"

#include "core/rules/captures.h"
#include "shim/process/ask_driver.h"
#include "shim/record/queues.h"
#include "shim/record/sites.h"

#include <sys/syscall.h>
#include <unistd.h>

unsigned captures_open;

#define FOR_EACH_CAPTURE(slot)                                                                                         \
    for (CaptureSlot * (slot) = the_record->captures; (slot) < the_record->captures + RECORD_CAPTURES; (slot)++)

/* cuda.h has only the newest form, which drivers before CUDA 12.3 lack. */
CUresult cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id, CUgraph *graph,
                                   const CUgraphNode **newest, size_t *count);

Capture capture_of(CUstream stream) {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    const CUgraphNode *newest = NULL;
    CUgraph graph = NULL;
    size_t count = 0;
    /* The legacy stream cannot be captured, and asking about it during a capture is an error. */
    if (stream == CU_STREAM_LEGACY ||
        QUICK_DRIVER(cuStreamGetCaptureInfo_v2, stream, &status, NULL, &graph, &newest, &count) != CUDA_SUCCESS) {
        return (Capture){0};
    }
    bool ends_in_one = status == CU_STREAM_CAPTURE_STATUS_ACTIVE && count == 1;
    return (Capture){status != CU_STREAM_CAPTURE_STATUS_NONE, status == CU_STREAM_CAPTURE_STATUS_INVALIDATED, graph,
                     ends_in_one ? *newest : NULL};
}

static uint32_t thread_id(void) {
    return (uint32_t)syscall(SYS_gettid);
}

static bool is_open(const CaptureSlot *slot) {
    return __atomic_load_n(&slot->key, __ATOMIC_ACQUIRE) > KEY_BEING_WRITTEN;
}

static void close_slots_of(uint64_t queue) {
    FOR_EACH_CAPTURE (slot) {
        __atomic_compare_exchange_n(&slot->key, &(uint64_t){queue}, 0, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    }
}

void captures_note_beginning(CUstream stream, CUstreamCaptureMode mode) {
    static uint64_t serials;
    __atomic_fetch_add(&captures_open, 1, __ATOMIC_RELAXED);
    if (!record_is_ready()) {
        return;
    }
    CallMark began = {.site = site_of_call(NULL), .thread = thread_id()};
    for (size_t tries = 0; tries < RECORD_CAPTURES; tries++) {
        uint64_t serial = __atomic_add_fetch(&serials, 1, __ATOMIC_RELAXED);
        CaptureSlot *slot = RECORD_SLOT(the_record->captures, serial, 0);
        if (record_take_slot(&slot->key, 0)) {
            CaptureSlot fresh = {
                KEY_BEING_WRITTEN, (uintptr_t)stream, context_of_thread(), serial, mode, began, {0}, {{0}}};
            memcpy(&slot->stream, &fresh.stream, sizeof fresh - sizeof fresh.key);
            record_publish_slot(&slot->key, queue_of(stream));
            return;
        }
    }
}

void captures_note_end(CUstream stream, int result) {
    bool has_ended = result == CUDA_SUCCESS || result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
                     result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED || result == CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
    unsigned open = RELAXED_LOAD(captures_open);
    while (has_ended && open &&
           !__atomic_compare_exchange_n(&captures_open, &open, open - 1, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
    if (has_ended && record_is_ready()) {
        close_slots_of(queue_of(stream));
    }
}

void captures_forget(CUcontext context) {
    if (!captures_may_be_open() || !record_is_ready()) {
        return;
    }
    FOR_EACH_CAPTURE (slot) {
        if (is_open(slot) && slot->context == (context ? (uintptr_t)context : context_of_thread())) {
            close_slots_of(RELAXED_LOAD(slot->key));
            __atomic_fetch_sub(&captures_open, 1, __ATOMIC_RELAXED);
        }
    }
}

/* The only one that this thread has open; otherwise NULL. */
static CaptureSlot *own_capture(void) {
    CaptureSlot *own = NULL;
    size_t count = 0;
    uint32_t thread = captures_may_be_open() && record_is_ready() ? thread_id() : 0;
    for (size_t i = 0; thread && i < RECORD_CAPTURES; i++) {
        if (is_open(&the_record->captures[i]) && the_record->captures[i].began.thread == thread) {
            own = &the_record->captures[i];
            count++;
        }
    }
    return count == 1 ? own : NULL;
}

void captures_note_wait(CUstream stream) {
    CaptureSlot *slot = own_capture();
    if (!slot || RELAXED_LOAD(slot->key) == queue_of(stream) || !capture_of(stream).is_open) {
        return;
    }
    ForkSlot *fork = ARRAY_FIND(known, slot->forks, known->queue == queue_of(stream));
    fork = fork ? fork : ARRAY_FIND(spare, slot->forks, !spare->queue || spare->has_event);
    if (fork && (fork->queue != queue_of(stream) || fork->has_event)) {
        *fork = (ForkSlot){queue_of(stream), site_of_call(NULL), false};
    }
}

void captures_note_mark(CUstream stream) {
    CaptureSlot *slot = own_capture();
    ForkSlot *fork = slot ? ARRAY_FIND(known, slot->forks, known->queue == queue_of(stream)) : NULL;
    if (fork) {
        fork->has_event = true;
    }
}

CallMark call_mark(const Call *call) {
    return (CallMark){record_intern_text(this_thread.outermost->function->name), call->site, thread_id(), call->result};
}

/* Another thread's own stream cannot be asked about, and only a global capture forbids things to other threads. */
static bool is_broken(const CaptureSlot *slot, uint32_t thread, int result) {
    CUstream stream = (CUstream)slot->stream;
    if (stream == CU_STREAM_PER_THREAD && slot->began.thread != thread) {
        return slot->mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
    }
    if (RELAXED_LOAD(slot->key) != queue_of(stream)) {
        return false;
    }
    /* If it is over already, this call was the one to end it. */
    Capture capture = capture_of(stream);
    return capture.is_broken ||
           (!capture.is_open && (slot->began.thread == thread || result == CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD));
}

void captures_note_failure(const Call *call) {
    if (!captures_may_be_open() || !call_is_cudas(call) || call->function->role == ROLE_LAST_ERROR ||
        call->result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED || !record_is_ready()) {
        return;
    }
    CallMark mark = call_mark(call);
    FOR_EACH_CAPTURE (slot) {
        bool could_have = result_is_about_capture(call->result) || slot->began.thread == mark.thread;
        if (is_open(slot) && !RELAXED_LOAD(slot->broken_by.result) && could_have &&
            is_broken(slot, mark.thread, mark.result) &&
            __atomic_compare_exchange_n(&slot->broken_by.result, &(int32_t){0}, mark.result, false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED)) {
            RELAXED_STORE(slot->broken_by.site, mark.site);
            RELAXED_STORE(slot->broken_by.thread, mark.thread);
            RELAXED_STORE(slot->broken_by.function, mark.function);
        }
    }
}

CaptureSlot capture_concerned(bool may_have_ended) {
    CaptureSlot best = {0};
    unsigned best_rank = 0;
    uint32_t thread = thread_id();
    for (size_t i = 0; the_record && i < RECORD_CAPTURES; i++) {
        CaptureSlot slot = the_record->captures[i];
        bool is_broken = slot.broken_by.function;
        bool is_own = slot.began.thread == thread || slot.broken_by.thread == thread;
        unsigned rank = is_open(&slot) ? 4 + 2 * is_own + is_broken : (may_have_ended && is_broken) * (1 + is_own);
        if (rank > best_rank || (rank && rank == best_rank && slot.serial > best.serial)) {
            best = slot;
            best_rank = rank;
        }
    }
    return best;
}
