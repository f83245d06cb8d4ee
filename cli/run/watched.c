/* How a process that is not our child ends. */
#include "cli/run/run.h"
#include "core/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel's numbers, which old headers lack. Fields of /proc/PID/stat are counted from the one after the name. */
enum {
    PIDFD_OPEN = 434,
    INFO_OF_EXIT = 1 << 3,
    STATE_FIELD = 0,
    FLAGS_FIELD = 6,
    THREADS_FIELD = 17,
    STATUS_FIELD = 49,
    FLAG_EXITING = 4
};

typedef struct {
    uint64_t wanted;
    uint32_t others[13];
    int32_t status;
} PidfdInfo;

Watched watched_self(void) {
    return (Watched){open("/proc/self", O_PATH | O_CLOEXEC), (int)syscall(PIDFD_OPEN, getpid(), 0)};
}

/* Empty once its parent has waited for it. */
static StringList stat_fields(Arena *arena, Watched process) {
    char line[2048] = "";
    int file = openat(process.folder, "stat", O_RDONLY | O_CLOEXEC);
    const char *name_end = file >= 0 && read(file, line, sizeof line - 1) > 0 ? strrchr(line, ')') : NULL;
    if (file >= 0) {
        close(file);
    }
    return text_split(arena, name_end ? name_end + 1 : "", " ");
}

Life watched_life(Watched process, int *status) {
    SCOPED_ARENA(arena);
    StringList fields = stat_fields(&arena, process);
    if (fields.count <= STATUS_FIELD) {
        PidfdInfo info = {.wanted = INFO_OF_EXIT};
        ioctl(process.pidfd, _IOWR(0xFF, 11, PidfdInfo), &info);
        *status = info.status;
        return ENDED;
    }
    if (!(strtoul(fields.items[FLAGS_FIELD], NULL, 10) & FLAG_EXITING)) {
        return STILL_RUNNING;
    }
    *status = (int)strtol(fields.items[STATUS_FIELD], NULL, 10);
    bool is_zombie = strchr("ZX", *fields.items[STATE_FIELD]);
    return is_zombie && strtol(fields.items[THREADS_FIELD], NULL, 10) <= 1 ? ENDED : ENDING;
}

static bool has_as(Watched process, const char *descriptor, const struct stat *file) {
    struct stat theirs;
    if (fstatat(process.folder, descriptor, &theirs, 0) != 0) {
        return errno != ENOENT;
    }
    return theirs.st_dev == file->st_dev && theirs.st_ino == file->st_ino;
}

bool watched_has_open(Watched process, const struct stat *file) {
    if (has_as(process, "fd/2", file)) {
        return true;
    }
    SCOPED_ARENA(arena);
    StringList descriptors = folder_names(&arena, text_format(&arena, "/proc/self/fd/%d/fd", process.folder));
    FOR_EACH (descriptor, descriptors) {
        if (has_as(process, text_format(&arena, "fd/%s", *descriptor), file)) {
            return true;
        }
    }
    return false;
}
