/* 64-bit little-endian ELF files, by their section headers: host objects and cubins alike.
 * Results point into the bytes that were opened. */
#pragma once

#include "core/base/arena.h"
#include "core/base/bytes.h"

#include <elf.h>

/* The <elf.h> of glibc 2.17 has no name for it. */
enum {
    MACHINE_CUDA = 190
};

typedef struct {
    Bytes bytes;
    Elf64_Ehdr header;
    size_t section_count; /* 0 if the section headers are absent or cut off */
    Bytes section_names;
} ElfFile;

typedef struct {
    Elf64_Shdr header;
    const char *name; /* never NULL */
    Bytes contents;
} ElfSection;

typedef struct {
    Bytes entries;
    Bytes names;
    size_t count;
} ElfSymbols;

typedef struct {
    Elf64_Sym entry;
    const char *name; /* never NULL */
} ElfSymbol;

bool elf_has_magic(Bytes bytes);

/* False unless the bytes start with a 64-bit little-endian ELF header. */
bool elf_open(Bytes bytes, ElfFile *elf);

/* How long the file is, by its headers. More than there are bytes if it is cut short. */
uint64_t elf_extent(const ElfFile *elf);

/* Zeroed if there is no such section. */
ElfSection elf_section(const ElfFile *elf, size_t index);
ElfSection elf_section_named(const ElfFile *elf, const char *name);
ElfSection elf_section_of_type(const ElfFile *elf, uint32_t type);

/* Zeroed if the program header lies outside the bytes. */
Elf64_Phdr elf_segment(const ElfFile *elf, size_t index);

/* `type` is SHT_SYMTAB or SHT_DYNSYM. */
ElfSymbols elf_symbols(const ElfFile *elf, uint32_t type);
ElfSymbol elf_symbol(ElfSymbols symbols, size_t index);

/* Sets each of `names` that is NULL to a copy of the symbol that covers its address. An address of 0 is skipped. */
void elf_name_addresses(Arena *arena, const ElfFile *elf, const uint64_t *addresses, const char **names, size_t count);
