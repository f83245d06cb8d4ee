#include "shim/diagnose/refusals.h"

#include "core/rules/allocators.h"
#include "shim/diagnose/memory.h"
#include "shim/diagnose/repeats.h"
#include "shim/process/backtrace.h"
#include "shim/process/clock.h"
#include "shim/report/report.h"
#include "shim/shim.h"

#include <cuda.h>

enum {
    PATIENCE_MILLISECONDS = 2000,
    SMALLEST_FRACTION = 16, /* an allocator that asks for less than this part has turned to something else */
    LOOKS_AT_ONE_REQUEST = 3,
    THOROUGH_LOOKS = 8 /* each takes tens of milliseconds, and a healthy program may be refused at every step */
};

/* The request that this thread has yet to get. */
static __thread struct {
    Ticket ticket;
    uint64_t size;  /* as last asked for */
    unsigned times; /* that this size was refused */
    bool has_shrunk;
    bool could_be_freed;
    AllocatorHabits habits;
    uint64_t due;
    uint64_t paused_at;
} request __attribute__((tls_model("initial-exec")));

static bool asks_for_memory(const Call *call) {
    return call->function->role == ROLE_ALLOCATE || call->function->role == ROLE_PIN;
}

bool call_is_refusal(const Call *call) {
    return asks_for_memory(call) && call->result == CUDA_ERROR_OUT_OF_MEMORY && call->details.size <= INT64_MAX;
}

void refusal_forget(void) {
    memset(&request, 0, sizeof request);
    this_thread.was_refused = false;
}

static void recover(void) {
    held_drop_ticket(request.ticket);
    refusal_forget();
}

/* An allocator that can do without is expected to. Its finding is said only if the program fails first. */
static void give_up(void) {
    if (!request.habits.can_do_without) {
        held_release_ticket(request.ticket);
    }
    recover();
}

static void wait_until(uint64_t due) {
    request.due = due;
    request.paused_at = 0;
    held_set_due(request.ticket, due);
}

static StringList files_on_stack(Diagnosis *diagnosis) {
    Trace trace = backtrace_take();
    const Object *shim = diagnosis_object_at(diagnosis, (const void *)files_on_stack);
    StringList files = {0};
    for (size_t i = 0; i < trace.count; i++) {
        const Object *object = diagnosis_object_at(diagnosis, trace.frames[i]);
        if (object && object != shim) {
            LIST_PUSH(diagnosis->arena, &files, object->path);
        }
    }
    return files;
}

static void hold_finding(Diagnosis *diagnosis, void *context) {
    static atomic_uint looks;
    const Call *call = context;
    request.habits = allocator_habits(files_on_stack(diagnosis));
    bool is_thorough = !request.habits.can_do_without && looks < THOROUGH_LOOKS;
    looks += is_thorough;
    MemoryFacts facts = memory_facts(diagnosis, call);
    facts.other_users = is_thorough ? memory_other_users(diagnosis->arena) : (StringList){0};
    request.could_be_freed = memory_could_be_freed(&facts);
    Finding *finding = rule_out_of_memory(diagnosis->arena, &facts);
    finding->call = call_as_failed(call);
    if (is_thorough) {
        backtrace_add(finding, diagnosis_objects(diagnosis));
    } else {
        backtrace_add_caller(finding, diagnosis_objects(diagnosis), call->caller);
    }
    report_debug(diagnosis, "%s returned %d: %s", call->function->name, call->result, code_name(finding->code));
    Ticket older = request.ticket;
    request.ticket =
        report_hold_with_ticket(diagnosis, finding, request.habits.can_do_without ? HOLD_AS_SUSPECT : HOLD_AS_PENDING);
    held_drop_ticket(older);
}

void refusal_note(const Call *call) {
    uint64_t size = call->details.size;
    if (this_thread.was_refused && (size > request.size || request.habits.can_do_without)) {
        give_up();
    }
    /* Once one has been said, those that are just like an earlier one have nothing to add. */
    if (!this_thread.was_refused && report_has_said(CODE_OUT_OF_MEMORY) && !repeats_is_new(call)) {
        return;
    }
    request.has_shrunk |= size < request.size;
    request.times = size == request.size ? request.times + 1 : 1;
    request.size = size;
    this_thread.was_refused = true;
    /* The finding is about what was wanted first, and gives the GPU's state after the allocator's attempts to free. */
    if (!request.has_shrunk && request.times <= LOOKS_AT_ONE_REQUEST) {
        diagnosis_run(hold_finding, (void *)call);
    }
    wait_until(clock_milliseconds() + PATIENCE_MILLISECONDS);
    if (request.times > 1 && !request.has_shrunk && !request.could_be_freed) {
        give_up();
    }
}

static bool makes_up_for_the_request(uint64_t size) {
    return size >= request.size || (size >= request.size / SMALLEST_FRACTION && clock_milliseconds() < request.due);
}

void refusal_follow(const Call *call) {
    switch (call->function->role) {
    case ROLE_ALLOCATE:
    case ROLE_PIN:
        if (call->result == 0 && makes_up_for_the_request(call->details.size)) {
            recover();
        } else if (!call_is_refusal(call)) {
            give_up();
        }
        break;
    case ROLE_FREE:
        wait_until(clock_milliseconds() + PATIENCE_MILLISECONDS);
        break;
    case ROLE_WORK: /* an allocator may wait for the GPU, or move data off it, to make room */
        wait_until(request.due + (request.paused_at ? clock_milliseconds() - request.paused_at : 0));
        break;
    case ROLE_LAUNCH:
    case ROLE_GRAPH_LAUNCH:
    case ROLE_LOAD:
    case ROLE_LOOKUP:
    case ROLE_HANDLE:
    case ROLE_COMPILE:
        give_up();
        break;
    default:
        if (call->details.asks_what_is_free && request.habits.gives_up_with_a_query && !request.habits.can_do_without) {
            give_up();
        }
    }
}

void refusal_slow_call_begins(Role role) {
    if (this_thread.diagnosing) {
        return;
    }
    uint64_t now = clock_milliseconds();
    if (this_thread.was_refused && (role == ROLE_FREE || now < request.due)) {
        request.paused_at = now;
        held_set_due(request.ticket, UINT64_MAX);
    }
    held_release_overdue(now);
}

const char *refusal_text_is_read(const char *text, bool may_annotate) {
    bool has_tried_all = request.times > 1 || !request.could_be_freed;
    if (this_thread.was_refused && has_tried_all && !request.habits.retries_after_text) {
        give_up();
    }
    return may_annotate ? held_annotate(request.ticket, text) : text;
}

void refusal_is_final(void) {
    give_up();
}
