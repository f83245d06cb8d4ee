/* The Xids in the kernel's log. Reading never waits, and leaves no descriptor open. The arena owns the results. */
#pragma once

#include "core/facts/root.h"
#include "core/formats/xid_line.h"

typedef struct {
    int error;              /* 0 if the log was read; EPERM for most users, and ENOENT in most containers */
    bool ages_are_doubtful; /* the log's clock is far ahead of ours, so an Xid may be much older than it seems */
    XidList xids;           /* oldest first */
} KernelLog;

/* `root` is as in core/facts/root.h. A plain file in place of /dev/kmsg is read as a copy of it. */
KernelLog kernel_log_read(Arena *arena, const Root *root);
