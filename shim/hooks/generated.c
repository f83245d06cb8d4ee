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
#define HAND(api, name, since, role)
#define WRAP(api, name, since, role, parameters, arguments, ...)                                                       \
    int hook_##name parameters {                                                                                       \
        Entry entry = call_enter();                                                                                    \
        uint64_t began = API_##api == API_DRIVER && ROLE_##role == ROLE_LOOKUP ? clock_milliseconds() : 0;             \
        int result = ((__typeof__(hook_##name) *)call_target(entry))arguments;                                         \
        if (API_##api == API_DRIVER && result == 0) {                                                                  \
            note_success(ROLE_##role, (Details){__VA_ARGS__}, began);                                                  \
        }                                                                                                              \
        return CALL_LEAVE(entry, result, __VA_ARGS__);                                                                 \
    }
#include "shim/interpose/functions.def"
/* NOLINTEND(bugprone-macro-parentheses) */
