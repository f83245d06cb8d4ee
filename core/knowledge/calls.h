/* NVIDIA's functions by name: whose they are, what they are for, and what their arguments mean. Results are static. */
#pragma once

#include "core/knowledge/statuses.h"

/* What a call is for, which decides how a failure is read and when it is said. */
typedef enum {
    ROLE_OTHER,
    ROLE_INIT,
    ROLE_CONTEXT,
    ROLE_ALLOCATE,
    ROLE_PIN, /* allocates the host's memory */
    ROLE_FREE,
    ROLE_LAUNCH,
    ROLE_GRAPH_LAUNCH,
    ROLE_LOAD,
    ROLE_LOOKUP,
    ROLE_WORK, /* copies, waits and the like */
    ROLE_QUERY,
    ROLE_LAST_ERROR,
    ROLE_ERROR_TEXT,
    ROLE_HANDLE,
    ROLE_COMPILE,
    ROLE_OPERATION, /* a library's work, for which programs have no second choice */
    ROLE_TRY,       /* healthy programs make it with one algorithm or input after another, until one works */
    ROLE_UNWATCHED  /* what it returns is no status, or its arguments are unknown */
} CallRole;

static inline bool role_asks_for_memory(CallRole role) {
    return role == ROLE_ALLOCATE || role == ROLE_PIN;
}

typedef struct {
    const char *prefix; /* of its functions, which go on with a capital letter */
    const char *file;   /* how the names of the files that export them start */
    Api api;
} CallFamily;

/* NULL if the name is not like NVIDIA's, or is that of a question which programs ask all the time and whose failure
 * is an answer. It calls nothing that could take a lock. */
const CallFamily *call_family(const char *name);

/* Whether the file is one of the libraries that such functions belong to, other than the driver and the runtime. */
bool file_is_a_watched_library(const char *path);

CallRole call_role(const char *name);

/* The names of its integer and pointer parameters, in order and separated by spaces, with "_" for one that tells
 * nothing. Empty if they are unknown. shim/gather/arguments.c shows each by the form of its name. */
const char *call_parameters(const char *name);
