#include "shim/process/objects.h"

#include "core/base/file.h"
#include "shim/process/dynamic.h"
#include "shim/process/listing.h"

#include <stdlib.h>
#include <sys/auxv.h>

void objects_visit(bool (*visit)(const Object *object, void *context), void *context) {
    size_t position = 0;
    bool goes_on = true;
    for (Listed *listed; goes_on && (listed = listing_pin_next(&position));) {
        goes_on = visit(listed_object(listed), context);
        listing_unpin(listed);
    }
}

/* Room for the copies, taken before the visit. */
typedef struct {
    ObjectList objects;
    char *room;
    size_t size;
    size_t used;
} Snapshot;

/* Counts what does not fit, so that the next try can make room for it. */
static void *take(Snapshot *snapshot, const void *data, size_t size) {
    size_t start = snapshot->used;
    snapshot->used += (size + 7) & ~(size_t)7;
    if (snapshot->used > snapshot->size) {
        return NULL;
    }
    return data ? memcpy(snapshot->room + start, data, size) : snapshot->room + start;
}

static const char *take_string(Snapshot *snapshot, const char *string) {
    return take(snapshot, string, strlen(string) + 1);
}

static bool copy_object(const Object *object, void *context) {
    Snapshot *snapshot = context;
    LiveTables dynamic = dynamic_of(object);
    Object copy = *object;
    copy.path = take_string(snapshot, object->path);
    copy.soname = take_string(snapshot, dynamic.soname);
    copy.segments = take(snapshot, object->segments, object->segment_count * sizeof *object->segments);
    copy.needed.items = (const char **)take(snapshot, NULL, dynamic.needed_count * sizeof(char *));
    for (const Elf64_Dyn *entry = dynamic.entries; entry && entry->d_tag != DT_NULL; entry++) {
        const char *name = entry->d_tag == DT_NEEDED ? take_string(snapshot, dynamic.names + entry->d_un.d_val) : NULL;
        if (name && copy.needed.items) {
            copy.needed.items[copy.needed.count++] = name;
        } else if (entry->d_tag == DT_RPATH || entry->d_tag == DT_RUNPATH) {
            *(entry->d_tag == DT_RPATH ? &copy.rpath : &copy.runpath) =
                take_string(snapshot, dynamic.names + entry->d_un.d_val);
        }
    }
    if (snapshot->objects.count < snapshot->objects.capacity) {
        snapshot->objects.items[snapshot->objects.count] = copy;
    }
    snapshot->objects.count++;
    return true;
}

static const char *executable_path(Arena *arena) {
    static const char link[] = "/proc/self/exe";
    const char *path = path_resolve(arena, link);
    return path != link ? path : (const char *)getauxval(AT_EXECFN);
}

static int in_load_order(const void *left, const void *right) {
    return ((const Object *)left)->serial < ((const Object *)right)->serial ? -1 : 1;
}

ObjectList objects_loaded(Arena *arena) {
    enum {
        TYPICAL_COUNT = 64,
        TYPICAL_SIZE = 64 << 10
    };
    Snapshot snapshot = {.objects.count = TYPICAL_COUNT, .used = TYPICAL_SIZE};
    do {
        size_t capacity = snapshot.objects.count + TYPICAL_COUNT;
        size_t size = snapshot.used + TYPICAL_SIZE;
        snapshot = (Snapshot){.objects = {arena_alloc(arena, capacity * sizeof(Object)), 0, capacity},
                              .room = arena_alloc(arena, size),
                              .size = size};
        objects_visit(copy_object, &snapshot);
    } while (snapshot.used > snapshot.size || snapshot.objects.count > snapshot.objects.capacity);
    qsort(snapshot.objects.items, snapshot.objects.count, sizeof(Object), in_load_order);
    snapshot.objects.items[0].path = executable_path(arena);
    return snapshot.objects;
}

typedef struct {
    const Object *object;
    void (*inspect)(const Object *object, void *context);
    void *context;
    jmp_buf *out_of_memory;
    bool ran_out;
} Inspection;

static bool inspect_if_same(const Object *object, void *context) {
    Inspection *inspection = context;
    const Object *wanted = inspection->object;
    if (object->serial != wanted->serial) {
        return true;
    }
    if (setjmp(*inspection->out_of_memory) == 0) {
        inspection->inspect(wanted, inspection->context);
    } else {
        inspection->ran_out = true;
    }
    return false;
}

void object_inspect(Arena *arena, const Object *object, void (*inspect)(const Object *object, void *context),
                    void *context) {
    /* A jump straight out of the visit would leave the file pinned. */
    jmp_buf outside;
    memcpy(outside, *arena->out_of_memory, sizeof outside);
    Inspection inspection = {object, inspect, context, arena->out_of_memory, false};
    objects_visit(inspect_if_same, &inspection);
    memcpy(*arena->out_of_memory, outside, sizeof outside);
    if (inspection.ran_out) {
        longjmp(*arena->out_of_memory, 1);
    }
}

const Object *object_at(ObjectList objects, const void *address) {
    FOR_EACH (object, objects) {
        if (object_segment_at(object, address)) {
            return object;
        }
    }
    return NULL;
}

const Object *object_named(ObjectList objects, const char *soname_or_file_prefix) {
    FOR_EACH (object, objects) {
        if (text_starts_with(object->soname, soname_or_file_prefix) ||
            text_starts_with(path_name(object->path), soname_or_file_prefix)) {
            return object;
        }
    }
    return NULL;
}
