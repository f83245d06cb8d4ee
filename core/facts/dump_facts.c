#include "core/facts/dump_facts.h"

#include "core/formats/source_lines.h"

static UserLine line_in_kernel(Arena *arena, const SourceLine *line, time_t made) {
    return line->line ? user_line_in_source(arena, NULL, line->file, line->line, made) : (UserLine){0};
}

void dump_add_lines(Arena *arena, DumpFacts *exact, time_t made) {
    ElfFile cubin;
    if (!elf_open(exact->dump->cubin, &cubin)) {
        return;
    }
    SourceLineList lines = source_lines_at(arena, &cubin, exact->dump->address_before);
    if (lines.count) {
        exact->source = line_in_kernel(arena, lines.items, made);
        exact->called_at = line_in_kernel(arena, &lines.items[lines.count - 1], made);
    }
    lines =
        exact->dump->kind == CRASH_TRAP ? source_lines_at(arena, &cubin, exact->dump->address) : (SourceLineList){0};
    if (lines.count) {
        exact->stopped_at = line_in_kernel(arena, lines.items, made);
    }
}
