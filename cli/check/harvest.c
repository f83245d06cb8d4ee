#include "cli/check/harvest.h"

#define EACH_LIST(X) X(files) X(unread) X(libraries) X(excerpts) X(images)

HarvestMark harvest_mark(const Harvest *harvest) {
#define X(list) .list = harvest->list.count,
    return (HarvestMark){EACH_LIST(X)};
#undef X
}

void harvest_rewind(Harvest *harvest, HarvestMark mark){
#define X(list) harvest->list.count = mark.list;
    EACH_LIST(X)
#undef X
}

Harvest harvest_part(const Harvest *harvest, Share share) {
#define X(list)                                                                                                        \
    .list = {.items = share.from.list < share.to.list ? harvest->list.items + share.from.list : NULL,                  \
             .count = share.to.list - share.from.list},
    return (Harvest){EACH_LIST(X)};
#undef X
}

void harvest_append(Arena *arena, Harvest *harvest, Harvest more) {
#define X(list) LIST_APPEND(arena, &harvest->list, more.list)
    EACH_LIST(X)
#undef X
}

bool any_harmful(UnreadList unread) {
    return LIST_FIND(file, unread, !file->harmless);
}
