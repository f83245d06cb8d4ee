#include "core/formats/dump.h"

#include "core/base/text.h"
#include "core/formats/elf.h"

/* Section types, counted from SHT_LOUSER. */
typedef enum {
    DUMP_CUBIN = 7,
    DUMP_FRAMES = 8,
    DUMP_DEVICES = 9,
    DUMP_CONTEXTS = 10,
    DUMP_SMS = 11,
    DUMP_GRIDS = 12,
    DUMP_BLOCKS = 13,
    DUMP_WARPS = 14,
    DUMP_LANES = 15,
    DUMP_PARAMETERS = 18,
} DumpSection;

/* Offsets in the tables' entries. A field that an older driver does not write reads as zero. */
enum {
    DEVICE_INSTRUCTION_SIZE = 64,
    SM_EXCEPTION = 8,
    SM_HAS_ERROR_PC = 12,
    SM_ERROR_PC = 16,
    GRID_ID = 0,
    GRID_KERNEL_ADDRESS = 24,
    GRID_SIZE = 72,
    GRID_BLOCK_SIZE = 84,
    BLOCK_GRID_ID = 0,
    BLOCK_INDEX = 8,
    WARP_ERROR_PC = 0,
    WARP_ACTIVE_LANES = 16,
    WARP_HAS_TRAPPED = 20,
    WARP_HAS_ERROR_PC = 24,
    LANE_PC = 0,
    LANE_NUMBER = 16,
    LANE_THREAD_INDEX = 20,
    LANE_EXCEPTION = 32,
    LANE_DRIVER_FRAMES = 40,
    FRAME_RETURN_ADDRESS = 8,
    FRAME_LEVEL = 16,
};

enum {
    EXCEPTION_OF_THE_DEVICE = 10,
    EXCEPTION_ASSERT = 12,
    LANES_IN_A_WARP = 32,
    SYMBOL_IS_KERNEL = 0x10,
    MOST_ASSERT_FRAMES = 2,
    MOST_GRIDS = 8,
    MOST_INSTRUCTIONS = 1024,
    /* Since sm_70. */
    WIDE_INSTRUCTION = 16,
    OPCODE_MASK = 0x1ff,
    OPCODE_ABSOLUTE_CALL = 0x143,
    OPCODE_RELATIVE_CALL = 0x144,
};

/* The names are arrays, as pointers would each cost the shim a relocation. */
static const struct {
    uint8_t code;
    uint8_t kind;
    char name[34];
} exceptions[] = {
    {4, CRASH_ILLEGAL_INSTRUCTION, "warp illegal instruction"},
    {5, CRASH_OUT_OF_RANGE, "warp out-of-range address"},
    {6, CRASH_MISALIGNED, "warp misaligned address"},
    {7, CRASH_ADDRESS_SPACE, "warp invalid address space"},
    {8, CRASH_INVALID_PC, "warp invalid PC"},
    {9, CRASH_STACK, "warp hardware stack overflow"},
    {EXCEPTION_OF_THE_DEVICE, CRASH_ILLEGAL_ADDRESS, "device illegal address"},
    {EXCEPTION_ASSERT, CRASH_ASSERT, "warp assert"},
    {14, CRASH_ILLEGAL_ADDRESS, "warp illegal address"},
    {17, CRASH_OUT_OF_RANGE, "cluster out-of-range address"},
    {18, CRASH_OTHER, "cluster block not present"},
    {19, CRASH_STACK, "warp stack canary"},
    {20, CRASH_OTHER, "warp tensor memory access check"},
    {21, CRASH_OTHER, "warp tensor memory leak"},
    {22, CRASH_OTHER, "warp call requires newer driver"},
    {23, CRASH_INVALID_PC, "warp misaligned PC"},
    {24, CRASH_INVALID_PC, "warp PC overflow"},
    {25, CRASH_ILLEGAL_INSTRUCTION, "warp misaligned register"},
    {26, CRASH_ILLEGAL_INSTRUCTION, "warp illegal instruction encoding"},
    {27, CRASH_ILLEGAL_INSTRUCTION, "warp illegal instruction operand"},
    {28, CRASH_ILLEGAL_INSTRUCTION, "warp out-of-range register"},
    {29, CRASH_OTHER, "warp invalid constant address"},
    {30, CRASH_ILLEGAL_ADDRESS, "warp MMU fault"},
    {33, CRASH_STACK, "warp API stack error"},
    {35, CRASH_STACK, "warp user stack overflow"},
};

/* One entry of a table. `bytes` is empty if there is no such entry. */
typedef struct {
    size_t section;
    size_t index;
    Bytes bytes;
} DumpEntry;

/* How well an entry shows the fault, from worst to best. */
typedef enum {
    EVIDENCE_NONE,
    EVIDENCE_TRAPPED_WARP,
    EVIDENCE_DEVICE,
    EVIDENCE_SM,
    EVIDENCE_WARP
} FaultEvidence;

typedef struct {
    FaultEvidence evidence;
    uint32_t exception;
    uint64_t error_pc; /* 0 if the GPU gave none */
    DumpEntry sm, block, warp;
    DumpEntry lane; /* the first of the `suspects` */
    size_t suspects;
} DumpFault;

typedef struct {
    Bytes cubin;
    Bytes instructions; /* of the section, up to the address */
    const char *kernel; /* the one whose section it is, if any */
    const char *function;
} CodePlace;

static bool is_a(const ElfSection *section, DumpSection type) {
    return section->header.sh_type == SHT_LOUSER + type;
}

static DumpEntry entry_at(const ElfFile *elf, size_t section, DumpSection type, size_t index) {
    ElfSection table = elf_section(elf, section);
    uint64_t size = table.header.sh_entsize;
    bool exists = is_a(&table, type) && size && index < table.contents.size / size;
    return (DumpEntry){section, index, exists ? bytes_slice(table.contents, index * size, size) : (Bytes){0}};
}

#define FOR_EACH_ENTRY(entry, elf, table, type)                                                                        \
    for (DumpEntry entry = entry_at(elf, table, type, 0); (entry).bytes.size;                                          \
         (entry) = entry_at(elf, table, type, (entry).index + 1))

/* The entry that a section belongs to. */
static DumpEntry owner_of(const ElfFile *elf, size_t section, DumpSection type) {
    Elf64_Shdr header = elf_section(elf, section).header;
    return entry_at(elf, header.sh_link, type, header.sh_info);
}

/* The section that belongs to an entry, or 0. */
static size_t section_of(const ElfFile *elf, DumpEntry owner, DumpSection type) {
    for (size_t i = 1; i < elf->section_count; i++) {
        ElfSection section = elf_section(elf, i);
        if (is_a(&section, type) && section.header.sh_link == owner.section && section.header.sh_info == owner.index) {
            return i;
        }
    }
    return 0;
}

static DumpFault fault_of_sm(DumpEntry sm) {
    uint32_t exception = bytes_u32(sm.bytes, SM_EXCEPTION);
    return (DumpFault){.evidence = exception ? EVIDENCE_SM : EVIDENCE_NONE,
                       .exception = exception,
                       .error_pc = bytes_u32(sm.bytes, SM_HAS_ERROR_PC) ? bytes_u64(sm.bytes, SM_ERROR_PC) : 0,
                       .sm = sm};
}

static DumpFault warp_of(const ElfFile *elf, size_t lanes) {
    DumpFault fault = {.warp = owner_of(elf, lanes, DUMP_WARPS)};
    fault.block = owner_of(elf, fault.warp.section, DUMP_BLOCKS);
    fault.sm = owner_of(elf, fault.block.section, DUMP_SMS);
    return fault;
}

static bool lane_is_active(DumpEntry warp, DumpEntry lane) {
    return bytes_u32(warp.bytes, WARP_ACTIVE_LANES) >> bytes_u32(lane.bytes, LANE_NUMBER) % LANES_IN_A_WARP & 1;
}

static DumpFault fault_of_warp(const ElfFile *elf, size_t lanes) {
    DumpFault fault = warp_of(elf, lanes);
    Bytes warp = fault.warp.bytes;
    fault.error_pc = bytes_u32(warp, WARP_HAS_ERROR_PC) ? bytes_u64(warp, WARP_ERROR_PC) : 0;
    bool has_trapped = bytes_u32(warp, WARP_HAS_TRAPPED);
    FOR_EACH_ENTRY (lane, elf, lanes, DUMP_LANES) {
        uint32_t exception = bytes_u32(lane.bytes, LANE_EXCEPTION);
        /* Lanes that took another branch are marked with the exception too. */
        bool is_active = lane_is_active(fault.warp, lane);
        if (exception && !fault.exception) {
            fault.exception = exception;
            fault.suspects = 0;
        }
        if (is_active && (exception || (has_trapped && !fault.exception)) && fault.suspects++ == 0) {
            fault.lane = lane;
        }
    }
    if (fault.error_pc && !fault.exception) {
        /* The lane has exited, and the rest of its warp has not. */
        fault.exception = bytes_u32(fault.sm.bytes, SM_EXCEPTION);
        fault.suspects = 0;
    }
    if (fault.exception == EXCEPTION_OF_THE_DEVICE && !fault.error_pc) {
        /* It stops whichever warps are running, so it accuses none of them. */
        return (DumpFault){.evidence = EVIDENCE_DEVICE, .exception = fault.exception, .sm = fault.sm};
    }
    if (fault.exception) {
        fault.evidence = EVIDENCE_WARP;
    } else if (fault.suspects) {
        fault.evidence = EVIDENCE_TRAPPED_WARP;
    }
    return fault;
}

static DumpFault find_fault(const ElfFile *elf) {
    DumpFault best = {0};
    for (size_t i = 1; i < elf->section_count && best.evidence != EVIDENCE_WARP; i++) {
        DumpFault fault = entry_at(elf, i, DUMP_LANES, 0).bytes.size ? fault_of_warp(elf, i) : (DumpFault){0};
        FOR_EACH_ENTRY (sm, elf, i, DUMP_SMS) {
            if (!fault.evidence) {
                fault = fault_of_sm(sm);
            }
        }
        if (fault.evidence > best.evidence) {
            best = fault;
        }
    }
    return best;
}

static void name_functions(const ElfFile *cubin, size_t section, uint64_t address, CodePlace *place) {
    uint64_t base = elf_section(cubin, section).header.sh_addr;
    ElfSymbols symbols = elf_symbols(cubin, SHT_SYMTAB);
    for (size_t i = 0; i < symbols.count; i++) {
        ElfSymbol symbol = elf_symbol(symbols, i);
        if (ELF64_ST_TYPE(symbol.entry.st_info) != STT_FUNC || symbol.entry.st_shndx != section) {
            continue;
        }
        uint64_t start = symbol.entry.st_value + (symbol.entry.st_value < base ? base : 0);
        if (symbol.entry.st_other & SYMBOL_IS_KERNEL) {
            place->kernel = symbol.name;
        } else if (address >= start && address - start < symbol.entry.st_size) {
            /* A kernel's own copy of a function is called $KERNEL$FUNCTION. */
            const char *mark = strrchr(symbol.name, '$');
            place->function = mark ? mark + 1 : symbol.name;
        }
    }
}

static CodePlace place_of(const ElfFile *elf, DumpEntry device, uint64_t address) {
    for (size_t i = 1; i < elf->section_count; i++) {
        ElfSection image = elf_section(elf, i);
        ElfFile cubin;
        if (!is_a(&image, DUMP_CUBIN) || !elf_open(image.contents, &cubin) ||
            owner_of(elf, owner_of(elf, image.header.sh_link, DUMP_CONTEXTS).section, DUMP_DEVICES).index !=
                device.index) {
            continue;
        }
        for (size_t k = 1; k < cubin.section_count; k++) {
            ElfSection code = elf_section(&cubin, k);
            /* Kernels that lazy loading has left out are all at address 0. */
            uint64_t base = code.header.sh_flags & SHF_EXECINSTR ? code.header.sh_addr : 0;
            if (base && address >= base && address - base < code.header.sh_size) {
                CodePlace place = {image.contents, bytes_slice(code.contents, 0, address - base), NULL, NULL};
                name_functions(&cubin, k, address, &place);
                return place;
            }
        }
    }
    return (CodePlace){0};
}

static uint64_t return_address(const ElfFile *elf, size_t frames, uint32_t level, uint64_t otherwise) {
    FOR_EACH_ENTRY (frame, elf, frames, DUMP_FRAMES) {
        if (bytes_u32(frame.bytes, FRAME_LEVEL) == level) {
            return bytes_u64(frame.bytes, FRAME_RETURN_ADDRESS);
        }
    }
    return otherwise;
}

/* Where the lane is in the program's own code: outside the driver's frames, and the wrapper that -G leaves around an
 * assert. */
static uint64_t stopping_point(const ElfFile *elf, DumpEntry device, DumpEntry lane) {
    size_t frames = section_of(elf, lane, DUMP_FRAMES);
    uint32_t level = bytes_u32(lane.bytes, LANE_DRIVER_FRAMES);
    uint64_t address = bytes_u64(lane.bytes, LANE_PC);
    if (level) {
        address = return_address(elf, frames, level - 1, address);
    }
    for (uint32_t i = 0; i < MOST_ASSERT_FRAMES; i++) {
        const char *function = place_of(elf, device, address).function;
        if (!function || !text_has_word("__assertfail __assert_fail", function)) {
            break;
        }
        address = return_address(elf, frames, level + i, address);
    }
    return address;
}

static bool ends_with_a_call(Bytes instructions) {
    unsigned opcode = bytes_u16(instructions, instructions.size - WIDE_INSTRUCTION) & OPCODE_MASK;
    return opcode == OPCODE_ABSOLUTE_CALL || opcode == OPCODE_RELATIVE_CALL;
}

static void read_code(const ElfFile *elf, const DumpFault *fault, DumpEntry device, Dump *dump) {
    bool stopped_after = !fault->error_pc && fault->suspects;
    dump->address = stopped_after ? stopping_point(elf, device, fault->lane) : fault->error_pc;
    CodePlace place = place_of(elf, device, dump->address);
    dump->cubin = place.cubin;
    dump->kernel = place.kernel;
    dump->function = place.function;
    dump->address_before = dump->address;
    /* An assert's lane is not always just past the call. */
    uint32_t step = bytes_u32(device.bytes, DEVICE_INSTRUCTION_SIZE);
    if (stopped_after && step <= place.instructions.size &&
        (dump->kind == CRASH_TRAP || (step == WIDE_INSTRUCTION && ends_with_a_call(place.instructions)))) {
        dump->address_before -= step;
    }
}

static void read_grid(const ElfFile *elf, DumpEntry block, DumpEntry device, Dump *dump) {
    size_t grids = section_of(elf, device, DUMP_GRIDS);
    FOR_EACH_ENTRY (grid, elf, grids, DUMP_GRIDS) {
        if (bytes_u64(grid.bytes, GRID_ID) == bytes_u64(block.bytes, BLOCK_GRID_ID)) {
            dump->has_grid = bytes_read(grid.bytes, GRID_SIZE, dump->grid, sizeof dump->grid) &&
                             bytes_read(grid.bytes, GRID_BLOCK_SIZE, dump->block_size, sizeof dump->block_size);
            dump->parameters = elf_section(elf, section_of(elf, grid, DUMP_PARAMETERS)).contents;
            if (!dump->kernel) {
                dump->kernel = place_of(elf, device, bytes_u64(grid.bytes, GRID_KERNEL_ADDRESS)).kernel;
            }
            return;
        }
    }
}

static void read_thread(const DumpFault *fault, Dump *dump) {
    if (fault->suspects && bytes_read(fault->lane.bytes, LANE_THREAD_INDEX, dump->thread, sizeof dump->thread)) {
        /* Only the lanes that failed an assert make its call. */
        dump->has_thread = fault->suspects == 1 || dump->kind == CRASH_ASSERT;
        dump->thread_is_one_of_several = !dump->has_thread;
    }
}

static Dump dump_of_exception(Arena *arena, uint32_t code) {
    if (!code) {
        return (Dump){.kind = CRASH_TRAP, .exception = "trap"};
    }
    __auto_type known = ARRAY_FIND(row, exceptions, row->code == code);
    return known ? (Dump){.kind = known->kind, .exception = known->name}
                 : (Dump){.kind = CRASH_OTHER, .exception = text_format(arena, "exception %u", code)};
}

static const char *open_dump(Bytes bytes, ElfFile *elf) {
    static const char cut_short[] = "it is cut short";
    if (!bytes.size) {
        return "it is empty";
    }
    if (elf_has_magic(bytes) && bytes.size < sizeof(Elf64_Ehdr)) {
        return cut_short;
    }
    if (!elf_open(bytes, elf) || elf->header.e_machine != MACHINE_CUDA || elf->header.e_type != ET_CORE) {
        return "it is not a GPU dump";
    }
    bool has_sms = false;
    for (size_t i = 1; i < elf->section_count; i++) {
        ElfSection section = elf_section(elf, i);
        if (section.header.sh_type != SHT_NOBITS && section.contents.size != section.header.sh_size) {
            return cut_short;
        }
        has_sms = has_sms || entry_at(elf, i, DUMP_SMS, 0).bytes.size;
    }
    if (!elf->section_count) {
        return cut_short;
    }
    return has_sms ? NULL : "it does not describe any GPU";
}

static Dump with_place(const ElfFile *elf, const DumpFault *fault, Dump dump) {
    DumpEntry device = owner_of(elf, fault->sm.section, DUMP_DEVICES);
    if (!device.bytes.size || !fault->sm.bytes.size) {
        return (Dump){.damage = "its tables do not fit together"};
    }
    read_code(elf, fault, device, &dump);
    dump.has_block = bytes_read(fault->block.bytes, BLOCK_INDEX, dump.block, sizeof dump.block);
    if (dump.has_block) {
        read_grid(elf, fault->block, device, &dump);
        read_thread(fault, &dump);
    }
    return dump;
}

Dump dump_read(Arena *arena, Bytes bytes) {
    ElfFile elf;
    const char *damage = open_dump(bytes, &elf);
    if (damage) {
        return (Dump){.damage = damage};
    }
    DumpFault fault = find_fault(&elf);
    return fault.evidence ? with_place(&elf, &fault, dump_of_exception(arena, fault.exception))
                          : (Dump){.kind = CRASH_NONE};
}

/* The warps of one launch that are at one instruction. */
typedef struct {
    uint64_t grid;
    uint64_t address;
    size_t warps;
    DumpFault first;
} Crowd;

typedef LIST_OF(Crowd) Crowds;

static void count_warp(Arena *arena, const ElfFile *elf, size_t lanes, Crowds *crowds) {
    DumpFault warp = warp_of(elf, lanes);
    FOR_EACH_ENTRY (lane, elf, lanes, DUMP_LANES) {
        if (!warp.suspects && lane_is_active(warp.warp, lane)) {
            warp.lane = lane;
            warp.suspects = 1;
        }
    }
    Crowd own = {bytes_u64(warp.block.bytes, BLOCK_GRID_ID), bytes_u64(warp.lane.bytes, LANE_PC), 1, warp};
    Crowd *known = LIST_FIND(crowd, *crowds, crowd->grid == own.grid && crowd->address == own.address);
    if (warp.suspects && known) {
        known->warps++;
    } else if (warp.suspects && crowds->count < MOST_INSTRUCTIONS) {
        LIST_PUSH(arena, crowds, own);
    }
}

RunningGrids dump_read_running(Arena *arena, Bytes bytes) {
    ElfFile elf = {0};
    Crowds crowds = {0};
    RunningGrids grids = {0};
    for (size_t i = 1, count = open_dump(bytes, &elf) ? 0 : elf.section_count; i < count; i++) {
        if (entry_at(&elf, i, DUMP_LANES, 0).bytes.size) {
            count_warp(arena, &elf, i, &crowds);
        }
    }
    FOR_EACH (first, crowds) {
        if (grids.count == MOST_GRIDS || LIST_FIND(crowd, crowds, crowd->grid == first->grid) != first) {
            continue;
        }
        const Crowd *largest = first;
        size_t warps = 0;
        FOR_EACH (crowd, crowds) {
            largest = crowd->grid == first->grid && crowd->warps > largest->warps ? crowd : largest;
            warps += crowd->grid == first->grid ? crowd->warps : 0;
        }
        LIST_PUSH(arena, &grids, (RunningGrid){with_place(&elf, &largest->first, (Dump){0}), warps});
    }
    return grids;
}
