#include "shim/process/listing.h"

#include "core/base/clock.h"
#include "core/base/text.h"
#include "shim/process/lasting.h"
#include "shim/process/link_maps.h"
#include "shim/process/live_tables.h"
#include "shim/process/object_copy.h"
#include "shim/process/pages.h"
#include "shim/process/pins.h"

#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MOST_FILES = 4096,
    LONGEST_WAIT_MILLISECONDS = 10000
};

/* Written only with the loader locked. A file that has ended keeps its entry until the loader drops it. */
struct Listed {
    Pins pins;
    Pins readers; /* open while the file's own memory may be read */
    const struct link_map *_Atomic map;
    _Atomic uint64_t serial;
    atomic_bool has_ended;
    bool never_ends;
    bool awaits_its_turn; /* it was listed when another file of the same dlopen was ready */
    bool still_loaded;
    const char *live_path;
    const Elf64_Phdr *live_segments;
    Object object;
    void *room; /* of the copy; the next file in this entry uses it again */
    size_t room_size;
};

unsigned listing_files_ended;

static Listed files[MOST_FILES];
static atomic_size_t file_count;
static const struct link_map *first_map;
static uint64_t last_serial;
static _Atomic uint64_t last_of_first_update;
static atomic_bool is_updating;
static bool is_forked;

Listed *listing_pin_next(size_t *position) {
    while (*position < file_count) {
        Listed *listed = &files[(*position)++];
        if (pins_take(&listed->pins)) {
            if (!listed->has_ended) {
                return listed;
            }
            listing_unpin(listed);
        }
    }
    return NULL;
}

void listing_unpin(Listed *listed) {
    if (pins_drop(&listed->pins)) {
        pins_vacate(&listed->pins);
    }
}

const Object *listed_object(const Listed *listed) {
    return &listed->object;
}

bool listed_can_be_kept(const Listed *listed) {
    return listed->readers & PINS_OPEN;
}

/* If a dlopen fails after one of its files was listed, the loader unmaps that file without calling __cxa_finalize. */
static bool is_still_mapped(const Listed *listed) {
    return listed->never_ends || (page_is_readable(listed->live_segments) &&
                                  memcmp(listed->live_segments, listed->object.segments, sizeof(Elf64_Phdr)) == 0);
}

bool listed_keep_loaded(Listed *listed) {
    if (!pins_take(&listed->readers)) {
        return false;
    }
    if (!is_still_mapped(listed)) {
        listed_let_go(listed);
        return false;
    }
    return true;
}

/* The count may be 0 already: a fork empties it, even if this thread was one of the readers. */
void listed_let_go(Listed *listed) {
    unsigned seen = listed->readers;
    while ((seen & PINS_COUNT) && !atomic_compare_exchange_weak(&listed->readers, &seen, seen - 1)) {
    }
}

bool listing_has(uint64_t serial) {
    for (size_t i = 0; i < file_count; i++) {
        if (files[i].serial == serial) {
            return true;
        }
    }
    return false;
}

bool listing_knows(const void *handle) {
    for (size_t i = 0; i < file_count; i++) {
        if (files[i].map == handle) {
            return !files[i].has_ended;
        }
    }
    return false;
}

Listed *listing_pin_at(const void *address) {
    size_t position = 0;
    Listed *listed = NULL;
    while ((listed = listing_pin_next(&position)) && !object_segment_at(&listed->object, address)) {
        listing_unpin(listed);
    }
    return listed;
}

bool listing_began_with(const void *address) {
    Listed *listed = listing_pin_at(address);
    bool began = listed && listed->object.serial <= last_of_first_update;
    if (listed) {
        listing_unpin(listed);
    }
    return began;
}

/* The wait has a limit, as a signal handler may have stopped a reader. It avoids nanosleep, which can be cancelled. */
static void wait_for_readers(Listed *listed) {
    pins_close(&listed->readers);
    uint64_t deadline = listed->readers & PINS_COUNT ? clock_milliseconds() + LONGEST_WAIT_MILLISECONDS : 0;
    while ((listed->readers & PINS_COUNT) && clock_milliseconds() < deadline) {
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 50000}, NULL);
    }
}

void listing_file_ends(const void *address) {
    Listed *listed = listing_pin_at(address);
    if (!listed) {
        return;
    }
    if (!listed->never_ends) {
        listed->has_ended = true;
        __atomic_fetch_add(&listing_files_ended, 1, __ATOMIC_RELAXED);
        wait_for_readers(listed);
    }
    listing_unpin(listed);
}

bool listing_start(void) {
    first_map = link_maps_start();
    return first_map;
}

/* Files mostly come in the order of their entries, so the search starts after the last match. */
static Listed *entry_of(const struct link_map *map, size_t *hint) {
    Object live = link_map_object(map);
    size_t count = file_count;
    for (size_t step = 0; step < count; step++) {
        Listed *listed = &files[(*hint + step) % count];
        if (listed->map == map && listed->live_segments == live.segments && listed->live_path == live.path &&
            listed->object.base == live.base) {
            *hint = (size_t)(listed - files) + 1;
            return listed;
        }
    }
    return NULL;
}

/* An entry's room at least doubles, so little is left behind. */
static bool copy_into(Listed *listed, const Object *live) {
    size_t needed = object_copy(live, &listed->object, listed->room, listed->room_size);
    if (needed <= listed->room_size) {
        return true;
    }
    needed += listed->room_size;
    void *room = lasting_alloc(needed);
    if (room) {
        listed->room = room;
        listed->room_size = needed;
        object_copy(live, &listed->object, room, needed);
    }
    return room;
}

/* NULL if there is no room. */
static Listed *add(const struct link_map *map, bool never_ends) {
    Object live = link_map_object(map);
    live.serial = ++last_serial;
    Listed *listed = files;
    while (listed < files + MOST_FILES && !pins_claim(&listed->pins)) {
        listed++;
    }
    if (listed == files + MOST_FILES) {
        return NULL;
    }
    if (!copy_into(listed, &live)) {
        pins_vacate(&listed->pins);
        return NULL;
    }
    listed->readers = 0;
    listed->has_ended = false;
    listed->never_ends = never_ends;
    listed->live_path = live.path;
    listed->live_segments = live.segments;
    listed->serial = live.serial;
    listed->map = map;
    pins_open(&listed->pins);
    if (listed >= files + file_count) {
        file_count = (size_t)(listed - files) + 1;
    }
    return listed;
}

static void drop_unloaded(void) {
    for (size_t i = 0; i < file_count; i++) {
        Listed *listed = &files[i];
        if (!listed->still_loaded && pins_take(&listed->pins)) {
            __atomic_fetch_add(&listing_files_ended, 1, __ATOMIC_RELAXED);
            listed->map = NULL;
            listed->serial = 0;
            pins_close(&listed->readers);
            pins_close(&listed->pins);
            listing_unpin(listed);
        }
        listed->still_loaded = false;
    }
}

/* At a fork, another thread may have been halfway through undoing a dlopen that failed. */
static bool may_be_added(const struct link_map *map, const void *ready) {
    return link_map_object(map).segment_count && (ready || !is_forked || page_is_readable(map->l_ld));
}

/* Returns whether the file was noticed. */
static bool update_file(const struct link_map *map, bool never_ends, const void *ready, Notice *notice, size_t *hint) {
    Listed *listed = entry_of(map, hint);
    bool is_new = !listed || (listed->has_ended && ready && object_segment_at(&listed->object, ready));
    if (is_new) {
        listed = may_be_added(map, ready) ? add(map, never_ends) : NULL;
    }
    if (!listed) {
        return false;
    }
    /* A file that was listed in the middle of its dlopen may have had slots that were still empty. */
    bool is_ready = ready && object_segment_at(&listed->object, ready);
    bool is_due = is_new || (is_ready && !listed->awaits_its_turn);
    listed->awaits_its_turn = !is_ready && (is_new ? ready != NULL : listed->awaits_its_turn);
    listed->still_loaded = true;
    if (is_due && notice(&listed->object, !never_ends) && !listed_can_be_kept(listed)) {
        pins_open(&listed->readers);
    }
    return is_due;
}

bool listing_update(const void *ready, Notice *notice) {
    if (atomic_exchange(&is_updating, true)) {
        return false;
    }
    bool noticed_any = false;
    size_t hint = 0;
    /* All that comes before the loader itself was loaded with the program. */
    uintptr_t loader = getauxval(AT_BASE);
    bool with_program = true;
    for (const struct link_map *map = first_map; map; map = map->l_next) {
        noticed_any |= update_file(map, with_program, ready, notice, &hint);
        with_program &= loader && map->l_addr != loader;
    }
    drop_unloaded();
    if (!last_of_first_update) {
        last_of_first_update = last_serial;
    }
    is_updating = false;
    return noticed_any;
}

bool listing_any_exports(const char *file_prefix, const char *name) {
    for (const struct link_map *map = first_map; map; map = map->l_next) {
        if (map->l_name && text_starts_with(path_name(map->l_name), file_prefix) && may_be_added(map, NULL)) {
            Object object = link_map_object(map);
            if (object_function(&object, name)) {
                return true;
            }
        }
    }
    return false;
}

void *listing_only_export(const char *name, StringList sonames) {
    void *function = NULL;
    size_t exporters = 0;
    for (const struct link_map *map = first_map; map; map = map->l_next) {
        Object object = link_map_object(map);
        if (may_be_added(map, NULL) && object_exports(&object, name)) {
            exporters++;
            function = strings_contain(sonames, live_tables_of(&object).soname) ? object_function(&object, name) : NULL;
        }
    }
    return exporters == 1 ? function : NULL;
}

void listing_after_fork(void) {
    is_forked = true;
    is_updating = false;
    for (size_t i = 0; i < file_count; i++) {
        if (files[i].readers & PINS_COUNT) {
            files[i].readers &= ~(unsigned)PINS_COUNT;
        }
    }
}
