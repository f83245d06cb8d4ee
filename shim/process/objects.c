#include "shim/process/objects.h"

#include "core/base/file.h"
#include "shim/process/dynamic.h"

#include <link.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

static pthread_rwlock_t visits = PTHREAD_RWLOCK_INITIALIZER;
static __thread bool forking __attribute__((tls_model("initial-exec")));

void objects_before_fork(void) {
    pthread_rwlock_wrlock(&visits);
    forking = true;
}

void objects_after_fork(bool in_child) {
    forking = false;
    if (in_child) {
        /* The lock remembers its writer by a thread id that the child no longer has. */
        pthread_rwlock_init(&visits, NULL);
    } else {
        pthread_rwlock_unlock(&visits);
    }
}

typedef struct {
    bool (*visit)(const Object *object, void *context);
    void *context;
} Visitor;

static int visit_one(struct dl_phdr_info *info, size_t size, void *data) {
    (void)size;
    const Visitor *visitor = data;
    Object object = {.path = info->dlpi_name ? info->dlpi_name : "",
                     .base = info->dlpi_addr,
                     .segments = info->dlpi_phdr,
                     .segment_count = info->dlpi_phnum,
                     .ever_added = info->dlpi_adds,
                     .ever_removed = info->dlpi_subs};
    return !visitor->visit(&object, visitor->context);
}

void objects_visit(bool (*visit)(const Object *object, void *context), void *context) {
    /* Another library's fork handler may come here while ours holds the lock. */
    bool locked = !forking && pthread_rwlock_rdlock(&visits) == 0;
    dl_iterate_phdr(visit_one, &(Visitor){visit, context});
    if (locked) {
        pthread_rwlock_unlock(&visits);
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
    if (object->base != wanted->base || object->segment_count != wanted->segment_count ||
        memcmp(object->segments, wanted->segments, wanted->segment_count * sizeof *wanted->segments) != 0) {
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
    /* A jump straight out of the visit would leave the loader locked. */
    jmp_buf outside;
    memcpy(outside, *arena->out_of_memory, sizeof outside);
    Inspection inspection = {object, inspect, context, arena->out_of_memory, false};
    objects_visit(inspect_if_same, &inspection);
    memcpy(*arena->out_of_memory, outside, sizeof outside);
    if (inspection.ran_out) {
        longjmp(*arena->out_of_memory, 1);
    }
}

const Elf64_Phdr *object_segment_at(const Object *object, const void *address) {
    for (size_t i = 0; i < object->segment_count; i++) {
        const Elf64_Phdr *segment = &object->segments[i];
        if (segment->p_type == PT_LOAD && (uintptr_t)address - object->base - segment->p_vaddr < segment->p_memsz) {
            return segment;
        }
    }
    return NULL;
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

void *object_address(const Object *object, uintptr_t offset) {
    return (void *)(object->base + offset);
}

Bytes object_segment_bytes(const Object *object, const Elf64_Phdr *segment) {
    bool readable = segment->p_type == PT_LOAD && (segment->p_flags & PF_R);
    return readable ? bytes_of(object_address(object, segment->p_vaddr), segment->p_filesz) : (Bytes){0};
}

/* The loader protects the whole pages of the RELRO range and leaves its last, partial page writable. */
static bool is_in_relro(const Object *object, uintptr_t page, uintptr_t page_size) {
    for (size_t i = 0; i < object->segment_count; i++) {
        const Elf64_Phdr *segment = &object->segments[i];
        uintptr_t start = object->base + segment->p_vaddr;
        if (segment->p_type == PT_GNU_RELRO && page + page_size > start &&
            page + page_size <= start + segment->p_memsz) {
            return true;
        }
    }
    return false;
}

bool object_write(const Object *object, void *address, uintptr_t word) {
    const Elf64_Phdr *segment = object_segment_at(object, address);
    if (!segment) {
        return false;
    }
    uintptr_t page_size = (uintptr_t)getpagesize();
    char *page = (char *)address - (uintptr_t)address % page_size;
    bool read_only = !(segment->p_flags & PF_W) || is_in_relro(object, (uintptr_t)page, page_size);
    int protection = PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0);
    if (read_only && mprotect(page, page_size, protection | PROT_WRITE) != 0) {
        return false;
    }
    __atomic_store_n((uintptr_t *)address, word, __ATOMIC_RELEASE);
    if (read_only) {
        mprotect(page, page_size, protection);
    }
    return true;
}
