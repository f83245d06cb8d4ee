/* Where a process runs: its files, its variables, and the kind of host. Results belong to the host's arena. */
#pragma once

#include "core/facts/root.h"

typedef struct {
    Arena *arena;
    const Root *root;       /* a tree, or NULL for this machine */
    StringList environment; /* "NAME=value"; of two with one name, the later counts */
    const char *process;    /* whose variables those are, as /proc names it */
} Host;

typedef enum {
    CONTAINER_NONE,
    CONTAINER_DOCKER,
    CONTAINER_PODMAN,
    CONTAINER_KUBERNETES,
    CONTAINER_APPTAINER,
    CONTAINER_OTHER,
} Container;

typedef struct {
    Container container;
    bool is_singularity; /* Apptainer's sibling, which has a command of its own */
    bool slurm;
    bool wsl;
    bool jetson;
    const char *kernel;       /* its release; NULL if /proc does not show it */
    const char *system;       /* "Ubuntu 24.04.1 LTS", or NULL */
    const char *distribution; /* "ubuntu", or "" */
} HostPlatform;

Host host_of_this_process(Arena *arena);

/* The variables are those of the tree's proc/self/environ or proc/1/environ, if it has one. For /proc/PID/root,
 * they are that process's. A tree in memory brings its own. */
Host host_of_tree(Arena *arena, const Root *root);

/* Another process, with the variables that it was started with. */
Host host_of_process(Arena *arena, const Root *root, int pid);

/* This process, likewise. */
Host host_with_first_variables(Arena *arena);

/* NULL if it is not set. */
const char *host_variable(const Host *host, const char *name);

/* The command line of its process, without the program's name. */
StringList host_arguments(const Host *host);

/* The start of a file, followed by a NUL; empty if it cannot be read. */
Bytes host_bytes(const Host *host, const char *path, size_t limit);

/* A small file without its surrounding space; NULL if it cannot be read. */
const char *host_text(const Host *host, const char *path);

/* What follows `label` on the line of `text` that starts with it, trimmed. NULL if there is none, or no text. */
const char *labelled_value(Arena *arena, const char *text, const char *label);

HostPlatform platform_detect(const Host *host);

/* "Docker container, WSL", "no container". */
const char *platform_text(Arena *arena, HostPlatform platform);
