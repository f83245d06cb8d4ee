/* From a record's communicators to what the other ranks are compared with. */
#pragma once

#include "cli/inspect/sites.h"
#include "core/facts/activity.h"

/* `now` is by the record's clock. The arena owns what is added to the activity. */
void memberships_read(Arena *arena, SiteReader *sites, const ProcessRecord *record, uint64_t now, Activity *activity);
