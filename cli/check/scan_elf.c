/* Host files and cubins. On disk the section table says where to look; in an archive it says, afterwards, what was
 * found. */
#include "cli/check/scan.h"
#include "cli/check/units.h"
#include "core/facts/file.h"
#include "core/facts/libcuda.h"
#include "core/formats/cubin.h"
#include "core/formats/dynamic.h"
#include "core/knowledge/driver_symbols.h"
#include "core/knowledge/packages.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>

typedef struct {
    Scan *scan;
    const Item *item;
    const FatbinSearch *search;
    ElfFile elf;
    size_t first; /* the index of its first fatbin in the inventory */
} HostFile;

static FatbinRole role_of(ElfSection section) {
    if (strcmp(section.name, ".nv_fatbin") == 0) {
        return FATBIN_WHOLE;
    }
    return strcmp(section.name, "__nv_relfatbin") == 0 ? FATBIN_RELOCATABLE : FATBIN_IN_DATA;
}

static bool holds_data(ElfSection section) {
    return section.header.sh_type == SHT_PROGBITS &&
           (section.header.sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) == SHF_ALLOC &&
           !text_starts_with(section.name, ".eh_frame");
}

static const char *search_section(const HostFile *host, ElfSection section) {
    uint64_t start = section.header.sh_offset;
    return host->search->stream->pull ? NULL : fatbins_search(host->search, start, start + section.contents.size);
}

static const char *read_fatbin_sections(const HostFile *host) {
    const char *reason = NULL;
    for (size_t i = 0; i < host->elf.section_count && !reason; i++) {
        ElfSection section = elf_section(&host->elf, i);
        uint64_t start = section.header.sh_offset;
        FatbinRole role = role_of(section);
        if (role != FATBIN_IN_DATA && !(reason = search_section(host, section))) {
            reason = fatbins_claim(host->search, host->first, start, start + section.contents.size, role);
        }
    }
    return reason;
}

static const char *read_data_sections(const HostFile *host) {
    const char *reason = NULL;
    uint64_t searched = 0;
    if (host->elf.section_count == 0 && !host->search->stream->pull) {
        return fatbins_search(host->search, 0, host->elf.bytes.size);
    }
    for (size_t i = 0; i < host->elf.section_count && !reason; i++) {
        ElfSection section = elf_section(&host->elf, i);
        if (role_of(section) == FATBIN_IN_DATA && holds_data(section)) {
            searched += section.contents.size;
            reason =
                searched > host->elf.bytes.size ? "is damaged: its sections overlap" : search_section(host, section);
        }
    }
    return reason;
}

static bool has_ptx(const Fatbin *fatbin) {
    return LIST_FIND(image, fatbin->targets->images, image->kind == IMAGE_PTX);
}

/* Objects, and files from some linkers, leave the pointer to a relocation. Then any fatbin without PTX may be meant. */
static void mark_linked(const HostFile *host, ElfSection fatbins, uint64_t address) {
    Inventory *file = host->search->file;
    for (Fatbin *fatbin = file->fatbins.items + host->first; fatbin < file->fatbins.items + file->fatbins.count;
         fatbin++) {
        if (fatbin->role == FATBIN_WHOLE &&
            (address ? address - fatbins.header.sh_addr == fatbin->offset - fatbins.header.sh_offset
                     : !has_ptx(fatbin))) {
            fatbin->role = FATBIN_LINKED;
        }
    }
}

static void read_wrappers(const HostFile *host) {
    Inventory *file = host->search->file;
    Bytes wrappers = elf_section_named(&host->elf, ".nvFatBinSegment").contents;
    ElfSection fatbins = elf_section_named(&host->elf, ".nv_fatbin");
    size_t registered = MIN(wrappers.size / WRAPPER_SIZE, MOST_FATBINS);
    size_t present = 0;
    for (size_t i = host->first; i < file->fatbins.count; i++) {
        present += file->fatbins.items[i].role != FATBIN_IN_DATA;
    }
    for (size_t i = 0; i < registered && present; i++) {
        if (bytes_u64(wrappers, i * WRAPPER_SIZE) == bytes_u64(bytes_of(LINKED_WRAPPER_MAGIC, sizeof(uint64_t)), 0)) {
            mark_linked(host, fatbins, bytes_u64(wrappers, i * WRAPPER_SIZE + WRAPPER_POINTER_OFFSET));
        }
    }
    file->lost_fatbins += registered - MIN(registered, present);
}

static const char *newest_driver_function(Arena *arena, const Dynamic *dynamic) {
    ImportList imports = dynamic_imports(arena, dynamic);
    const char *newest = NULL;
    FOR_EACH (import, imports) {
        Version reached = newest ? driver_symbol_since(newest) : (Version){0};
        newest = version_compare(driver_symbol_since(import->name), reached) > 0 ? import->name : newest;
    }
    return newest;
}

static void read_needs(const FatbinSearch *search, const Dynamic *dynamic) {
    Inventory *file = search->file;
    file->soname = dynamic->soname && *dynamic->soname ? text_copy(search->arena, dynamic->soname) : NULL;
    file->binds_now = dynamic->binds_now;
    FOR_EACH (soname, dynamic->needed) {
        file->needs_are_unknown |= !**soname;
        if (text_starts_with(*soname, "lib")) {
            LIST_PUSH(search->arena, &file->needed, text_copy(search->arena, *soname));
        }
    }
    file->needs_are_unknown |= dynamic->table.size && !bytes_u64(dynamic->table, 0);
    FOR_EACH (need, dynamic->version_needs) {
        if (text_starts_with(need->name, "GLIBC_")) {
            file->glibc = version_newer(version_parse(need->name + strlen("GLIBC_")), file->glibc);
        }
    }
    const char *function =
        strings_contain(file->needed, LIBCUDA) ? newest_driver_function(search->stream->arena, dynamic) : NULL;
    file->driver_function = function ? text_copy(search->arena, function) : NULL;
}

/* A static runtime may be newer than the code that it was linked with, though not in NVIDIA's own builds. */
static void find_static_runtime(const HostFile *host) {
    Inventory *file = host->search->file;
    if (!file->data_searched && !file_is_nvidias(host->item->path) &&
        LIST_FIND(platform, host->scan->request->platforms, version_known(platform->driver))) {
        ElfSection constants = elf_section_named(&host->elf, ".rodata");
        runtime_marks_search(host->search, constants.header.sh_offset,
                             constants.header.sh_offset + constants.contents.size);
    }
    file->static_runtime = runtime_marks_release(*host->search->marks);
}

static void keep_excerpt(const HostFile *host, const Dynamic *dynamic) {
    const Inventory *file = host->search->file;
    const char *path = host->item->path;
    bool involves_cuda = inventory_involves_cuda(file);
    /* The libraries that Python's extensions get depend on the interpreter's run path. */
    if (involves_cuda || file->soname || text_matches("*.so *.so.* python*", path)) {
        LIST_PUSH(host->scan->arena, &host->scan->harvest->excerpts,
                  excerpt_of_elf(host->scan->arena, path, dynamic, involves_cuda));
    }
}

/* A download that was given its full size, and then broken off, ends in zeros. */
static bool has_lost_its_sections(const ElfFile *elf) {
    size_t names = elf->header.e_shstrndx;
    return names != SHN_UNDEF && names < elf->section_count && elf_section(elf, names).header.sh_type != SHT_STRTAB;
}

static const char *read_host_file(const HostFile *host) {
    Inventory *file = host->search->file;
    const char *reason = has_lost_its_sections(&host->elf) ? "is damaged: its section table is blank or overwritten"
                                                           : read_fatbin_sections(host);
    if (reason) {
        return reason;
    }
    read_wrappers(host);
    fatbins_drop_false(file, host->first);
    bool stands_alone = !host->search->member;
    file->kind = stands_alone && host->elf.header.e_type != ET_REL ? FILE_LOADABLE : FILE_OBJECT;
    Dynamic dynamic;
    bool is_loadable = stands_alone && dynamic_read(host->search->stream->arena, host->elf.bytes, &dynamic);
    if (is_loadable) {
        read_needs(host->search, &dynamic);
    }
    if (stands_alone) {
        inventory_count(file);
    }
    file->data_searched = host->search->stream->pull || inventory_needs_data(file, host->scan->request);
    /* NVIDIA builds a library's code and its runtime with one toolkit, so there the marks would add nothing. */
    FatbinSearch in_data = *host->search;
    in_data.marks = version_known(file->toolkit) && file_is_nvidias(host->item->path) ? NULL : in_data.marks;
    reason = file->data_searched
                 ? read_data_sections(&(HostFile){host->scan, host->item, &in_data, host->elf, host->first})
                 : NULL;
    fatbins_drop_false(file, host->first);
    if (is_loadable) {
        find_static_runtime(host);
    }
    if (is_loadable && host->item->wants_excerpt) {
        keep_excerpt(host, &dynamic);
    }
    return reason;
}

/* For a file without a section table, the segments are all that shows its length. */
static uint64_t declared_size(const ElfFile *elf) {
    uint64_t size = elf_extent(elf);
    for (size_t i = 0; i < elf->header.e_phnum && !elf->header.e_shoff; i++) {
        Elf64_Phdr segment = elf_segment(elf, i);
        size = MAX(size, segment.p_offset + segment.p_filesz);
    }
    return size;
}

static const char *stream_outline(const FatbinSearch *search, Bytes head, Bytes *outline) {
    FatbinSearch passing = *search;
    passing.skeleton = skeleton_new(search->stream->arena, head);
    passing.barrier = bytes_u64(head, offsetof(Elf64_Ehdr, e_shoff));
    const char *refusal = fatbins_search(&passing, 0, UINT64_MAX);
    *outline = skeleton_bytes(passing.skeleton, stream_size(search->stream));
    return refusal || outline->size ? refusal : "cannot be read: there is no address space left";
}

const char *scan_elf(Scan *scan, const Item *item, const FatbinSearch *search, Bytes head) {
    Arena *scratch = search->stream->arena;
    HostFile host = {scan, item, search, .first = search->file->fatbins.count};
    Bytes outline = {0};
    if (search->stream->pull) {
        const char *refusal = stream_outline(search, head, &outline);
        if (refusal) {
            return refusal;
        }
    } else if (!file_map(scratch, item->path, &outline)) {
        return text_format(scratch, "cannot be read: %s", strerror(errno));
    }
    uint64_t declared = elf_open(outline, &host.elf) ? declared_size(&host.elf) : sizeof(Elf64_Ehdr);
    if (declared > outline.size) {
        return text_format(scratch, "is cut short: its headers declare %" PRIu64 " bytes, but there are only %zu",
                           declared, outline.size);
    }
    Image cubin;
    if (!cubin_read(outline, &cubin)) {
        return read_host_file(&host);
    }
    search->file->fatbins.count = host.first;
    fatbins_add_image(search, cubin);
    return NULL;
}
