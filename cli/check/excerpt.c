#include "cli/check/excerpt.h"

#include "cli/check/sparse.h"

enum {
    LARGEST_RECORD = 4 << 20,
    LONGEST_LINE = 8 << 10
};

/* In `pieces`, each is followed by its bytes. */
typedef struct {
    uint64_t offset;
    uint64_t size;
} Piece;

typedef struct {
    Text pieces;
    Bytes file;
} Cutter;

/* `part` lies in the file. */
static void keep(Cutter *cutter, Bytes part) {
    if (part.size) {
        Piece piece = {(uint64_t)(part.data - cutter->file.data), part.size};
        text_add_bytes(&cutter->pieces, bytes_of(&piece, sizeof piece));
        text_add_bytes(&cutter->pieces, part);
    }
}

static void keep_string(Cutter *cutter, const char *string) {
    keep(cutter, string ? bytes_of_string(string) : (Bytes){0});
}

static const FileExcerpt *finish(Arena *arena, const char *path, const Cutter *cutter) {
    Bytes pieces = bytes_of(arena_copy(arena, cutter->pieces.data, cutter->pieces.length), cutter->pieces.length);
    return arena_copy(arena, &(FileExcerpt){text_copy(arena, path), cutter->file.size, pieces}, sizeof(FileExcerpt));
}

static const FileExcerpt *excerpt_of_all(Arena *arena, const char *path, Bytes file) {
    SCOPED_ARENA(scratch);
    Cutter cutter = {{.arena = &scratch}, file};
    keep(&cutter, file);
    return finish(arena, path, &cutter);
}

const FileExcerpt *excerpt_of_head(Arena *arena, const char *path, Bytes head) {
    return excerpt_of_all(arena, path, bytes_at_most(head, sizeof(Elf64_Ehdr)));
}

static void keep_nvidias_symbols(Cutter *cutter, const ElfFile *elf) {
    static const char *const starts[] = {"cu", "__cuda", "nccl", "nv", "npp"};
    ElfSymbols symbols = elf_symbols(elf, SHT_DYNSYM);
    Bytes versions = elf_section_of_type(elf, SHT_GNU_versym).contents;
    keep(cutter, bytes_slice(elf->bytes, elf->header.e_shoff, elf->section_count * sizeof(Elf64_Shdr)));
    for (size_t i = 1; i < symbols.count; i++) {
        const char *name = elf_symbol(symbols, i).name;
        if (ARRAY_FIND(start, starts, text_starts_with(name, *start))) {
            keep(cutter, bytes_slice(symbols.entries, i * sizeof(Elf64_Sym), sizeof(Elf64_Sym)));
            keep(cutter, bytes_slice(versions, i * sizeof(Elf64_Versym), sizeof(Elf64_Versym)));
            keep_string(cutter, name);
        }
    }
}

const FileExcerpt *excerpt_of_elf(Arena *arena, const char *path, const Dynamic *dynamic, bool with_symbols) {
    SCOPED_ARENA(scratch);
    const ElfFile *elf = &dynamic->elf;
    Cutter cutter = {{.arena = &scratch}, elf->bytes};
    keep(&cutter, bytes_slice(elf->bytes, 0, sizeof(Elf64_Ehdr)));
    keep(&cutter, bytes_slice(elf->bytes, elf->header.e_phoff, elf->header.e_phnum * sizeof(Elf64_Phdr)));
    keep(&cutter, bytes_at_most(dynamic->table, LONGEST_LINE));
    keep(&cutter, bytes_at_most(elf_section_of_type(elf, SHT_GNU_verneed).contents, LONGEST_LINE));
    keep(&cutter, bytes_at_most(elf_section_of_type(elf, SHT_GNU_verdef).contents, LARGEST_RECORD));
    const char *strings[] = {dynamic->interpreter, dynamic->soname, dynamic->rpath, dynamic->runpath};
    for (size_t i = 0; i < COUNT_OF(strings); i++) {
        keep_string(&cutter, strings[i]);
    }
    FOR_EACH (name, dynamic->needed) {
        keep_string(&cutter, *name);
    }
    FOR_EACH (name, dynamic->versions) {
        keep_string(&cutter, *name);
    }
    FOR_EACH (need, dynamic->version_needs) {
        keep_string(&cutter, need->name);
        keep_string(&cutter,
                    need == dynamic->version_needs.items || need[-1].library != need->library ? need->library : NULL);
    }
    if (with_symbols) {
        keep_nvidias_symbols(&cutter, elf);
    }
    return finish(arena, path, &cutter);
}

/* The files that core/facts reads to find libraries, to name their packages and to choose an installer. */
static const struct {
    const char *files;
    const char *words[3]; /* of which a line must have one; with none, all of the file is kept */
} records[] = {
    {"ld.so.cache INSTALLER direct_url.json os-release nv_tegra_release", {NULL}},
    {"*/etc/ld.so.conf */etc/ld.so.conf.d/* *ld.so.conf ld.*.conf", {NULL}},
    {"*/etc/apt/*.list */etc/apt/*.sources", {"cuda"}},
    {"RECORD */conda-meta/*.json */dpkg/info/*.list", {".so"}},
    {"METADATA", {"Requires-Dist: "}},
    {"*/dpkg/status", {"Package: ", "Version: "}},
    {"cudnn_version*.h nccl.h", {"MAJOR", "MINOR", "PATCH"}},
};

const FileExcerpt *excerpt_of_record(Arena *arena, const char *path, Stream *stream) {
    __auto_type record = ARRAY_FIND(each, records, text_matches(each->files, path));
    if (!record) {
        return NULL;
    }
    Text kept = {.arena = stream->arena};
    Bytes line = {0};
    for (uint64_t offset = 0; kept.length < LARGEST_RECORD; offset += line.size) {
        line = bytes_at_most(stream_run(stream, offset, LONGEST_LINE), LONGEST_LINE);
        if (!line.size) {
            break;
        }
        const uint8_t *end = memchr(line.data, '\n', line.size);
        line.size = end ? (size_t)(end + 1 - line.data) : line.size;
        if (!record->words[0] ||
            ARRAY_FIND(word, record->words, *word && bytes_find(line, bytes_of_string(*word)).size)) {
            text_add_bytes(&kept, line);
        }
    }
    return excerpt_of_all(arena, path, bytes_of(kept.data, kept.length));
}

Bytes excerpt_bytes(Arena *arena, const FileExcerpt *excerpt) {
    Sparse *file = sparse_new(arena);
    Piece piece;
    sparse_bytes(file, excerpt->size);
    for (Bytes rest = excerpt->pieces; bytes_read(rest, 0, &piece, sizeof piece);
         rest = bytes_from(rest, sizeof piece + piece.size)) {
        sparse_put(file, piece.offset, bytes_slice(rest, sizeof piece, piece.size));
    }
    return sparse_bytes(file, excerpt->size);
}
