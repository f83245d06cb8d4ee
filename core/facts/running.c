#include "core/facts/running.h"

#include "core/facts/file.h"
#include "core/facts/record_layout.h"
#include "core/facts/root.h"
#include "core/knowledge/sonames.h"

#include <errno.h>
#include <time.h>
#include <unistd.h>

/* Fields of /proc/PID/stat, counted from the one after the name. */
enum {
    STATE_FIELD = 0,
    PARENT_FIELD = 1,
    FLAGS_FIELD = 6,
    START_FIELD = 19,
    FLAG_EXITING = 4,
    FLAG_FORKED_WITHOUT_EXEC = 0x40,
    MAPS_LIMIT = 256 << 20,
    COMMAND_LIMIT = 4096
};

#define DELETED " (deleted)"
#define RECORD_FILE "/memfd:" RECORD_MAGIC

static const char *proc_path(Arena *arena, int pid, const char *name) {
    return text_format(arena, "/proc/%d/%s", pid, name);
}

static const char *proc_link(Arena *arena, int pid, const char *name) {
    return root_link_target(arena, NULL, proc_path(arena, pid, name));
}

/* False if it has gone, or is ending. */
static bool read_stat(Arena *arena, RunningProcess *process) {
    const char *line = file_text(arena, proc_path(arena, process->pid, "stat"));
    const char *start = line ? strchr(line, '(') : NULL;
    const char *end = start ? strrchr(start, ')') : NULL;
    StringList fields = text_split(arena, end ? end + 1 : NULL, " ");
    if (fields.count <= START_FIELD) {
        return false;
    }
    process->name = text_of_bytes(arena, bytes_of(start + 1, (size_t)(end - start) - 1));
    process->state = *fields.items[STATE_FIELD];
    process->parent = (int)strtol(fields.items[PARENT_FIELD], NULL, 10);
    process->started = strtoull(fields.items[START_FIELD], NULL, 10);
    unsigned long flags = strtoul(fields.items[FLAGS_FIELD], NULL, 10);
    process->is_a_plain_fork = flags & FLAG_FORKED_WITHOUT_EXEC;
    return !strchr("ZX", process->state) && !(flags & FLAG_EXITING);
}

typedef struct {
    Arena *arena;
    RunningProcess *process;
    const char *prefix; /* that a chroot puts before its paths; may be empty */
} MapsReader;

static const char *inner_path(const MapsReader *reader, const char *path, bool *is_replaced) {
    size_t skipped = strlen(reader->prefix);
    path += text_starts_with(path, reader->prefix) && path[skipped] == '/' ? skipped : 0;
    *is_replaced = text_ends_with(path, DELETED);
    return text_of_bytes(reader->arena, bytes_of(path, strlen(path) - (*is_replaced ? strlen(DELETED) : 0)));
}

static void add_mapping(const char *line, void *context) {
    MapsReader *reader = context;
    const char *permissions = strchr(line, ' ');
    const char *path = strchr(line, '/');
    if (!path || !permissions || strlen(permissions) < sizeof " rwx") {
        return;
    }
    reader->process->maps_a_record |= text_starts_with(path, RECORD_FILE);
    if (permissions[3] == 'x') {
        LoadedFile file;
        file.path = inner_path(reader, path, &file.is_replaced);
        if (!LIST_FIND(known, reader->process->files, strcmp(known->path, file.path) == 0)) {
            LIST_PUSH(reader->arena, &reader->process->files, file);
        }
    }
}

static void read_descriptors(Arena *arena, RunningProcess *process) {
    const char *folder = proc_path(arena, process->pid, "fd");
    StringList numbers = folder_names(arena, folder, NULL);
    FOR_EACH (number, numbers) {
        char target[64] = "";
        if (readlink(text_format(arena, "%s/%s", folder, *number), target, sizeof target - 1) < 0) {
            continue;
        }
        /* A child that has only just forked still has its parent's. */
        if (process->maps_a_record && text_starts_with(target, RECORD_FILE)) {
            process->record = (int)strtol(*number, NULL, 10);
        } else if (text_matches("/dev/nvidia[0-9]* /dev/dxg /dev/nvgpu/* /dev/nvhost-ctrl-gpu", target)) {
            strings_add_once(arena, &process->devices, text_copy(arena, target));
        }
    }
}

/* A container may have a clock of its own. */
static int64_t clock_offset(Arena *arena, const char *path) {
    StringList parts = text_split(arena, labelled_value(arena, file_text(arena, path), "monotonic"), " ");
    return parts.count == 2 ? strtoll(parts.items[0], NULL, 10) * 1000 + strtoll(parts.items[1], NULL, 10) / 1000000
                            : 0;
}

/* Rounded up, so that a file that was written just before the start counts as older. */
static time_t time_of_start(const RunningProcess *process) {
    struct timespec up;
    clock_gettime(CLOCK_BOOTTIME, &up);
    return time(NULL) - up.tv_sec + (time_t)(process->started / (uint64_t)sysconf(_SC_CLK_TCK)) + 2;
}

time_t running_began(Arena *arena, int pid) {
    RunningProcess process = {.pid = pid};
    return read_stat(arena, &process) ? time_of_start(&process) : time(NULL);
}

bool running_is_a_plain_fork(Arena *arena, int pid) {
    RunningProcess process = {.pid = pid};
    return read_stat(arena, &process) && process.is_a_plain_fork;
}

static void read_details(Arena *arena, RunningProcess *process, const char *prefix) {
    int pid = process->pid;
    const char *mounts = proc_link(arena, pid, "ns/mnt");
    const char *own_mounts = root_link_target(arena, NULL, "/proc/self/ns/mnt");
    bool has_own_root = *prefix || (mounts && own_mounts && strcmp(mounts, own_mounts) != 0);
    process->host =
        host_of_process(arena, root_in_folder(arena, has_own_root ? proc_path(arena, pid, "root") : NULL), pid);
    const char *program = proc_link(arena, pid, "exe");
    process->program = inner_path(&(MapsReader){arena, process, prefix}, program ? program : "", &(bool){false});
    file_read(arena, proc_path(arena, pid, "cmdline"), COMMAND_LIMIT, &process->command);
    process->clock_ahead =
        clock_offset(arena, proc_path(arena, pid, "timens_offsets")) - clock_offset(arena, "/proc/self/timens_offsets");
    process->began = time_of_start(process);
    read_descriptors(arena, process);
}

static bool has_cuda(const RunningProcess *process) {
    return process->maps_a_record || LIST_FIND(file, process->files, cuda_library_of(path_name(file->path))) ||
           running_file(process, "libcuda.so*");
}

static RunningProcess *read_process(Arena *arena, int pid, bool only_with_cuda) {
    RunningProcess *process = ARENA_NEW(arena, RunningProcess);
    *process = (RunningProcess){.pid = pid, .error = ESRCH, .record = -1};
    struct stat folder;
    if (stat(proc_path(arena, pid, ""), &folder) != 0 || !read_stat(arena, process)) {
        return process;
    }
    process->user = folder.st_uid;
    const char *root = proc_link(arena, pid, "root");
    MapsReader reader = {arena, process, root && strcmp(root, "/") != 0 ? root : ""};
    if (!file_each_line(arena, proc_path(arena, pid, "maps"), MAPS_LIMIT, add_mapping, &reader)) {
        process->error = errno == EACCES || errno == EPERM ? EACCES : ESRCH;
    } else if (!only_with_cuda || has_cuda(process)) {
        process->error = 0;
        read_details(arena, process, reader.prefix);
    }
    return process;
}

RunningProcess *running_read(Arena *arena, int pid) {
    return read_process(arena, pid, false);
}

static int by_pid(const void *left, const void *right) {
    return (*(RunningProcess *const *)left)->pid - (*(RunningProcess *const *)right)->pid;
}

RunningProcesses running_with_cuda(Arena *arena, uid_t user) {
    RunningProcesses found = {0};
    const char *this_program = path_resolve(arena, "/proc/self/exe");
    StringList numbers = folder_names(arena, "/proc", "[1-9]*");
    FOR_EACH (number, numbers) {
        int pid = (int)strtol(*number, NULL, 10);
        struct stat folder;
        if (stat(proc_path(arena, pid, ""), &folder) != 0 || folder.st_uid != user) {
            continue;
        }
        Arena *own = arena_child(arena);
        RunningProcess *process = read_process(own, pid, true);
        if (process->error || strcmp(process->program, this_program) == 0) {
            arena_release(own);
        } else {
            LIST_PUSH(arena, &found, process);
        }
    }
    LIST_SORT(found, by_pid);
    return found;
}

const LoadedFile *running_file(const RunningProcess *process, const char *patterns) {
    return LIST_FIND(file, process->files, text_matches(patterns, file->path));
}

char running_state_now(const RunningProcess *process) {
    SCOPED_ARENA(scratch);
    RunningProcess now = {.pid = process->pid};
    if (!read_stat(&scratch, &now) || now.started != process->started) {
        return '\0';
    }
    return now.state;
}

RunningThreads running_threads(Arena *arena, const RunningProcess *process) {
    RunningThreads threads = {0};
    const char *folder = proc_path(arena, process->pid, "task");
    StringList numbers = folder_names(arena, folder, NULL);
    FOR_EACH (number, numbers) {
        SCOPED_ARENA(scratch);
        const char *status = file_text(&scratch, text_format(&scratch, "%s/%s/status", folder, *number));
        StringList ids = text_split(&scratch, labelled_value(&scratch, status, "NSpid:"), " \t");
        const char *state = labelled_value(&scratch, status, "State:");
        const char *name = labelled_value(&scratch, status, "Name:");
        LIST_PUSH(arena, &threads,
                  (RunningThread){(uint32_t)strtoul(ids.count ? ids.items[ids.count - 1] : *number, NULL, 10),
                                  strtol(*number, NULL, 10) == process->pid, state && *state == 'R',
                                  text_copy(arena, name ? name : *number)});
    }
    return threads;
}
