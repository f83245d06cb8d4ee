/* Archives and compressed files. Each is one level of nesting, whose entries are recognised afresh. */
#include "cli/check/archive_reader.h"
#include "cli/check/image/saved_image.h"
#include "cli/check/scan.h"

#include <archive.h>
#include <archive_entry.h>

/* Charged to the budget, so that it also ends an archive of countless empty ones. */
enum {
    COST_OF_AN_ARCHIVE = 32 << 10,
    COST_OF_AN_ENTRY = 1 << 10
};

typedef struct {
    Scan *scan;
    const Item *item;
    ArchiveReader *reader;
    StaticLibrary library;
    TarMembers members;    /* of a tar */
    Layer *layer;          /* if it is a tar that may be one */
    const char *encrypted; /* why it is not read whole, if an entry is encrypted */
    bool has_stopped;      /* at an entry, which has been reported */
} Unpacking;

static const char *without_root(const char *name) {
    name = name ? name : "(a name that is not UTF-8)";
    while (name[0] == '/' || text_starts_with(name, "./")) {
        name++;
    }
    return name;
}

static void scan_unpacked(Scan *scan, const Item *packed, Stream *stream) {
    scan_item(scan, &(Item){.path = packed->path,
                            .stream = stream,
                            .depth = packed->depth + 1,
                            .named = packed->named,
                            .has_checksum =
                                packed->named || text_matches("*.tar.* *.t?z *.so.* *.ptx.* *bin.*", packed->path),
                            .is_unpacked = true,
                            .member = packed->member});
}

static TarKind kind_of(struct archive_entry *entry) {
    if (archive_entry_hardlink(entry)) {
        return TAR_HARD_LINK;
    }
    if (archive_entry_filetype(entry) == AE_IFLNK) {
        return TAR_LINK;
    }
    return archive_entry_filetype(entry) == AE_IFDIR ? TAR_FOLDER : TAR_FILE;
}

/* Links and hard links have no content, so what they point to counts once. */
static void scan_tar_entry(Unpacking *unpacking, struct archive_entry *entry, Item *item, const char *name) {
    Scan *scan = unpacking->scan;
    LayerEntry noted = {.kind = kind_of(entry), .name = name, .path_length = strlen(item->path)};
    TarMember member = {.name = name};
    item->member = &member;
    item->wants_excerpt = unpacking->layer;
    if (noted.kind == TAR_FILE && archive_entry_filetype(entry) == AE_IFREG) {
        scan_member(scan, item, &unpacking->members);
        noted.share = member.share;
    } else if (noted.kind == TAR_LINK || noted.kind == TAR_HARD_LINK) {
        const char *target = noted.kind == TAR_LINK ? archive_entry_symlink(entry) : archive_entry_hardlink(entry);
        noted.target = target ? target : "";
        members_add_link(&unpacking->members, noted);
    }
    if (unpacking->layer) {
        layer_add(unpacking->layer, noted);
    }
    item->member = NULL;
}

static void scan_entry(Unpacking *unpacking, struct archive_entry *entry) {
    SCOPED_ARENA(scratch);
    Scan *scan = unpacking->scan;
    const Item *outer = unpacking->item;
    ArchiveReader *reader = unpacking->reader;
    const char *name = without_root(archive_entry_pathname(entry));
    Stream stream = {.arena = &scratch,
                     .budget = &scan->budget,
                     .pull = pull_from_archive,
                     .source = reader->archive,
                     .window = reader->window};
    Item item = {.path = text_format(&scratch, "%s!/%s", outer->path, name),
                 .stream = &stream,
                 .depth = outer->depth + 1,
                 .wants_excerpt = outer->wants_excerpt && path_is_a_jar(outer->path),
                 .library = reader->packing == PACKING_AR ? &unpacking->library : NULL};
    reader->zip.entries++;
    if (reader->packing == PACKING_COMPRESSED) {
        scan_unpacked(scan, outer, &stream);
    } else if (reader->packing == PACKING_TAR) {
        scan_tar_entry(unpacking, entry, &item, name);
    } else if (archive_entry_is_encrypted(entry)) {
        if (!unpacking->encrypted) {
            unpacking->encrypted = text_format(outer->stream->arena, "is encrypted, so %s cannot be read", name);
        }
        unpacking->has_stopped = !reader->seeks;
    } else if (kind_of(entry) == TAR_LINK) {
        reader->zip.bytes += archive_entry_symlink(entry) ? strlen(archive_entry_symlink(entry)) : 0;
    } else {
        /* Only its checksum shows that an entry which looks like no code is none. */
        item.has_checksum = reader->packing == PACKING_ZIP;
        scan_item(scan, &item);
        reader->zip.bytes += stream.error ? (uint64_t)archive_entry_size(entry) : stream.start + stream.filled;
    }
    if (stream.error && !(reader->packing == PACKING_ZIP && reader->seeks)) {
        UnreadList unread = scan->harvest->unread;
        unpacking->has_stopped = true;
        if (!scan->budget.refusal) {
            unread.items[unread.count - 1].stops = text_copy(scan->arena, outer->path);
        }
    }
}

static const char *scan_entries(Unpacking *unpacking) {
    ArchiveReader *reader = unpacking->reader;
    struct archive_entry *entry = NULL;
    while (!unpacking->has_stopped && budget_spend(&unpacking->scan->budget, COST_OF_AN_ENTRY)) {
        int status = archive_read_next_header(reader->archive, &entry);
        if (status == ARCHIVE_EOF) {
            return unpacking->encrypted ? NULL : archive_reader_finish(reader);
        }
        if (status != ARCHIVE_OK && status != ARCHIVE_WARN) {
            return archive_trouble(reader->stream->arena, reader->archive);
        }
        scan_entry(unpacking, entry);
        unpacking->has_stopped |= reader->packing == PACKING_COMPRESSED;
    }
    return NULL;
}

static const char *scan_tar(Unpacking *unpacking) {
    Scan *scan = unpacking->scan;
    const Item *item = unpacking->item;
    TarMember *member = item->member;
    unpacking->members = members_begin(item->stream->arena, scan->harvest, item->path);
    unpacking->layer = member ? layer_new(member->among->arena) : NULL;
    const char *reason = scan_entries(unpacking);
    const char *folder = members_image_folder(&unpacking->members, member != NULL);
    if (folder && !reason && !unpacking->has_stopped && !scan->budget.refusal) {
        return saved_images_assemble(scan->arena, scan->harvest, &unpacking->members, folder);
    }
    if (folder) {
        saved_images_abandon(scan->harvest, &unpacking->members);
        return reason;
    }
    if (member) {
        member->layer = unpacking->layer;
        member->is_unclosed = reason == tar_is_unclosed;
    }
    return reason;
}

const char *scan_archive(Scan *scan, const Item *item, Packing packing) {
    if (item->depth == DEEPEST_NESTING) {
        scan->budget.refusal =
            text_format(scan->arena, "is nested more than %d deep, which is the limit", DEEPEST_NESTING);
    }
    if (!budget_spend(&scan->budget, COST_OF_AN_ARCHIVE)) {
        return NULL;
    }
    Unpacking unpacking = {scan, item, archive_reader_open(item->stream, packing),
                           .library.code = {.path = item->path, .kind = FILE_OBJECT}};
    if (unpacking.reader->error) {
        return unpacking.reader->error;
    }
    if (packing == PACKING_GZIP) {
        Stream stream = stream_of_gzip(item->stream->arena, item->stream, unpacking.reader->window);
        scan_unpacked(scan, item, &stream);
        return NULL;
    }
    HarvestMark before = harvest_mark(scan->harvest);
    const char *reason = packing == PACKING_TAR ? scan_tar(&unpacking) : scan_entries(&unpacking);
    reason = reason ? reason : unpacking.encrypted;
    if (unpacking.library.foreign) {
        scan_pass_over(scan, item, unpacking.library.foreign);
    }
    Harvest own = harvest_part(scan->harvest, (Share){before, harvest_mark(scan->harvest)});
    if (!reason && !scan->budget.refusal && !any_harmful(own.unread)) {
        scan_keep(scan, item, &unpacking.library.code);
    }
    return reason;
}
