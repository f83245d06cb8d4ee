/* The hooks of the WRAP, NOTE and FAST rows of functions.def, and the table of all its rows. */
#include "shim/fallback/loads.h"
#include "shim/gather/dumps.h"
#include "shim/gather/late_dumps.h"
#include "shim/hooks/call.h"
#include "shim/hooks/hooks.h"
#include "shim/process/python.h"
#include "shim/record/allocations.h"
#include "shim/record/captures.h"
#include "shim/record/collectives.h"
#include "shim/record/communicators.h"
#include "shim/record/graphs.h"
#include "shim/record/launches.h"
#include "shim/record/queues.h"

#define ORDINAL(number) .has_ordinal = true, .ordinal = (number)
#define FINDS(kind, out) .finds = HANDLE_##kind, .found = (void *const *)(out)
#define SHAPE(handle, gx, gy, gz, bx, by, bz, shared)                                                                  \
    .kernel = (handle), .has_shape = true, .shape = {{gx, gy, gz}, {bx, by, bz}, shared}

#define STREAM(stream) call_stream(entry, stream)

#define BEFOREHAND(statement) ((statement), 0)

/* For a call whose role does not show that it waits for the GPU. */
#define MAY_BLOCK (entry.is_a_wait = waits_begin(WAIT_FOR_GPU))
#define ANSWERED waits_note_answer(WAIT_POLLING, true)

#define COLLECTIVE(kind, root)                                                                                         \
    BEFOREHAND(collectives_note(communicator, STREAM(stream),                                                          \
                                (Collective){count, root, 0, COLLECTIVE_##kind, (uint8_t)type, false}))

#define NOTE_LAUNCH(kernel, stream, values, extra, ...)                                                                \
    (__builtin_expect(RELAXED_LOAD(fingerprints_are_kept), 0)                                                          \
         ? launches_note_arguments(kernel, STREAM(stream), &(Arguments){values, extra, {__VA_ARGS__}})                 \
         : launches_note_kernel(kernel, STREAM(stream)))

#define ANTICIPATE(kernel, stream)                                                                                     \
    (__builtin_expect(RELAXED_LOAD(python_is_readable), 0) ? launches_anticipate(kernel, STREAM(stream)) : (void)0)

/* A launch that blocks is noted beforehand, as its kernel's crash is the end of it. */
#define LAUNCH_BEGINS(kernel, stream, ...)                                                                             \
    (ANTICIPATE(kernel, stream),                                                                                       \
     __builtin_expect(RELAXED_LOAD(launches_block), 0) && (NOTE_LAUNCH(kernel, stream, __VA_ARGS__), true))
#define LAUNCH_MADE(kernel, stream, ...)                                                                               \
    before ? launches_note_blocking_end(STREAM(stream)) : NOTE_LAUNCH(kernel, stream, __VA_ARGS__)

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define HOOK(hook, enter, api, role, parameters, arguments, beginning, success, ...)                                   \
    __attribute__((noinline)) int hook parameters {                                                                    \
        HookEntry entry = enter;                                                                                       \
        call_note_beginning(API_##api, ROLE_##role, &entry);                                                           \
        bool is_lookup = API_##api == API_DRIVER && ROLE_##role == ROLE_LOOKUP;                                        \
        bool is_launch = API_##api == API_DRIVER && (ROLE_##role == ROLE_LAUNCH || ROLE_##role == ROLE_GRAPH_LAUNCH);  \
        uint64_t began = is_lookup ? load_lookup_begins((Details){__VA_ARGS__}.module) : 0;                            \
        UNUSED __auto_type before = beginning;                                                                         \
        if (is_launch) {                                                                                               \
            waits_note_launching(true);                                                                                \
        }                                                                                                              \
        int result = ((__typeof__(hook) *)call_target(entry))arguments;                                                \
        if (is_launch) {                                                                                               \
            waits_note_launching(false);                                                                               \
        }                                                                                                              \
        if (__builtin_expect(result == 0, 1)) {                                                                        \
            success;                                                                                                   \
        }                                                                                                              \
        if (is_lookup && result == 0) {                                                                                \
            load_looked_up((Details){__VA_ARGS__}, began);                                                             \
        }                                                                                                              \
        return CALL_LEAVE(entry, result, __VA_ARGS__);                                                                 \
    }
#define DIRECT_HOOK(hook, ...)                                                                                         \
    static Binding binding_of_##hook __attribute__((aligned(64)));                                                     \
    __attribute__((aligned(64))) static HOOK(hook, call_enter_with(&binding_of_##hook), __VA_ARGS__)
#define DIRECT_ENTRY(generic, hook) {(void *)generic, (void *)hook, &binding_of_##hook},

#define HAND(api, name, since, role)
#define NOTE(api, name, since, role, ...) HOOK(hook_##name, call_enter(), api, role, __VA_ARGS__)
#define FAST(api, name, since, role, ...)                                                                              \
    HOOK(hook_##name, call_enter(), api, role, __VA_ARGS__)                                                            \
    DIRECT_HOOK(first_##name, api, role, __VA_ARGS__)                                                                  \
    DIRECT_HOOK(second_##name, api, role, __VA_ARGS__)
#include "shim/interpose/functions.def"

const Function wrapped_functions[] = {
#define HAND(api, name, since, role) {#name, (void *)hook_##name, since, API_##api, ROLE_##role},
#define NOTE(api, name, since, role, ...) HAND(api, name, since, role)
#include "shim/interpose/functions.def"
};
const size_t wrapped_function_count = COUNT_OF(wrapped_functions);

/* Two for each: the default stream's form and the per-thread one. */
const DirectHook direct_hooks[] = {
#define HAND(...)
#define NOTE(...)
#define FAST(api, name, ...) DIRECT_ENTRY(hook_##name, first_##name) DIRECT_ENTRY(hook_##name, second_##name)
#include "shim/interpose/functions.def"
    {0}};
/* NOLINTEND(bugprone-macro-parentheses) */
