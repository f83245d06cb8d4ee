/* `cudawhy summarize` on one log. */
#include "cli/commands.h"
#include "tests/fuzz/fuzz.h"

void fuzz_input(Arena *arena, Bytes input) {
    const char *log = file_holding(arena, input);
    command_output(arena, command_summarize, "summarize", log, NULL);
    require_json_output(arena, command_output(arena, command_summarize, "summarize", "--json", log, NULL));
}
