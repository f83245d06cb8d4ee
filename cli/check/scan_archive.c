/* Archives and compressed files. Each is one level of nesting, whose entries are recognised afresh. */
#include "cli/check/scan.h"

#include <archive.h>
#include <archive_entry.h>
#include <stdio.h>
#include <stdlib.h>

/* Charged to the budget, so that it also ends an archive of countless empty ones. */
enum {
    COST_OF_AN_ARCHIVE = 32 << 10,
    COST_OF_AN_ENTRY = 1 << 10
};

enum {
    TAR_MAGIC_OFFSET = 257,
    ZIP_END_RECORD_SIZE = 22,
    ZIP_DIRECTORY_SIZE_OFFSET = 12,
    LARGEST_ZIP_DIRECTORY = 8 << 20
};

typedef struct {
    Source *source;
    uint64_t position;
    struct archive *archive;
    bool seeks;
    uint8_t *window; /* for the entries, one after another */
} Reader;

static bool is_compressed(Bytes head) {
    static const char *const magics[] = {"\x1F\x8B\x08", "\xFD\x37zXZ", "\x28\xB5\x2F\xFD", "\x04\x22\x4D\x18"};
    for (size_t i = 0; i < COUNT_OF(magics); i++) {
        if (bytes_start_with(head, magics[i])) {
            return true;
        }
    }
    return bytes_start_with(head, "BZh") && bytes_start_with(bytes_from(head, 4), "1AY&SY");
}

/* The record that closes a zip on disk, unless a comment follows it; else empty. */
static Bytes zip_end_record(Source *source) {
    if (source->archive || source->file_size < ZIP_END_RECORD_SIZE) {
        return (Bytes){0};
    }
    Bytes end = source_peek(source, source->file_size - ZIP_END_RECORD_SIZE, ZIP_END_RECORD_SIZE);
    return bytes_start_with(end, "PK\x05\x06") ? end : (Bytes){0};
}

/* Executable jars and Python zip applications start with a script. */
static bool is_script_with_zip(Source *source, Bytes head) {
    return bytes_start_with(head, "#!") && zip_end_record(source).size;
}

/* libarchive would hold all of a zip's directory in memory. One this large is better read from the front. */
static bool has_huge_directory(Source *source) {
    return bytes_u32(zip_end_record(source), ZIP_DIRECTORY_SIZE_OFFSET) > LARGEST_ZIP_DIRECTORY &&
           bytes_start_with(source_peek(source, 0, 2), "PK");
}

Packing packing_of(Source *source, Bytes head) {
    if (bytes_start_with(head, "PK\x03\x04") || bytes_start_with(head, "PK\x05\x06") ||
        is_script_with_zip(source, head)) {
        return PACKING_ZIP;
    }
    if (bytes_start_with(head, "!<arch>\n")) {
        return PACKING_AR;
    }
    Bytes tar_magic = bytes_slice(head, TAR_MAGIC_OFFSET, sizeof "ustar  ");
    if (tar_magic.data && (!memcmp(tar_magic.data, "ustar\00000", tar_magic.size) ||
                           !memcmp(tar_magic.data, "ustar  ", tar_magic.size))) {
        return PACKING_TAR;
    }
    return is_compressed(head) ? PACKING_COMPRESSED : PACKING_NONE;
}

static la_ssize_t read_block(struct archive *archive, void *data, const void **block) {
    (void)archive;
    Reader *reader = data;
    Bytes view = source_run(reader->source, reader->position, 1);
    *block = view.data;
    reader->position += view.size;
    return reader->source->error ? ARCHIVE_FATAL : (la_ssize_t)view.size;
}

static la_int64_t seek(struct archive *archive, void *data, la_int64_t offset, int whence) {
    (void)archive;
    Reader *reader = data;
    uint64_t base = whence == SEEK_END ? reader->source->file_size : reader->position;
    reader->position = (whence == SEEK_SET ? 0 : base) + (uint64_t)offset;
    return (la_int64_t)reader->position;
}

/* Skipping stops at the file's end, so that libarchive notices one that is cut short. */
static la_int64_t skip(struct archive *archive, void *data, la_int64_t size) {
    const Reader *reader = data;
    if (!bytes_has(bytes_of(NULL, reader->source->file_size), reader->position, (uint64_t)size)) {
        return 0;
    }
    seek(archive, data, size, SEEK_CUR);
    return size;
}

static void close_reader(void *memory) {
    Reader *reader = memory;
    archive_read_free(reader->archive);
    free(reader->window);
}

static void support(struct archive *archive, Packing packing) {
    if (packing == PACKING_ZIP) {
        archive_read_support_format_zip(archive);
    } else if (packing == PACKING_TAR) {
        archive_read_support_format_tar(archive);
    } else if (packing == PACKING_AR) {
        archive_read_support_format_ar(archive);
    } else {
        archive_read_support_filter_gzip(archive);
        archive_read_support_filter_bzip2(archive);
        archive_read_support_filter_xz(archive);
        archive_read_support_filter_zstd(archive);
        archive_read_support_filter_lz4(archive);
        archive_read_support_format_raw(archive);
        archive_read_support_format_empty(archive);
    }
}

/* Returns NULL, or why it cannot. */
static const char *open_reader(Arena *arena, Reader *reader, Packing packing) {
    reader->archive = archive_read_new();
    reader->window = malloc(SOURCE_WINDOW);
    if (!reader->archive || !reader->window) {
        return "cannot be read: out of memory";
    }
    support(reader->archive, packing);
    archive_read_set_callback_data(reader->archive, reader);
    archive_read_set_read_callback(reader->archive, read_block);
    reader->seeks = !reader->source->archive && !(packing == PACKING_ZIP && has_huge_directory(reader->source));
    if (reader->seeks) {
        archive_read_set_seek_callback(reader->archive, seek);
        archive_read_set_skip_callback(reader->archive, skip);
    }
    return archive_read_open1(reader->archive) < ARCHIVE_WARN ? archive_trouble(arena, reader->archive) : NULL;
}

typedef struct {
    Scan *scan;
    const Item *item;
    Packing packing;
    Reader *reader;
    CodeFile library;
} Unpacking;

static const char *entry_name(struct archive_entry *entry) {
    const char *name = archive_entry_pathname(entry);
    name = name ? name : "(a name that is not UTF-8)";
    while (name[0] == '/' || text_starts_with(name, "./")) {
        name++;
    }
    return name;
}

/* False if the archive cannot be read any further; the entry has then been reported. */
static bool scan_entry(Unpacking *unpacking, struct archive_entry *entry) {
    SCOPED_ARENA(scratch);
    Scan *scan = unpacking->scan;
    const Item *outer = unpacking->item;
    bool is_only_entry = unpacking->packing == PACKING_COMPRESSED;
    const char *name = entry_name(entry);
    Source source = {.arena = &scratch,
                     .budget = &scan->budget,
                     .archive = unpacking->reader->archive,
                     .window = unpacking->reader->window};
    Item item = {.path = is_only_entry ? outer->path : text_format(&scratch, "%s!/%s", outer->path, name),
                 .source = &source,
                 .depth = outer->depth + 1,
                 .named = is_only_entry && outer->named,
                 .library = unpacking->packing == PACKING_AR ? &unpacking->library : NULL};
    if (unpacking->packing == PACKING_TAR) {
        layers_note(scan->layers, outer->path, name, &source);
    }
    /* Links and hard links have no content, so what they point to counts once. */
    if (archive_entry_filetype(entry) != AE_IFREG && unpacking->packing != PACKING_AR) {
        return true;
    }
    if (archive_entry_is_encrypted(entry)) {
        scan->budget.refusal = text_format(scan->arena, "is encrypted, so it cannot be read (%s)", item.path);
        return false;
    }
    scan_item(scan, &item);
    /* libarchive would unpack such an entry to find its end, and outside the budget. */
    if (!is_only_entry && !archive_entry_size_is_set(entry) && !source.error) {
        source_size(&source);
    }
    return !source.error || (unpacking->packing == PACKING_ZIP && unpacking->reader->seeks);
}

static const char *scan_entries(Unpacking *unpacking) {
    struct archive *archive = unpacking->reader->archive;
    struct archive_entry *entry = NULL;
    while (budget_spend(&unpacking->scan->budget, COST_OF_AN_ENTRY)) {
        int status = archive_read_next_header(archive, &entry);
        if (status != ARCHIVE_OK && status != ARCHIVE_WARN) {
            return status == ARCHIVE_EOF ? NULL : archive_trouble(unpacking->item->source->arena, archive);
        }
        if (!scan_entry(unpacking, entry) || unpacking->packing == PACKING_COMPRESSED) {
            break;
        }
    }
    return NULL;
}

const char *scan_archive(Scan *scan, const Item *item, Packing packing) {
    Arena *scratch = item->source->arena;
    if (item->depth == DEEPEST_NESTING) {
        scan->budget.refusal =
            text_format(scan->arena, "is nested more than %d deep, which is the limit", DEEPEST_NESTING);
    }
    if (!budget_spend(&scan->budget, COST_OF_AN_ARCHIVE)) {
        return NULL;
    }
    Reader *reader = arena_defer(scratch, sizeof *reader, close_reader);
    reader->source = item->source;
    Unpacking unpacking = {scan, item, packing, reader, {.kind = FILE_OBJECT}};
    size_t unread = scan->harvest->unread.count;
    const char *reason = open_reader(scratch, reader, packing);
    reason = reason ? reason : scan_entries(&unpacking);
    if (!reason && !scan->budget.refusal && !any_harmful_since(scan->harvest->unread, unread)) {
        scan_keep(scan, item, &unpacking.library);
    }
    return reason;
}
