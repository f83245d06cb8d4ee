#include "shim/record/call.h"

bool call_does_work(const Call *call) {
    switch (call->function->role) {
    case ROLE_CONTEXT:
    case ROLE_ALLOCATE:
    case ROLE_PIN:
    case ROLE_LAUNCH:
    case ROLE_GRAPH_LAUNCH:
    case ROLE_LOAD:
    case ROLE_WORK:
    case ROLE_HANDLE:
    case ROLE_OPERATION:
        return !call->details.may_probe;
    default:
        return call->details.makes_context;
    }
}

const uint64_t *call_argument(const Call *call, const char *name) {
    const char *names = call->details.arguments ? call_parameters(call->function->name) : "";
    for (size_t i = 0; *names; i++) {
        size_t length = strcspn(names, " ");
        if (length == strlen(name) && strncmp(names, name, length) == 0) {
            return &call->details.arguments[i];
        }
        names += length + (names[length] == ' ');
    }
    return NULL;
}

bool call_is_one_of_several(const Call *call) {
    enum {
        DEFAULT_ALGORITHM = -1,
        DEFAULT_TENSOR_ALGORITHM = 99
    };
    const uint64_t *number = call_argument(call, "algo");
    const uint64_t *pointer = call_argument(call, "algo_pointer");
    return call->function->role == ROLE_TRY || (pointer && *pointer) ||
           (number && (int)*number != DEFAULT_ALGORITHM && (int)*number != DEFAULT_TENSOR_ALGORITHM);
}
