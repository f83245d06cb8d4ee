#include "shim/process/listing.h"

#include "shim/interpose/next.h"
#include "shim/process/dynamic.h"
#include "shim/process/pages.h"
#include "shim/process/pins.h"

#include <link.h>
#include <sys/auxv.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    MOST_FILES = 4096
};

typedef enum {
    NEVER_ENDS,
    TELLS_OF_ITS_END, /* through our __cxa_finalize, as all files do that a compiler's driver linked */
    ENDS_UNSEEN       /* linked without start files, or opened with RTLD_DEEPBIND */
} Ending;

/* Written only with the loader locked. A file that has ended keeps its slot, closed, until the loader drops it. */
struct Listed {
    Pins pins;
    const struct link_map *_Atomic map;
    _Atomic uint64_t serial;
    atomic_uintptr_t start;
    atomic_uintptr_t end;
    _Atomic Ending ending;
    bool awaits_its_turn; /* it was listed when another file of the same dlopen was ready */
    bool still_loaded;
    Object object;
    Elf64_Phdr first_segment;
};

/* What glibc keeps beyond the public part of a link_map. */
typedef struct {
    const Elf64_Phdr *segments;
    Elf64_Addr entry;
    Elf64_Half segment_count;
} MapTail;

extern const Elf64_Ehdr own_header __asm__("__ehdr_start") __attribute__((visibility("hidden")));
void own_finalize(void *handle) __asm__("__cxa_finalize");

static Listed files[MOST_FILES];
static atomic_size_t file_count;
static const struct link_map *first_map;
static size_t tail_offset;
static uint64_t last_serial;
static _Atomic uint64_t last_of_first_update;
static atomic_bool is_updating;
static atomic_uint closers;
static atomic_uint readers_of_unseen;
static atomic_bool is_exiting;
static bool is_forked;
static __thread unsigned own_pins __attribute__((tls_model("initial-exec")));

static const MapTail *tail_of(const struct link_map *map) {
    return (const MapTail *)((const char *)map + tail_offset);
}

static bool holds(const Listed *listed, const void *address) {
    return (uintptr_t)address >= listed->start && (uintptr_t)address < listed->end;
}

/* A fork empties the counts, even of a pin that this thread still has. */
static void count_down(atomic_uint *count) {
    unsigned seen = *count;
    while ((seen & PINS_COUNT) && !atomic_compare_exchange_weak(count, &seen, seen - 1)) {
    }
}

/* Not with nanosleep, where a thread can be cancelled. A signal handler must not wait for the thread that it is on. */
static void wait_for_readers(atomic_uint *count) {
    while ((*count & PINS_COUNT) && !own_pins) {
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 50000}, NULL);
    }
}

/* A dlclose that was called through the C library's own handle passes us by. */
static bool is_still_mapped(const Listed *listed) {
    return page_is_readable(listed->object.segments) &&
           memcmp(listed->object.segments, &listed->first_segment, sizeof listed->first_segment) == 0;
}

static bool pin(Listed *listed) {
    own_pins++;
    if (!pins_take(&listed->pins)) {
        own_pins--;
        return false;
    }
    if (listed->ending == ENDS_UNSEEN) {
        readers_of_unseen++;
        if (closers || !is_still_mapped(listed)) {
            listing_unpin(listed);
            return false;
        }
    }
    return true;
}

Listed *listing_pin_next(size_t *position) {
    while (*position < file_count) {
        Listed *listed = &files[(*position)++];
        if (pin(listed)) {
            return listed;
        }
    }
    return NULL;
}

void listing_unpin(Listed *listed) {
    if (listed->ending == ENDS_UNSEEN) {
        count_down(&readers_of_unseen);
    }
    count_down(&listed->pins);
    own_pins--;
}

const Object *listed_object(const Listed *listed) {
    return &listed->object;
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
            return files[i].pins & PINS_OPEN;
        }
    }
    return false;
}

/* Of those that are open. */
static Listed *file_at(const void *address) {
    for (size_t i = 0; i < file_count; i++) {
        if ((files[i].pins & PINS_OPEN) && holds(&files[i], address)) {
            return &files[i];
        }
    }
    return NULL;
}

bool listing_began_with(const void *address) {
    const Listed *listed = file_at(address);
    return listed && listed->serial <= last_of_first_update;
}

/* The shim's own entry shows where the tail lies, as its values are known. */
bool listing_start(void) {
    enum {
        FARTHEST_TAIL = 1024
    };
    Dl_info unused;
    const struct link_map *map = NULL;
    if (!next_functions()->dladdr1(&own_header, &unused, (void **)&map, RTLD_DL_LINKMAP)) {
        return false;
    }
    for (tail_offset = sizeof *map; tail_offset < FARTHEST_TAIL; tail_offset += sizeof(void *)) {
        const MapTail *tail = tail_of(map);
        if ((uintptr_t)tail->segments == (uintptr_t)&own_header + own_header.e_phoff &&
            tail->segment_count == own_header.e_phnum) {
            for (first_map = map; first_map->l_prev; first_map = first_map->l_prev) {
            }
            return true;
        }
    }
    return false;
}

/* Files mostly come in the order of their slots, so the search starts after the last match. */
static Listed *slot_of(const struct link_map *map, size_t *hint) {
    size_t count = file_count;
    for (size_t step = 0; step < count; step++) {
        Listed *listed = &files[(*hint + step) % count];
        if (listed->map == map && listed->object.segments == tail_of(map)->segments &&
            listed->object.path == map->l_name && listed->object.base == map->l_addr) {
            *hint = (size_t)(listed - files) + 1;
            return listed;
        }
    }
    return NULL;
}

static Ending ending_of(const Object *object) {
    void *const *slot = object_address_slot(object, "__cxa_finalize");
    return slot && *slot == (void *)own_finalize ? TELLS_OF_ITS_END : ENDS_UNSEEN;
}

static void note_extent(Listed *listed) {
    uintptr_t start = UINTPTR_MAX;
    uintptr_t end = 0;
    for (size_t i = 0; i < listed->object.segment_count; i++) {
        const Elf64_Phdr *segment = &listed->object.segments[i];
        if (segment->p_type == PT_LOAD) {
            start = MIN(start, segment->p_vaddr);
            end = MAX(end, segment->p_vaddr + segment->p_memsz);
        }
    }
    listed->start = listed->object.base + start;
    listed->end = listed->object.base + end;
}

/* NULL if there is no room. */
static Listed *add(const struct link_map *map, bool never_ends) {
    size_t index = 0;
    while (index < MOST_FILES && !pins_claim(&files[index].pins)) {
        index++;
    }
    if (index == MOST_FILES) {
        return NULL;
    }
    Listed *listed = &files[index];
    listed->object = (Object){.path = map->l_name,
                              .base = map->l_addr,
                              .segments = tail_of(map)->segments,
                              .segment_count = tail_of(map)->segment_count,
                              .serial = ++last_serial};
    listed->first_segment = listed->object.segments[0];
    listed->ending = never_ends ? NEVER_ENDS : ending_of(&listed->object);
    listed->serial = listed->object.serial;
    listed->map = map;
    note_extent(listed);
    pins_open(&listed->pins);
    if (index >= file_count) {
        file_count = index + 1;
    }
    return listed;
}

static void drop_unloaded(void) {
    for (size_t i = 0; i < file_count; i++) {
        Listed *listed = &files[i];
        if (listed->pins && !listed->still_loaded) {
            pins_close(&listed->pins);
            wait_for_readers(&listed->pins);
            listed->map = NULL;
            listed->serial = 0;
            pins_vacate(&listed->pins);
        }
        listed->still_loaded = false;
    }
}

/* At a fork, another thread may have been halfway through undoing a dlopen that failed. */
static bool may_be_added(const struct link_map *map, const void *ready) {
    return tail_of(map)->segment_count && (ready || !is_forked || page_is_readable(map->l_ld));
}

bool listing_update(const void *ready, void (*notice)(const Object *object)) {
    if (atomic_exchange(&is_updating, true)) {
        return false;
    }
    bool noticed_any = false;
    size_t hint = 0;
    /* All that comes before the loader itself was loaded with the program. */
    uintptr_t loader = getauxval(AT_BASE);
    bool with_program = true;
    for (const struct link_map *map = first_map; map; map = map->l_next) {
        Listed *listed = slot_of(map, &hint);
        bool is_loaded_again = listed && holds(listed, ready) && !(listed->pins & PINS_OPEN);
        bool is_new = !listed || is_loaded_again;
        if (is_new && (listed = may_be_added(map, ready) ? add(map, with_program) : NULL)) {
            listed->awaits_its_turn = ready != NULL;
        }
        /* A file that was listed in the middle of its dlopen may have had slots that were still empty. */
        if (listed && (is_new || (holds(listed, ready) && !listed->awaits_its_turn))) {
            notice(&listed->object);
            noticed_any = true;
        }
        if (listed) {
            listed->awaits_its_turn &= !holds(listed, ready);
            listed->still_loaded = true;
        }
        with_program &= loader && map->l_addr != loader;
    }
    drop_unloaded();
    if (!last_of_first_update) {
        last_of_first_update = last_serial;
    }
    is_updating = false;
    return noticed_any;
}

void listing_file_ends(const void *address) {
    Listed *listed = is_exiting ? NULL : file_at(address);
    if (listed && listed->ending == TELLS_OF_ITS_END) {
        pins_close(&listed->pins);
        wait_for_readers(&listed->pins);
    }
}

void listing_close_begins(void) {
    closers++;
    wait_for_readers(&readers_of_unseen);
}

void listing_close_ends(void) {
    closers--;
}

void listing_process_exits(void) {
    is_exiting = true;
}

/* A dlclose that was under way never ends here, so `closers` rightly stays as it is. */
void listing_after_fork(void) {
    is_forked = true;
    is_updating = false;
    readers_of_unseen = 0;
    for (size_t i = 0; i < file_count; i++) {
        if (files[i].pins & PINS_COUNT) {
            files[i].pins &= ~(unsigned)PINS_COUNT;
        }
    }
}
