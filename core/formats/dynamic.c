#include "core/formats/dynamic.h"

enum {
    MOST_VERSIONS = 4096, /* chains in a damaged file can overlap, and would take quadratic time */
    VERSION_INDEX_MASK = 0x7fff
};

/* The file's bytes from a virtual address to the end of its segment. */
static Bytes bytes_at_address(const ElfFile *elf, uint64_t address) {
    for (size_t i = 0; address && i < elf->header.e_phnum; i++) {
        Elf64_Phdr load = elf_segment(elf, i);
        if (load.p_type == PT_LOAD && address >= load.p_vaddr && address - load.p_vaddr < load.p_filesz) {
            return bytes_from(bytes_slice(elf->bytes, load.p_offset, load.p_filesz), address - load.p_vaddr);
        }
    }
    return (Bytes){0};
}

static bool read_entry(Bytes table, size_t index, Elf64_Dyn *entry) {
    return bytes_read(table, index * sizeof *entry, entry, sizeof *entry) && entry->d_tag != DT_NULL;
}

static uint64_t tag_value(Bytes table, int64_t tag) {
    Elf64_Dyn entry;
    for (size_t i = 0; read_entry(table, i, &entry); i++) {
        if (entry.d_tag == tag) {
            return entry.d_un.d_val;
        }
    }
    return 0;
}

static Bytes next_in_chain(Bytes chain, uint32_t step) {
    return step ? bytes_from(chain, step) : (Bytes){0};
}

static void read_version_needs(Arena *arena, Bytes chain, Bytes strings, Dynamic *dynamic) {
    size_t seen = 0;
    for (Elf64_Verneed need; bytes_read(chain, 0, &need, sizeof need); chain = next_in_chain(chain, need.vn_next)) {
        const char *library = bytes_string(strings, need.vn_file);
        Bytes names = bytes_from(chain, need.vn_aux);
        for (Elf64_Vernaux item; seen++ < MOST_VERSIONS && bytes_read(names, 0, &item, sizeof item);
             names = next_in_chain(names, item.vna_next)) {
            const char *name = bytes_string(strings, item.vna_name);
            if (library && name && !(item.vna_flags & VER_FLG_WEAK)) {
                LIST_PUSH(arena, &dynamic->version_needs, (VersionNeed){library, name, item.vna_other});
            }
        }
    }
}

static void read_versions(Arena *arena, Bytes chain, Bytes strings, Dynamic *dynamic) {
    for (Elf64_Verdef item; dynamic->versions.count < MOST_VERSIONS && bytes_read(chain, 0, &item, sizeof item);
         chain = next_in_chain(chain, item.vd_next)) {
        const char *name = bytes_string(strings, bytes_u32(chain, item.vd_aux));
        if (name) {
            LIST_PUSH(arena, &dynamic->versions, name);
        }
    }
}

static void read_table(Arena *arena, Bytes table, Dynamic *dynamic) {
    Bytes strings = bytes_at_address(&dynamic->elf, tag_value(table, DT_STRTAB));
    Elf64_Dyn entry;
    for (size_t i = 0; read_entry(table, i, &entry); i++) {
        bool is_string = entry.d_tag == DT_NEEDED || entry.d_tag == DT_SONAME || entry.d_tag == DT_RPATH ||
                         entry.d_tag == DT_RUNPATH;
        const char *string = is_string ? bytes_string(strings, entry.d_un.d_val) : NULL;
        if (!string) {
            continue;
        }
        if (entry.d_tag == DT_NEEDED) {
            LIST_PUSH(arena, &dynamic->needed, string);
        } else if (entry.d_tag == DT_SONAME) {
            dynamic->soname = string;
        } else {
            *(entry.d_tag == DT_RPATH ? &dynamic->rpath : &dynamic->runpath) = string;
        }
    }
    if (dynamic->runpath) {
        dynamic->rpath = NULL;
    }
    dynamic->no_default_folders = tag_value(table, DT_FLAGS_1) & DF_1_NODEFLIB;
    dynamic->binds_now = (tag_value(table, DT_FLAGS_1) & DF_1_NOW) || (tag_value(table, DT_FLAGS) & DF_BIND_NOW);
    read_version_needs(arena, bytes_at_address(&dynamic->elf, tag_value(table, DT_VERNEED)), strings, dynamic);
    read_versions(arena, bytes_at_address(&dynamic->elf, tag_value(table, DT_VERDEF)), strings, dynamic);
}

bool dynamic_read(Arena *arena, Bytes bytes, Dynamic *dynamic) {
    *dynamic = (Dynamic){0};
    const Elf64_Ehdr *header = &dynamic->elf.header;
    if (!elf_open(bytes, &dynamic->elf) || (header->e_type != ET_DYN && header->e_type != ET_EXEC)) {
        return false;
    }
    dynamic->cut_short = !bytes_has(bytes, header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr));
    for (size_t i = 0; i < header->e_phnum; i++) {
        Elf64_Phdr part = elf_segment(&dynamic->elf, i);
        Bytes contents = bytes_slice(bytes, part.p_offset, part.p_filesz);
        if (part.p_type == PT_DYNAMIC) {
            dynamic->table = contents;
        } else if (part.p_type == PT_INTERP) {
            dynamic->interpreter = bytes_string(contents, 0);
        } else if (part.p_type == PT_LOAD && contents.size < part.p_filesz) {
            dynamic->cut_short = true;
        }
    }
    read_table(arena, dynamic->table, dynamic);
    return true;
}

ImportList dynamic_imports(Arena *arena, const Dynamic *dynamic) {
    ImportList imports = {0};
    ElfSymbols symbols = elf_symbols(&dynamic->elf, SHT_DYNSYM);
    Bytes indexes = elf_section_of_type(&dynamic->elf, SHT_GNU_versym).contents;
    for (size_t i = 1; i < symbols.count; i++) {
        ElfSymbol symbol = elf_symbol(symbols, i);
        if (symbol.entry.st_shndx != SHN_UNDEF || ELF64_ST_BIND(symbol.entry.st_info) != STB_GLOBAL) {
            continue;
        }
        Import import = {.name = symbol.name};
        FOR_EACH (need, dynamic->version_needs) {
            if (need->index == (bytes_u16(indexes, i * sizeof(Elf64_Versym)) & VERSION_INDEX_MASK)) {
                import.library = need->library;
            }
        }
        LIST_PUSH(arena, &imports, import);
    }
    return imports;
}

/* Where a symbol of this name would start in the table, by the GNU hash; the start of the table without one. */
static size_t first_candidate(const ElfFile *elf, const char *name) {
    Bytes table = elf_section_of_type(elf, SHT_GNU_HASH).contents;
    uint32_t buckets = bytes_u32(table, 0);
    if (!buckets) {
        return 1;
    }
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++) {
        hash = hash * 33 + (unsigned char)*letter;
    }
    uint64_t first_bucket = 16 + (uint64_t)bytes_u32(table, 8) * sizeof(uint64_t);
    return bytes_u32(table, first_bucket + (uint64_t)(hash % buckets) * sizeof(uint32_t));
}

bool dynamic_defines(const Dynamic *dynamic, const char *symbol) {
    ElfSymbols symbols = elf_symbols(&dynamic->elf, SHT_DYNSYM);
    for (size_t i = first_candidate(&dynamic->elf, symbol); i && i < symbols.count; i++) {
        ElfSymbol candidate = elf_symbol(symbols, i);
        if (candidate.entry.st_shndx != SHN_UNDEF && strcmp(candidate.name, symbol) == 0) {
            return true;
        }
    }
    return false;
}

const char *elf_processor(Bytes bytes) {
    if (!elf_has_magic(bytes)) {
        return NULL;
    }
    switch (bytes_u16(bytes, offsetof(Elf64_Ehdr, e_machine))) {
    case EM_X86_64:
        return bytes_u8(bytes, EI_CLASS) == ELFCLASS64 ? "x86-64" : "x32";
    case EM_AARCH64:
        return "aarch64";
    case EM_PPC64:
        return "ppc64le";
    case EM_386:
        return "32-bit x86";
    case EM_ARM:
        return "32-bit Arm";
    default:
        return "another processor";
    }
}
