#include "cli/check/skeleton.h"

#include "cli/check/fatbins.h"
#include "core/formats/cubin.h"
#include "core/formats/elf.h"

#include <sys/mman.h>
#include <sys/param.h>

/* Together these bound the memory, as each mark that is kept takes a page. */
enum {
    LARGEST_RANGE = 8 << 20,
    MOST_OF_A_MARK = 1000
};

typedef struct {
    uint64_t start;
    uint64_t size;
} Range;

/* Bytes that are known by their look, as their place is not: names in string tables, and wrappers. */
static const struct {
    Needle needle;
    size_t kept; /* 0 for the file name of a library */
} marks[] = {
    {NEEDLE(".nv_fatbin\0", 2), sizeof ".nv_fatbin"},
    {NEEDLE("__nv_relfatbin\0", 3), sizeof "__nv_relfatbin"},
    {NEEDLE(".nvFatBinSegment\0", 2), sizeof ".nvFatBinSegment"},
    {NEEDLE(LINKED_WRAPPER_MAGIC, 0), WRAPPER_SIZE},
    {NEEDLE("lib", 2), 0},
};

struct Skeleton {
    uint8_t *memory;
    size_t reserved;
    bool failed;
    Range ranges[3];
    size_t marks_kept[COUNT_OF(marks)];
};

static void unmap(void *memory) {
    Skeleton *skeleton = memory;
    if (skeleton->memory) {
        munmap(skeleton->memory, skeleton->reserved);
    }
}

static bool reserve(Skeleton *skeleton, uint64_t size) {
    if (size > skeleton->reserved && !skeleton->failed) {
        size += LARGEST_RANGE;
        void *memory = skeleton->memory ? mremap(skeleton->memory, skeleton->reserved, size, MREMAP_MAYMOVE)
                                        : mmap(NULL, size, PROT_READ | PROT_WRITE,
                                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        skeleton->failed = memory == MAP_FAILED;
        if (!skeleton->failed) {
            madvise(memory, size, MADV_NOHUGEPAGE);
            skeleton->memory = memory;
            skeleton->reserved = size;
        }
    }
    return !skeleton->failed;
}

static void keep(Skeleton *skeleton, uint64_t offset, Bytes bytes) {
    if (bytes.size && reserve(skeleton, offset + bytes.size)) {
        memcpy(skeleton->memory + offset, bytes.data, bytes.size);
    }
}

static Range dynamic_segment(const ElfFile *elf) {
    for (size_t i = 0; i < elf->header.e_phnum; i++) {
        Elf64_Phdr segment;
        bytes_read(bytes_from(elf->bytes, elf->header.e_phoff), i * sizeof segment, &segment, sizeof segment);
        if (segment.p_type == PT_DYNAMIC) {
            return (Range){segment.p_offset, MIN(segment.p_filesz, LARGEST_RANGE)};
        }
    }
    return (Range){0};
}

Skeleton *skeleton_new(Arena *arena, Bytes head) {
    ElfFile elf;
    Image cubin;
    elf_open(head, &elf);
    Skeleton *skeleton = arena_defer(arena, sizeof *skeleton, unmap);
    /* A cubin's notes come before its code. */
    skeleton->ranges[0] = (Range){0, cubin_read(head, &cubin) ? LARGEST_RANGE : head.size};
    skeleton->ranges[1] = dynamic_segment(&elf);
    skeleton->ranges[2] =
        (Range){elf.header.e_shoff, elf.header.e_shnum ? elf.header.e_shnum * sizeof(Elf64_Shdr) : LARGEST_RANGE};
    return skeleton;
}

/* With its NUL; 0 if the bytes are not such a name. */
static size_t library_name_size(Bytes bytes) {
    const char *name = bytes_string(bytes_at_most(bytes, SKELETON_LOOKAHEAD), 0);
    return name && strstr(name, ".so") && !strpbrk(name, " /") ? strlen(name) + 1 : 0;
}

static void keep_marks(Skeleton *skeleton, size_t index, uint64_t offset, Bytes view, size_t size) {
    size_t at = 0;
    while (skeleton->marks_kept[index] < MOST_OF_A_MARK &&
           (at = needle_find(marks[index].needle, view, at, size)) < size) {
        size_t kept = marks[index].kept ? marks[index].kept : library_name_size(bytes_from(view, at));
        keep(skeleton, offset + at, bytes_slice(view, at, kept));
        skeleton->marks_kept[index] += kept > 0;
        at++;
    }
}

void skeleton_pass(Skeleton *skeleton, uint64_t offset, Bytes view, size_t size) {
    for (const Range *range = skeleton->ranges; range < skeleton->ranges + COUNT_OF(skeleton->ranges); range++) {
        uint64_t start = MAX(range->start, offset);
        if (start < offset + size && start - range->start < range->size) {
            uint64_t end = MIN(range->start + range->size, offset + size);
            keep(skeleton, start, bytes_slice(view, start - offset, end - start));
        }
    }
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        keep_marks(skeleton, i, offset, view, size);
    }
}

Bytes skeleton_bytes(Skeleton *skeleton, uint64_t file_size) {
    return reserve(skeleton, file_size) ? bytes_of(skeleton->memory, file_size) : (Bytes){0};
}
