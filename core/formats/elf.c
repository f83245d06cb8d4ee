#include "core/formats/elf.h"

#include "core/base/text.h"

#include <sys/param.h>

bool elf_has_magic(Bytes bytes) {
    return bytes_start_with(bytes, ELFMAG);
}

static Elf64_Shdr section_header(const ElfFile *elf, size_t index) {
    Elf64_Shdr header;
    bytes_read(bytes_from(elf->bytes, elf->header.e_shoff), index * sizeof header, &header, sizeof header);
    return header;
}

/* Counts too large for the ELF header are kept in section 0. */
static uint64_t declared_sections(const ElfFile *elf) {
    if (!elf->header.e_shoff) {
        return 0;
    }
    return elf->header.e_shnum ? elf->header.e_shnum : MIN(section_header(elf, 0).sh_size, UINT32_MAX);
}

bool elf_open(Bytes bytes, ElfFile *elf) {
    *elf = (ElfFile){.bytes = bytes};
    if (!elf_has_magic(bytes) || !bytes_read(bytes, 0, &elf->header, sizeof elf->header) ||
        elf->header.e_ident[EI_CLASS] != ELFCLASS64 || elf->header.e_ident[EI_DATA] != ELFDATA2LSB) {
        return false;
    }
    uint64_t count = declared_sections(elf);
    if (bytes_has(bytes, elf->header.e_shoff, count * sizeof(Elf64_Shdr))) {
        elf->section_count = count;
    }
    size_t names = elf->header.e_shstrndx == SHN_XINDEX ? section_header(elf, 0).sh_link : elf->header.e_shstrndx;
    elf->section_names = elf_section(elf, names).contents;
    return true;
}

static uint64_t end_of(uint64_t offset, uint64_t size) {
    uint64_t end = 0;
    return __builtin_add_overflow(offset, size, &end) ? UINT64_MAX : end;
}

uint64_t elf_extent(const ElfFile *elf) {
    uint64_t extent = MAX(end_of(elf->header.e_phoff, elf->header.e_phnum * sizeof(Elf64_Phdr)),
                          end_of(elf->header.e_shoff, declared_sections(elf) * sizeof(Elf64_Shdr)));
    for (size_t i = 1; i < elf->section_count; i++) {
        Elf64_Shdr section = section_header(elf, i);
        /* Some of a cubin's own section types take no room in the file either. */
        if (section.sh_type != SHT_NOBITS && section.sh_type < SHT_LOPROC) {
            extent = MAX(extent, end_of(section.sh_offset, section.sh_size));
        }
    }
    return MAX(extent, sizeof(Elf64_Ehdr));
}

ElfSection elf_section(const ElfFile *elf, size_t index) {
    ElfSection section = {.name = ""};
    if (index < elf->section_count) {
        section.header = section_header(elf, index);
        const char *name = bytes_string(elf->section_names, section.header.sh_name);
        section.name = name ? name : "";
        if (section.header.sh_type != SHT_NOBITS) {
            section.contents = bytes_slice(elf->bytes, section.header.sh_offset, section.header.sh_size);
        }
    }
    return section;
}

ElfSection elf_section_named(const ElfFile *elf, const char *name) {
    for (size_t i = 0; i < elf->section_count; i++) {
        ElfSection section = elf_section(elf, i);
        if (strcmp(section.name, name) == 0) {
            return section;
        }
    }
    return (ElfSection){.name = ""};
}

ElfSection elf_section_of_type(const ElfFile *elf, uint32_t type) {
    for (size_t i = 0; i < elf->section_count; i++) {
        if (section_header(elf, i).sh_type == type) {
            return elf_section(elf, i);
        }
    }
    return (ElfSection){.name = ""};
}

Elf64_Phdr elf_segment(const ElfFile *elf, size_t index) {
    Elf64_Phdr header;
    bytes_read(bytes_from(elf->bytes, elf->header.e_phoff), index * sizeof header, &header, sizeof header);
    return header;
}

ElfSymbols elf_symbols(const ElfFile *elf, uint32_t type) {
    ElfSection table = elf_section_of_type(elf, type);
    return (ElfSymbols){.entries = table.contents,
                        .names = elf_section(elf, table.header.sh_link).contents,
                        .count = table.contents.size / sizeof(Elf64_Sym)};
}

ElfSymbol elf_symbol(ElfSymbols symbols, size_t index) {
    ElfSymbol symbol;
    bytes_read(symbols.entries, index * sizeof symbol.entry, &symbol.entry, sizeof symbol.entry);
    const char *name = bytes_string(symbols.names, symbol.entry.st_name);
    symbol.name = name ? name : "";
    return symbol;
}

void elf_name_addresses(Arena *arena, const ElfFile *elf, const uint64_t *addresses, const char **names, size_t count) {
    ElfSymbols symbols = elf_symbols(elf, SHT_SYMTAB);
    if (!symbols.count) {
        symbols = elf_symbols(elf, SHT_DYNSYM);
    }
    uint64_t lowest = UINT64_MAX;
    uint64_t highest = 0;
    for (size_t j = 0; j < count; j++) {
        lowest = addresses[j] && addresses[j] < lowest ? addresses[j] : lowest;
        highest = addresses[j] > highest ? addresses[j] : highest;
    }
    for (size_t i = 0; i < symbols.count; i++) {
        Elf64_Sym symbol = {0};
        bytes_read(symbols.entries, i * sizeof symbol, &symbol, sizeof symbol);
        if (symbol.st_value > highest || symbol.st_value + symbol.st_size <= lowest) {
            continue;
        }
        for (size_t j = 0; j < count; j++) {
            if (addresses[j] && addresses[j] - symbol.st_value < symbol.st_size && !names[j] &&
                ELF64_ST_TYPE(symbol.st_info) != STT_TLS) {
                names[j] = text_copy(arena, elf_symbol(symbols, i).name);
            }
        }
    }
}
