/* Setting up and closing NCCL's communicators. Its collectives are rows of functions.def. */
#include "core/base/clock.h"
#include "shim/gather/library_versions.h"
#include "shim/hooks/call.h"
#include "shim/hooks/hooks.h"
#include "shim/process/pointers.h"
#include "shim/record/communicators.h"

#include <sys/param.h>
#include <unistd.h>

/* NCCL starts CUDA itself if the program has not, and that wait should be seen too. */
static HookEntry enter_set_up(void) {
    HookEntry entry = call_enter();
    entry.is_a_wait = record_is_ready() && waits_begin(WAIT_FOR_RANKS);
    return entry;
}

static int leave_set_up(HookEntry entry, CommunicatorSlot *slot, int result, const void *caller, Details details) {
    communicators_note_joined(slot, result);
    nccl_answered(entry.binding, caller);
    return call_leave_quietly(entry, result) ? 0 : call_leave_slowly(entry, result, caller, &details);
}

/* A tracer that stands between the program and NCCL makes the call a second time, which is no wait of its own. */
static CommunicatorSlot *join(HookEntry entry, void **out, const NcclUniqueId *id, int rank, int count) {
    return entry.is_a_wait ? communicators_join(out, hash_add(0, id, sizeof *id), rank, count) : NULL;
}

int hook_ncclCommInitRank(void **out, int count, NcclUniqueId id, int rank) {
    HookEntry entry = enter_set_up();
    CommunicatorSlot *slot = join(entry, out, &id, rank, count);
    return leave_set_up(entry, slot, REAL(entry, ncclCommInitRank)(out, count, id, rank), CALLER, (Details){0});
}

int hook_ncclCommInitRankConfig(void **out, int count, NcclUniqueId id, int rank, void *config) {
    HookEntry entry = enter_set_up();
    CommunicatorSlot *slot = join(entry, out, &id, rank, count);
    int result = REAL(entry, ncclCommInitRankConfig)(out, count, id, rank, config);
    return leave_set_up(entry, slot, result, CALLER, (Details){0});
}

int hook_ncclCommInitRankScalable(void **out, int count, int rank, int id_count, NcclUniqueId *ids, void *config) {
    HookEntry entry = enter_set_up();
    NcclUniqueId first;
    CommunicatorSlot *slot = memory_read(ids, &first, sizeof first) ? join(entry, out, &first, rank, count) : NULL;
    int result = REAL(entry, ncclCommInitRankScalable)(out, count, rank, id_count, ids, config);
    return leave_set_up(entry, slot, result, CALLER, (Details){0});
}

int hook_ncclCommSplit(void *parent, int colour, int key, void **out, void *config) {
    HookEntry entry = enter_set_up();
    CommunicatorSlot *slot = entry.is_a_wait ? communicators_split(out, parent, colour) : NULL;
    int result = REAL(entry, ncclCommSplit)(parent, colour, key, out, config);
    return leave_set_up(entry, slot, result, CALLER, (Details){0});
}

/* All its ranks are in this process, so none can fail to join. */
int hook_ncclCommInitAll(void **out, int count, const int *devices) {
    HookEntry entry = enter_set_up();
    int result = REAL(entry, ncclCommInitAll)(out, count, devices);
    uint64_t id = hash_word(hash_word(clock_milliseconds(), (uintptr_t)out), (uint64_t)getpid());
    for (int rank = 0; result == 0 && entry.is_a_wait && rank < MIN(count, RECORD_COMMUNICATORS); rank++) {
        communicators_note_joined(communicators_join(out + rank, id, rank, count), 0);
    }
    return leave_set_up(entry, NULL, result, CALLER, (Details){ARGUMENTS(out, count, devices)});
}

int hook_ncclCommDestroy(void *communicator) {
    HookEntry entry = call_enter_wait(WAIT_FOR_RANKS);
    CommunicatorSlot *slot = communicators_close(communicator);
    int result = REAL(entry, ncclCommDestroy)(communicator);
    communicators_note_closed(slot);
    return CALL_LEAVE(entry, result);
}

int hook_ncclCommAbort(void *communicator) __attribute__((alias("hook_ncclCommDestroy")));

int hook_ncclGroupEnd(void) {
    HookEntry entry = call_enter_wait(WAIT_FOR_RANKS);
    int result = REAL(entry, ncclGroupEnd)();
    communicators_group_ended(result);
    return CALL_LEAVE(entry, result);
}

/* A communicator that fails in the background reports that here, and so does one that is still being set up. */
int hook_ncclCommGetAsyncError(void *communicator, int *out) {
    HookEntry entry = call_enter();
    int result = REAL(entry, ncclCommGetAsyncError)(communicator, out);
    int answer = result ? result : *out;
    CommunicatorSlot *slot = answer ? NULL : communicators_find(communicator);
    if (slot) {
        RELAXED_STORE(slot->is_set_up, true);
    }
    waits_note_answer(WAIT_FOR_RANKS, answer != NCCL_IN_PROGRESS);
    CALL_LEAVE(entry, answer);
    return result;
}

/* A framework may ask for the version, dislike it, and never make a communicator. */
int hook_ncclGetVersion(int *out) {
    HookEntry entry = call_enter();
    int result = REAL(entry, ncclGetVersion)(out);
    nccl_answered(entry.binding, CALLER);
    return CALL_LEAVE(entry, result);
}
