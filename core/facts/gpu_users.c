#include "core/facts/gpu_users.h"

#include "core/base/clock.h"
#include "core/facts/file.h"
#include "core/facts/root.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_USERS_SHOWN = 4,
    SEARCH_MILLISECONDS = 20
};

/* Every process with a context has this node open; nvidia-smi and display servers do not. */
static bool uses_cuda(Arena *arena, const char *pid, uint64_t deadline) {
    static const char node[] = "/dev/nvidia-uvm";
    StringList descriptors = folder_names(arena, text_format(arena, "/proc/%s/fd", pid), NULL);
    for (size_t i = 0; i < descriptors.count && clock_milliseconds() < deadline; i++) {
        char target[sizeof node] = "";
        const char *link = text_format(arena, "/proc/%s/fd/%s", pid, descriptors.items[i]);
        if (readlink(link, target, sizeof target - 1) > 0 && strcmp(target, node) == 0) {
            return true;
        }
    }
    return false;
}

static const char *name_of(Arena *arena, uint32_t pid) {
    const char *name = file_text(arena, text_format(arena, "/proc/%u/comm", pid));
    return name ? text_trim(arena, name) : NULL;
}

bool pids_are_the_hosts(Arena *arena) {
    /* Linux gives its first PID namespace a fixed number. */
    const char *own = root_link_target(arena, NULL, "/proc/self/ns/pid");
    return own && strcmp(own, "pid:[4026531836]") == 0;
}

bool gpu_memory_matches(const GpuMemory *memory, uint64_t total) {
    return memory->total && (!total || memory->total - memory->total / 5 < total);
}

static int largest_first(const void *left, const void *right) {
    const GpuUser *one = left;
    const GpuUser *other = right;
    return (one->size < other->size) - (one->size > other->size);
}

GpuUsers gpu_users_of(Arena *arena, const GpuMemory *memory) {
    uint64_t deadline = clock_milliseconds() + SEARCH_MILLISECONDS;
    bool are_ours = pids_are_the_hosts(arena);
    GpuUsers users = {0};
    for (size_t i = 0; i < memory->count && i < MOST_GPU_USERS; i++) {
        GpuShare share = memory->shares[i];
        bool is_own = share.pid == (uint32_t)getpid();
        /* In a container, the host's number may be that of an innocent process here. */
        bool is_seen = are_ours || uses_cuda(arena, text_format(arena, "%u", share.pid), deadline);
        LIST_PUSH(arena, &users, (GpuUser){share.pid, share.size, is_seen ? name_of(arena, share.pid) : NULL, is_own});
    }
    LIST_SORT(users, largest_first);
    return users;
}

const char *gpu_user_text(Arena *arena, const GpuUser *user) {
    return user->name ? text_format(arena, "%s (pid %u)", user->name, user->pid)
                      : text_format(arena, "a process that is not visible from here (pid %u)", user->pid);
}

StringList other_gpu_users(Arena *arena) {
    uint64_t deadline = clock_milliseconds() + SEARCH_MILLISECONDS;
    StringList users = {0};
    StringList entries = folder_names(arena, "/proc", NULL);
    FOR_EACH (pid, entries) {
        long number = strtol(*pid, NULL, 10);
        if (users.count == MOST_USERS_SHOWN || clock_milliseconds() >= deadline) {
            break;
        }
        GpuUser user = {.pid = (uint32_t)number};
        if (number && number != getpid() && uses_cuda(arena, *pid, deadline) &&
            (user.name = name_of(arena, user.pid))) {
            LIST_PUSH(arena, &users, gpu_user_text(arena, &user));
        }
    }
    return users;
}
