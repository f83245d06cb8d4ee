#include "core/formats/cubin.h"

#include "core/formats/elf.h"

enum {
    MACHINE_CUDA = 190,
    FIRST_NEW_ABI = 8,
    OLD_ABI_SPECIFIC_FLAG = 0x800,
    NEW_ABI_SPECIFIC_FLAG = 0x8,
    FIRST_SPECIFIC_SM = 90,
    FIRST_FAMILY_SM = 100,
    COMPAT_SIZED_FORMAT = 4,
    COMPAT_SPECIFIC_ATTRIBUTE = 9,
    SYMBOL_IS_KERNEL = 0x10,
};

static bool open_cubin(Bytes bytes, ElfFile *elf) {
    return elf_open(bytes, elf) && elf->header.e_machine == MACHINE_CUDA;
}

static bool compat_says_specific(const ElfFile *elf) {
    Bytes records = elf_section_named(elf, ".nv.compat").contents;
    while (records.size >= 4) {
        uint16_t value = bytes_u16(records, 2);
        bool sized = bytes_u8(records, 0) == COMPAT_SIZED_FORMAT;
        if (!sized && bytes_u8(records, 1) == COMPAT_SPECIFIC_ATTRIBUTE) {
            return value == 1;
        }
        records = bytes_from(records, 4 + (sized ? value : 0U));
    }
    return false;
}

/* What follows `label` in the note on the tool that wrote the cubin. */
static const char *tool_note_after(const ElfFile *elf, const char *label) {
    Bytes found = bytes_find(elf_section_named(elf, ".note.nv.tkinfo").contents, bytes_of_string(label));
    const char *text = bytes_string(found, strlen(label));
    return text ? text : "";
}

static Arch arch_of(const ElfFile *elf) {
    uint32_t flags = elf->header.e_flags;
    if (elf->header.e_ident[EI_ABIVERSION] < FIRST_NEW_ABI) {
        int sm = (int)(flags & 0xff);
        return (Arch){sm, sm >= FIRST_SPECIFIC_SM && (flags & OLD_ABI_SPECIFIC_FLAG) ? 'a' : 0};
    }
    Arch arch = {.sm = (int)(flags >> 8 & 0xff)};
    const char *suffix = NULL;
    version_read(tool_note_after(elf, "-arch sm_"), &suffix);
    if (arch.sm >= FIRST_FAMILY_SM && *suffix == 'f') {
        arch.suffix = 'f';
    } else if (arch.sm >= FIRST_SPECIFIC_SM && ((flags & NEW_ABI_SPECIFIC_FLAG) || compat_says_specific(elf))) {
        arch.suffix = 'a';
    }
    return arch;
}

bool cubin_read(Bytes bytes, Image *image) {
    ElfFile elf;
    if (!open_cubin(bytes, &elf)) {
        return false;
    }
    *image = (Image){.kind = IMAGE_CUBIN,
                     .arch = arch_of(&elf),
                     .version = VERSION2(1, elf.header.e_ident[EI_ABIVERSION]),
                     .size = bytes.size,
                     .payload = bytes};
    return true;
}

Version cubin_toolkit(Bytes bytes) {
    ElfFile elf;
    if (!open_cubin(bytes, &elf)) {
        return (Version){0};
    }
    uint32_t number = elf.header.e_version;
    if (elf.header.e_ident[EI_ABIVERSION] < FIRST_NEW_ABI && number >= 10 && number < 1000) {
        return VERSION2((int)number / 10, (int)number % 10);
    }
    return version_read(tool_note_after(&elf, "release "), NULL);
}

bool cubin_kernels(Arena *arena, Bytes bytes, StringList *kernels) {
    ElfFile elf;
    if (!open_cubin(bytes, &elf)) {
        return false;
    }
    ElfSymbols symbols = elf_symbols(&elf, SHT_SYMTAB);
    for (size_t i = 0; i < symbols.count; i++) {
        ElfSymbol symbol = elf_symbol(symbols, i);
        if (ELF64_ST_TYPE(symbol.entry.st_info) == STT_FUNC && (symbol.entry.st_other & SYMBOL_IS_KERNEL) &&
            symbol.entry.st_shndx != SHN_UNDEF) {
            LIST_PUSH(arena, kernels, symbol.name);
        }
    }
    return symbols.count > 0;
}
