#include "cli/check/skeleton.h"

#include "cli/check/fatbins.h"
#include "cli/check/sparse.h"
#include "core/formats/cubin.h"
#include "core/formats/elf.h"

#include <sys/param.h>

/* These bound the memory. TensorFlow's symbol tables, the largest seen, take 63 MB. Each mark that is kept takes a
 * page. */
enum {
    LARGEST_RANGE = 8 << 20,
    LARGEST_TABLES = 96 << 20,
    MOST_KEPT = 160 << 20,
    MOST_ADDED_SEGMENTS = 8,
    MOST_OF_A_MARK = 1000,
    TELLING_RELOCATIONS = 4
};

typedef struct {
    uint64_t start;
    uint64_t size;
    uint64_t address; /* of a segment after the writable one; else 0 */
} Range;

typedef LIST_OF(Range) RangeList;

/* Bytes that are known by their look, as their place is not: the names of sections, and wrappers. */
static const struct {
    Needle needle;
    size_t kept;
} marks[] = {
    {NEEDLE(".nv_fatbin\0", 2), sizeof ".nv_fatbin"},
    {NEEDLE("__nv_relfatbin\0", 3), sizeof "__nv_relfatbin"},
    {NEEDLE(".nvFatBinSegment\0", 2), sizeof ".nvFatBinSegment"},
    {NEEDLE(LINKED_WRAPPER_MAGIC, 0), WRAPPER_SIZE},
};

struct Skeleton {
    Sparse *file;
    RangeList ranges; /* that are always kept */
    RangeList tables; /* that may hold the loader's tables; the first starts the file */
    Range dynamic;    /* until it has passed */
    uint64_t kept;
    size_t marks_kept[COUNT_OF(marks)];
};

/* Linkers put the loader's tables first. patchelf moves them to segments of their own, after the writable one. */
static void add_segments(Arena *arena, Skeleton *skeleton, const ElfFile *elf) {
    bool is_past_data = false;
    LIST_PUSH(arena, &skeleton->tables, (Range){0, elf->header.e_phnum ? LARGEST_TABLES : 0, 0});
    if (elf->header.e_phoff >= elf->bytes.size) {
        LIST_PUSH(arena, &skeleton->tables, (Range){elf->header.e_phoff, LARGEST_TABLES, 0});
    }
    for (size_t i = 0; i < elf->header.e_phnum && skeleton->tables.count <= MOST_ADDED_SEGMENTS; i++) {
        Elf64_Phdr segment = elf_segment(elf, i);
        if (segment.p_type == PT_DYNAMIC && !skeleton->dynamic.size) {
            skeleton->dynamic = (Range){segment.p_offset, MIN(segment.p_filesz, LARGEST_RANGE), 0};
            LIST_PUSH(arena, &skeleton->ranges, skeleton->dynamic);
        } else if (segment.p_type == PT_LOAD && is_past_data && segment.p_filesz <= LARGEST_TABLES) {
            LIST_PUSH(arena, &skeleton->tables, (Range){segment.p_offset, segment.p_filesz, segment.p_vaddr});
        }
        is_past_data |= segment.p_type == PT_LOAD && (segment.p_flags & PF_W);
    }
}

Skeleton *skeleton_new(Arena *arena, Bytes head) {
    ElfFile elf;
    Image cubin;
    elf_open(head, &elf);
    Skeleton *skeleton = ARENA_NEW(arena, Skeleton);
    skeleton->file = sparse_new(arena);
    /* A cubin's notes come before its code. */
    LIST_PUSH(arena, &skeleton->ranges, (Range){0, cubin_read(head, &cubin) ? LARGEST_RANGE : head.size, 0});
    LIST_PUSH(
        arena, &skeleton->ranges,
        (Range){elf.header.e_shoff, elf.header.e_shnum ? elf.header.e_shnum * sizeof(Elf64_Shdr) : LARGEST_RANGE, 0});
    add_segments(arena, skeleton, &elf);
    return skeleton;
}

static size_t keep_range(Skeleton *skeleton, Range range, uint64_t offset, Bytes passing) {
    uint64_t start = MAX(range.start, offset);
    Bytes part = start - range.start < range.size
                     ? bytes_at_most(bytes_from(passing, start - offset), range.size - (start - range.start))
                     : (Bytes){0};
    sparse_put(skeleton->file, start, part);
    return part.size;
}

static void keep_marks(Skeleton *skeleton, size_t index, uint64_t offset, Bytes view, size_t size) {
    size_t at = 0;
    while (skeleton->marks_kept[index] < MOST_OF_A_MARK &&
           (at = needle_find(marks[index].needle, view, at, size)) < size) {
        sparse_put(skeleton->file, offset + at, bytes_slice(view, at, marks[index].kept));
        skeleton->marks_kept[index]++;
        at++;
    }
}

/* Every linker puts the relocations after the tables, and most of them are of one type. */
static bool is_among_relocations(uint64_t offset, Bytes view) {
    for (size_t first = -offset % sizeof(uint64_t); first < sizeof(Elf64_Rela); first += sizeof(uint64_t)) {
        size_t found = 0;
        for (size_t i = 0; i < TELLING_RELOCATIONS; i++) {
            Bytes entry = bytes_from(view, first + i * sizeof(Elf64_Rela));
            uint64_t type = bytes_u64(entry, offsetof(Elf64_Rela, r_info));
            found += (type == R_X86_64_RELATIVE || type == R_AARCH64_RELATIVE) && bytes_u64(entry, 0) > offset &&
                     !(bytes_u64(entry, 0) >> 32);
        }
        if (found == TELLING_RELOCATIONS) {
            return true;
        }
    }
    return false;
}

static bool points_into(Bytes dynamic, Range segment) {
    static const int64_t tags[] = {DT_STRTAB, DT_SYMTAB, DT_VERSYM, DT_VERNEED, DT_VERDEF};
    for (Elf64_Dyn entry; bytes_read(dynamic, 0, &entry, sizeof entry); dynamic = bytes_from(dynamic, sizeof entry)) {
        if (ARRAY_FIND(tag, tags, *tag == entry.d_tag) && entry.d_un.d_ptr - segment.address < segment.size) {
            return true;
        }
    }
    return false;
}

/* Large libraries have data in such segments too. */
static void forget_segments_without_tables(Skeleton *skeleton) {
    Bytes dynamic = bytes_from(sparse_bytes(skeleton->file, skeleton->dynamic.start + skeleton->dynamic.size),
                               skeleton->dynamic.start);
    FOR_EACH (range, skeleton->tables) {
        range->size = !range->address || points_into(dynamic, *range) ? range->size : 0;
    }
    skeleton->dynamic.size = 0;
}

void skeleton_pass(Skeleton *skeleton, uint64_t offset, Bytes view, size_t size) {
    Range *first = skeleton->tables.items;
    if (offset < first->size && is_among_relocations(offset, view)) {
        first->size = offset;
    }
    if (skeleton->dynamic.size && offset > skeleton->dynamic.start &&
        offset - skeleton->dynamic.start >= skeleton->dynamic.size) {
        forget_segments_without_tables(skeleton);
    }
    FOR_EACH (range, skeleton->ranges) {
        keep_range(skeleton, *range, offset, bytes_at_most(view, size));
    }
    FOR_EACH (range, skeleton->tables) {
        skeleton->kept +=
            skeleton->kept < MOST_KEPT ? keep_range(skeleton, *range, offset, bytes_at_most(view, size)) : 0;
    }
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        keep_marks(skeleton, i, offset, view, size);
    }
}

Bytes skeleton_bytes(Skeleton *skeleton, uint64_t file_size) {
    return sparse_bytes(skeleton->file, file_size);
}
