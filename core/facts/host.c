#include "core/facts/host.h"

#include "core/facts/file.h"
#include "core/facts/root.h"

#include <unistd.h>

enum {
    ENVIRONMENT_LIMIT = 1 << 20,
    ARGUMENTS_LIMIT = 1 << 20
};

Host host_of_this_process(Arena *arena) {
    Host host = {.arena = arena, .process = "self"};
    for (char **entry = environ; entry && *entry; entry++) {
        LIST_PUSH(arena, &host.environment, *entry);
    }
    return host;
}

/* In the root of a running process, "self" would be this one. */
static const char *environment_file(Arena *arena, const Root *root) {
    StringList parts = text_split(arena, root->folder, "/");
    if (text_starts_with(root->folder, "/proc/") && parts.count == 3 && strcmp(parts.items[2], "root") == 0) {
        return text_format(arena, "/proc/%s/environ", parts.items[1]);
    }
    const char *path = root_host_path(arena, root, "/proc/self/environ");
    return path ? path : root_host_path(arena, root, "/proc/1/environ");
}

/* A NUL must follow `contents`. */
static StringList split_at_nuls(Arena *arena, Bytes contents) {
    StringList strings = {0};
    for (size_t at = 0; at < contents.size; at += strlen((const char *)contents.data + at) + 1) {
        LIST_PUSH(arena, &strings, (const char *)contents.data + at);
    }
    return strings;
}

static Host host_with_variables(Arena *arena, const Root *root, const char *process, const char *path) {
    Host host = {.arena = arena, .root = root, .process = process};
    Bytes contents;
    if (path && file_read(arena, path, ENVIRONMENT_LIMIT, &contents)) {
        host.environment = split_at_nuls(arena, contents);
    }
    return host;
}

Host host_of_tree(Arena *arena, const Root *root) {
    return root->folder ? host_with_variables(arena, root, "self", environment_file(arena, root))
                        : (Host){arena, root, root->environment, "self"};
}

Host host_of_process(Arena *arena, const Root *root, int pid) {
    return host_with_variables(arena, root, text_format(arena, "%d", pid), text_format(arena, "/proc/%d/environ", pid));
}

Host host_with_first_variables(Arena *arena) {
    return host_with_variables(arena, NULL, "self", "/proc/self/environ");
}

const char *host_variable(const Host *host, const char *name) {
    const char *value = NULL;
    FOR_EACH (entry, host->environment) {
        if (text_starts_with(*entry, name) && (*entry)[strlen(name)] == '=') {
            value = *entry + strlen(name) + 1;
        }
    }
    return value;
}

Bytes host_bytes(const Host *host, const char *path, size_t limit) {
    const char *host_path = root_host_path(host->arena, host->root, path);
    Bytes contents;
    return host_path && file_read(host->arena, host_path, limit, &contents) ? contents : bytes_of_string("");
}

StringList host_arguments(const Host *host) {
    const char *path = text_format(host->arena, "/proc/%s/cmdline", host->process);
    StringList words = split_at_nuls(host->arena, host_bytes(host, path, ARGUMENTS_LIMIT));
    return LIST_FILTER(host->arena, word, words, word != words.items);
}

const char *host_text(const Host *host, const char *path) {
    const char *text = root_text(host->arena, host->root, path);
    return text ? text_trim(host->arena, text) : NULL;
}

const char *labelled_value(Arena *arena, const char *text, const char *label) {
    StringList lines = text_split(arena, text, "\n");
    const char **found = LIST_FIND(line, lines, text_starts_with(*line, label));
    return found ? text_trim(arena, *found + strlen(label)) : NULL;
}

static bool has(const Host *host, const char *path) {
    return root_exists(host->arena, host->root, path);
}

/* Docker comes last: its marker file can be baked into an image that something else runs. */
static Container container_of(const Host *host) {
    const char *named = host_variable(host, "container");
    if (host_variable(host, "APPTAINER_CONTAINER") || host_variable(host, "SINGULARITY_CONTAINER") ||
        has(host, "/.singularity.d")) {
        return CONTAINER_APPTAINER;
    }
    if (host_variable(host, "KUBERNETES_SERVICE_HOST") || has(host, "/var/run/secrets/kubernetes.io")) {
        return CONTAINER_KUBERNETES;
    }
    if (has(host, "/run/.containerenv") || (named && strcmp(named, "podman") == 0)) {
        return CONTAINER_PODMAN;
    }
    if (has(host, "/.dockerenv")) {
        return CONTAINER_DOCKER;
    }
    /* NVIDIA's images set this. Runtimes such as containerd and Enroot leave no mark of their own. */
    if (host_variable(host, "NVIDIA_REQUIRE_CUDA")) {
        return CONTAINER_OTHER;
    }
    named = named ? named : host_text(host, "/run/systemd/container");
    return named && *named && strcmp(named, "wsl") != 0 ? CONTAINER_OTHER : CONTAINER_NONE;
}

static const char *release_field(const Host *host, const char *label) {
    const char *value = labelled_value(host->arena, host_text(host, "/etc/os-release"), label);
    return value ? text_join(host->arena, text_split(host->arena, value, "\""), "") : NULL;
}

/* Microsoft's kernels run in ordinary virtual machines too, but NVIDIA's module never runs in WSL. */
static bool is_wsl(const Host *host, const char *kernel) {
    return (has(host, "/dev/dxg") || (kernel && (strcasestr(kernel, "microsoft") || strstr(kernel, "WSL")))) &&
           !has(host, "/proc/driver/nvidia/version");
}

HostPlatform platform_detect(const Host *host) {
    const char *kernel = host_text(host, "/proc/sys/kernel/osrelease");
    const char *distribution = release_field(host, "ID=");
    return (HostPlatform){
        .container = container_of(host),
        .is_singularity = host_variable(host, "SINGULARITY_CONTAINER") && !host_variable(host, "APPTAINER_CONTAINER"),
        .slurm = host_variable(host, "SLURM_JOB_ID") != NULL,
        .wsl = is_wsl(host, kernel),
        .jetson = has(host, "/etc/nv_tegra_release") || (kernel && strstr(kernel, "tegra")),
        .kernel = kernel,
        .system = release_field(host, "PRETTY_NAME="),
        .distribution = distribution ? distribution : "",
    };
}

const char *platform_text(Arena *arena, HostPlatform platform) {
    static const char *const containers[] = {"no container",   "Docker container",    "Podman container",
                                             "Kubernetes pod", "Apptainer container", "container"};
    return text_format(arena, "%s%s%s%s", containers[platform.container], platform.slurm ? ", Slurm job" : "",
                       platform.wsl ? ", WSL" : "", platform.jetson ? ", Jetson" : "");
}
