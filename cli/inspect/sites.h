/* From another process's call sites to the user's lines. */
#pragma once

#include "core/facts/record.h"
#include "core/facts/running.h"
#include "core/facts/user_frame.h"

typedef struct {
    EntryId site;
    UserLine line;
} KnownSite;

/* It remembers its answers, as debug information is slow to read. The arena owns them. */
typedef struct {
    Arena *arena;
    const RunningProcess *process;
    LIST_OF(KnownSite) known;
} SiteReader;

/* `kernel` is the mangled name of what the site launches, or NULL. */
UserLine site_read(SiteReader *reader, const ProcessRecord *record, EntryId site, const char *kernel);

/* With its types if this machine has libstdc++, and otherwise without. NULL gives NULL. */
Demangle name_readable;
