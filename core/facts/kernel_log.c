#include "core/facts/kernel_log.h"

#include "core/facts/file.h"
#include "core/facts/root.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/sysmacros.h>
#include <time.h>

enum {
    KMSG_MAJOR = 1,
    KMSG_MINOR = 11,
    FIRST_USER_PRIORITY = 8, /* what a program writes to the log has a facility above the kernel's 0 */
    MOST_HEAD_START = 60000, /* the log's clock starts earlier in the boot than the others */
    LOG_LIMIT = 64 << 20
};

typedef struct {
    Arena *arena;
    XidList xids; /* with their times in place of their ages */
    uint64_t newest;
} LogReading;

/* "PRIORITY,SEQUENCE,MICROSECONDS,FLAGS;TEXT" */
static void read_record(const char *record, void *context) {
    LogReading *reading = context;
    char *end = NULL;
    unsigned long priority = strtoul(record, &end, 10);
    const char *time = end > record && *end == ',' ? strchr(end + 1, ',') : NULL;
    const char *text = time ? strchr(time, ';') : NULL;
    if (!text) {
        return;
    }
    uint64_t milliseconds = strtoull(time + 1, NULL, 10) / 1000;
    reading->newest = MAX(reading->newest, milliseconds);
    Xid xid;
    if (priority < FIRST_USER_PRIORITY && text_starts_with(text + 1, "NVRM:") &&
        (strstr(text, "Xid") || strstr(text, "fallen off")) && xid_line_parse(reading->arena, text + 1, &xid)) {
        xid.age_milliseconds = milliseconds;
        LIST_PUSH(reading->arena, &reading->xids, xid);
    }
}

/* NTP steers CLOCK_MONOTONIC, which therefore drifts from the log's clock by seconds a day. It steers neither that one
 * nor the raw one. */
static uint64_t unsteered_milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

static uint64_t uptime_of_tree(Arena *arena, const Root *root) {
    const char *uptime = root_text(arena, root, "/proc/uptime");
    return uptime ? strtoull(uptime, NULL, 10) * 1000 : 0;
}

KernelLog kernel_log_read(Arena *arena, const Root *root) {
    const char *path = root_host_path(arena, root, "/dev/kmsg");
    struct stat status;
    if (!path || stat(path, &status) != 0) {
        return (KernelLog){.error = errno};
    }
    /* Containers put /dev/null or a console there, and merely opening some devices has effects. */
    bool is_copy = S_ISREG(status.st_mode);
    if (!is_copy && !(S_ISCHR(status.st_mode) && status.st_rdev == makedev(KMSG_MAJOR, KMSG_MINOR))) {
        return (KernelLog){.error = ENOENT};
    }
    LogReading reading = {.arena = arena};
    if (!file_each_line(arena, path, LOG_LIMIT, read_record, &reading)) {
        return (KernelLog){.error = errno};
    }
    uint64_t now = root && is_copy ? uptime_of_tree(arena, root) : unsteered_milliseconds();
    FOR_EACH (xid, reading.xids) {
        xid->age_milliseconds = MAX(now, reading.newest) - xid->age_milliseconds;
    }
    return (KernelLog){.xids = reading.xids, .ages_are_doubtful = reading.newest > now + MOST_HEAD_START};
}
