/* The hooks of the WRAP rows of functions.def. */
#include "shim/cuda/activity.h"
#include "shim/fallback/loads.h"
#include "shim/hooks/call.h"
#include "shim/hooks/hooks.h"
#include "shim/process/clock.h"

#define ORDINAL(number) .has_ordinal = true, .ordinal = (number)
#define FINDS(kind, out) .finds = HANDLE_##kind, .found = (void *const *)(out)
#define SHAPE(handle, gx, gy, gz, bx, by, bz, shared)                                                                  \
    .kernel = (handle), .has_shape = true, .shape = {{gx, gy, gz}, {bx, by, bz}, shared}

/* Everything reaches the driver in the end, so only its calls are noted. The role is a constant in each hook. */
__attribute__((always_inline)) static inline void note_success(Role role, Details details, uint64_t began) {
    if (role == ROLE_LAUNCH && !details.kernel_node) {
        activity_launched(details.kernel);
    } else if (role == ROLE_GRAPH_LAUNCH) {
        activity_launched(LAUNCHED_GRAPH);
    } else if (role == ROLE_ALLOCATE) {
        activity_allocated(details.size);
    } else if (role == ROLE_FREE) {
        activity_freed();
    } else if (role == ROLE_LOOKUP) {
        load_looked_up(details, began);
    }
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define HOOK(hook, enter, api, role, parameters, arguments, ...)                                                       \
    __attribute__((aligned(64))) int hook parameters {                                                                 \
        Entry entry = enter;                                                                                           \
        uint64_t began = API_##api == API_DRIVER && ROLE_##role == ROLE_LOOKUP ? clock_milliseconds() : 0;             \
        int result = ((__typeof__(hook) *)call_target(entry))arguments;                                                \
        if (API_##api == API_DRIVER && __builtin_expect(result == 0, 1)) {                                             \
            note_success(ROLE_##role, (Details){__VA_ARGS__}, began);                                                  \
        }                                                                                                              \
        return CALL_LEAVE(entry, result, __VA_ARGS__);                                                                 \
    }
#define DIRECT_HOOK(name, ...)                                                                                         \
    static Binding binding_of_##name __attribute__((aligned(64)));                                                     \
    static HOOK(name, call_enter_with(&binding_of_##name), __VA_ARGS__)

#define HAND(api, name, since, role)
#define WRAP(api, name, since, role, ...) HOOK(hook_##name, call_enter(), api, role, __VA_ARGS__)
#define FAST(api, name, since, role, ...)                                                                              \
    HOOK(hook_##name, call_enter(), api, role, __VA_ARGS__)                                                            \
    DIRECT_HOOK(first_##name, api, role, __VA_ARGS__)                                                                  \
    DIRECT_HOOK(second_##name, api, role, __VA_ARGS__)
#include "shim/interpose/functions.def"
#undef WRAP

/* Two for each: the default stream's form and the per-thread one. */
const DirectHook direct_hooks[] = {
#define WRAP(...)
#define FAST(api, name, ...)                                                                                           \
    {(void *)hook_##name, (void *)first_##name, &binding_of_first_##name},                                             \
        {(void *)hook_##name, (void *)second_##name, &binding_of_second_##name},
#include "shim/interpose/functions.def"
    {0}};
/* NOLINTEND(bugprone-macro-parentheses) */
