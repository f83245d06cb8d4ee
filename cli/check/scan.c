#include "cli/check/scan.h"

#include "core/formats/cubin.h"
#include "core/formats/dynamic.h"
#include "core/formats/fatbin.h"
#include "core/formats/module.h"

/* A head has room for the licence in front of a PTX file's first directive, and for an empty tar. */
enum {
    HEAD_SIZE = 12 << 10,
    PTX_HEAD_SIZE = 256 << 10,
    MOST_UNREAD = 10000,
    OLDEST_CLASS_VERSION = 45
};

/* The result lasts until the next is added. */
static Unread *add_unread(Scan *scan, const Item *item, const char *reason, bool harmless) {
    if (scan->harvest->unread.count == MOST_UNREAD) {
        scan->budget.refusal = text_format(scan->arena, "holds more than %d files that cannot be read", MOST_UNREAD);
    }
    LIST_PUSH(scan->arena, &scan->harvest->unread,
              (Unread){text_copy(scan->arena, item->path), text_copy(scan->arena, reason), harmless, .platform = NULL});
    return &scan->harvest->unread.items[scan->harvest->unread.count - 1];
}

void scan_unread(Scan *scan, const Item *item, const char *reason) {
    /* A limit is reported once, for the file on disk. */
    if (!scan->budget.refusal) {
        add_unread(scan, item, reason, false);
    }
}

Unread *scan_pass_over(Scan *scan, const Item *item, const char *reason) {
    return add_unread(scan, item, reason, !item->named);
}

void scan_keep(Scan *scan, const Item *item, const Inventory *file) {
    if (inventory_involves_cuda(file)) {
        Inventory *kept = arena_copy(scan->arena, file, sizeof *file);
        kept->path = text_copy(scan->arena, item->path);
        kept->on_disk = item->depth == 0;
        kept->named = item->named;
        inventory_count(kept);
        LIST_PUSH(scan->arena, &scan->harvest->files, kept);
    }
}

/* The system that a file in a format other than ELF is for, or NULL. */
static const char *foreign_system(Bytes head) {
    uint32_t magic = __builtin_bswap32(bytes_u32(head, 0));
    /* A Java class has the same magic number, and then a version above any count of processors. */
    bool is_universal = magic == 0xCAFEBABE && __builtin_bswap32(bytes_u32(head, 4)) < OLDEST_CLASS_VERSION;
    if (is_universal || magic == 0xCEFAEDFE || magic == 0xCFFAEDFE || magic == 0xFEEDFACE || magic == 0xFEEDFACF) {
        return "macOS";
    }
    if (bytes_start_with(head, "MZ") && bytes_start_with(bytes_from(head, bytes_u32(head, 0x3C)), "PE")) {
        return "Windows";
    }
    /* The third byte is the top of a count of sections. */
    return magic >> 8 == 0x01DF00 || magic >> 8 == 0x01F700 || bytes_start_with(head, "<bigaf>\n") ? "AIX" : NULL;
}

/* What it is, if it is code for another processor or system; else NULL. */
static const char *foreign_code(Arena *arena, Bytes head) {
    const char *system = foreign_system(head);
    if (system) {
        return text_format(arena, "is for %s, and only Linux files are read", system);
    }
    Image cubin;
    if (!elf_has_magic(head) || head.size < sizeof(Elf64_Ehdr) || cubin_read(head, &cubin)) {
        return NULL;
    }
    ElfFile elf;
    if (elf_open(head, &elf) && elf.header.e_machine == OWN_MACHINE) {
        return NULL;
    }
    return text_format(arena, "is for another processor (%s), and only files for " OWN_PROCESSOR " are read",
                       elf_processor(head));
}

/* A hidden file's name promises nothing: ._libx.so, for one, holds what macOS noted about libx.so. */
static bool named_as_library(const char *path) {
    return text_matches("[!.]*.so [!.]*.so.*[0-9]", path);
}

static bool name_promises_code(const char *path) {
    return text_matches("[!.]*.cubin [!.]*.fatbin [!.]*.[jw]ar [!.]*.whl [!.]*.conda", path) || named_as_library(path);
}

/* What it is, if it is an archive of a kind that is not read; else NULL. */
static const char *other_archive(Bytes head) {
    static const struct {
        const char *magic;
        const char *kind;
    } kinds[] = {{"\xED\xAB\xEE\xDB", "an RPM package"},
                 {"7z\xBC\xAF\x27\x1C", "a 7-Zip archive"},
                 {"Rar!\x1A\x07", "a RAR archive"},
                 {"hsqs", "a SquashFS image"},
                 {"#!/usr/bin/env run-singularity\n", "an Apptainer image"}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (bytes_start_with(head, kinds[i].magic) && memchr(head.data, 0, head.size)) {
            return kinds[i].kind;
        }
    }
    return NULL;
}

/* A quick test, since folders and archives are full of other files. */
static bool may_be_code(Bytes head) {
    return elf_has_magic(head) || bytes_start_with(head, FATBIN_MAGIC) ||
           bytes_find(head, bytes_of_string(".version")).size;
}

/* Text under a library's name is a linker script or a link. */
static const char *why_not_code(const Item *item, ModuleFormat format, Bytes head) {
    bool is_script = format == MODULE_TEXT && named_as_library(item->path);
    if (bytes_start_with(head, "!<thin>\n")) {
        return item->named ? "is a thin archive, which only names its objects; check those" : NULL;
    }
    if (!item->named && (is_script || !name_promises_code(item->path))) {
        return NULL;
    }
    switch (format) {
    case MODULE_EMPTY:
        return "is empty";
    case MODULE_LFS_POINTER:
        return "is a Git LFS pointer; 'git lfs pull' fetches the file itself";
    case MODULE_TEXT:
        return "is text, not ELF, GPU code or an archive";
    default:
        return "is not ELF, GPU code or an archive that cudawhy reads";
    }
}

/* Such as cmake_device_link.o. Its machine code alone would say "fails" of a program that runs from PTX. */
static bool is_device_link_object(const Inventory *file) {
    return file->kind == FILE_OBJECT && file->fatbins.count == 1 && file->fatbins.items[0].role == FATBIN_LINKED &&
           file->counted && !file->lost_fatbins;
}

static const char *scan_fatbin_file(const FatbinSearch *search) {
    size_t first = search->file->fatbins.count;
    const char *refusal = fatbins_search(search, 0, UINT64_MAX);
    return refusal ? refusal : fatbins_claim(search, first, 0, stream_size(search->stream), FATBIN_WHOLE);
}

/* `kind` is NULL for the mark of an image. Reading the image takes that back. */
static void leave_unopened(Scan *scan, const Item *item, const char *kind) {
    Unread *unread = add_unread(
        scan, item,
        kind ? text_format(item->stream->arena, "is %s, which cudawhy does not read; unpack it and check the folder",
                           kind)
             : "belongs to an image that cudawhy does not read where it lies; unpack it and check the image's "
               "own folder",
        false);
    unread->is_unopened = true;
}

static const char *scan_code(Scan *scan, const Item *item, Bytes head) {
    const char *kind = other_archive(head);
    const char *name = path_name(item->path);
    if (kind || strcmp(name, "oci-layout") == 0 ||
        (strcmp(name, "manifest.json") == 0 && manifest_is_an_images(head))) {
        leave_unopened(scan, item, kind);
        return NULL;
    }
    if (!item->named && !may_be_code(head) && !name_promises_code(item->path)) {
        return NULL;
    }
    /* Container runtimes leave empty files where they mounted the driver's libraries. */
    if (!item->named && head.size == 0 && !item->stream->error && named_as_library(item->path)) {
        scan_pass_over(scan, item, "is empty");
        return NULL;
    }
    Arena *scratch = item->stream->arena;
    Module module = module_read(scratch, head);
    if (!elf_has_magic(head) && !module_is_gpu_code(&module)) {
        return why_not_code(item, module.format, head);
    }
    Inventory own = {.path = item->path};
    Inventory *file = item->library ? &item->library->code : &own;
    size_t first = file->fatbins.count;
    FatbinSearch search = {.arena = scan->arena,
                           .file = file,
                           .stream = item->stream,
                           .member = item->library ? text_copy(scan->arena, path_name(item->path)) : NULL,
                           .marks = &(RuntimeMarks){0},
                           .name_kernels = scan->request->verbose,
                           .only_for = scan->request->verbose ? (PlatformList){0} : scan->request->platforms};
    const char *reason = NULL;
    if (module.format == MODULE_PTX) {
        reason = ptx_ends_inside_braces(item->stream) ? "is cut short: it ends before a closing brace" : NULL;
        module.images.items[0].size = stream_size(item->stream);
        fatbins_add_image(&search, module.images.items[0]);
    } else if (module.format == MODULE_FATBIN) {
        reason = scan_fatbin_file(&search);
    } else {
        reason = scan_elf(scan, item, &search, head);
    }
    if (reason || item->stream->error) {
        file->fatbins.count = first;
    } else if (is_device_link_object(&own)) {
        scan_pass_over(scan, item,
                       "is a device link's object, whose PTX lies in others; check what is linked from them");
    } else if (!item->library) {
        scan_keep(scan, item, file);
    }
    return reason;
}

static void pass_over_foreign(Scan *scan, const Item *item, Bytes head, const char *reason) {
    Unread *unread = scan_pass_over(scan, item, reason);
    if (named_as_library(item->path) || text_matches("*.dll *.pyd *.dylib *.jnilib", item->path)) {
        const char *system = foreign_system(head);
        unread->platform = system ? system : text_format(scan->arena, "Linux on %s", elf_processor(head));
    }
}

/* Returns NULL, or why it could not be read. */
static const char *scan_content(Scan *scan, const Item *item, Bytes head, Packing packing) {
    const char *foreign = foreign_code(item->stream->arena, head);
    if (foreign && !item->library) {
        pass_over_foreign(scan, item, head, foreign);
    } else if (foreign && !item->library->foreign) {
        item->library->foreign = text_copy(scan->arena, foreign);
    }
    if (foreign) {
        return NULL;
    }
    if (elf_has_magic(head) && named_as_library(item->path)) {
        LIST_PUSH(scan->arena, &scan->harvest->libraries, text_copy(scan->arena, path_name(item->path)));
    }
    return packing ? scan_archive(scan, item, packing) : scan_code(scan, item, head);
}

/* For a file of which scanning has kept nothing. One that only has a library's name still ends the loader's search. */
static void add_excerpt(Scan *scan, const Item *item, Bytes head) {
    const FileExcerpt *excerpt = item->stream->start ? NULL : excerpt_of_record(scan->arena, item->path, item->stream);
    if (!excerpt && named_as_library(item->path)) {
        excerpt = excerpt_of_head(scan->arena, item->path, head);
    }
    if (excerpt) {
        LIST_PUSH(scan->arena, &scan->harvest->excerpts, excerpt);
    }
}

void scan_item(Scan *scan, const Item *item) {
    Stream *stream = item->stream;
    HarvestMark before = harvest_mark(scan->harvest);
    size_t head_size = text_ends_with(item->path, ".ptx") ? PTX_HEAD_SIZE : HEAD_SIZE;
    Bytes head = bytes_at_most(stream_peek(stream, 0, head_size), head_size);
    head.data = arena_copy(stream->arena, head.data, head.size);
    Packing packing = packing_of(stream, head);
    if (item->member) {
        member_begin(item->member, stream, packing == PACKING_TAR, item->is_unpacked);
    }
    const char *reason = scan_content(scan, item, head, packing);
    if (item->wants_excerpt && scan->harvest->excerpts.count == before.excerpts) {
        add_excerpt(scan, item, head);
    }
    if (item->has_checksum || (item->is_unpacked && (packing || may_be_code(head)))) {
        stream_size(stream);
    }
    if (item->member) {
        member_end(item->member, stream, item->is_unpacked);
    }
    /* Any of its bytes may be wrong, and so may all that was made of them. */
    if (stream->error && !scan->budget.refusal) {
        harvest_rewind(scan->harvest, before);
    }
    if (stream->error || reason) {
        scan_unread(scan, item, stream->error ? stream->error : reason);
    }
}

void scan_member(Scan *scan, const Item *item, TarMembers *members) {
    item->member->among = members;
    item->member->share.from = harvest_mark(scan->harvest);
    scan_item(scan, item);
    item->member->share.to = harvest_mark(scan->harvest);
    members_add(members, item->member);
}
