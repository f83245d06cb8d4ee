/* The driver's crash dump. */
#include "core/formats/dump.h"
#include "tests/fuzz/fuzz.h"

static bool lies_inside(Bytes part, Bytes whole) {
    return !part.size || (part.data >= whole.data && bytes_has(whole, (size_t)(part.data - whole.data), part.size));
}

void fuzz_input(Arena *arena, Bytes input) {
    Dump dump = dump_read(arena, input);
    require_string(dump.damage);
    require_string(dump.exception);
    REQUIRE(!dump.kernel || lies_inside(bytes_of_string(dump.kernel), input));
    REQUIRE(!dump.function || lies_inside(bytes_of_string(dump.function), dump.cubin));
    REQUIRE(lies_inside(dump.parameters, input) && lies_inside(dump.cubin, input));
    REQUIRE(!dump.damage || dump.kind == CRASH_NONE);
    REQUIRE((dump.kind == CRASH_NONE) == !dump.exception);
    REQUIRE(dump.kind != CRASH_NONE || !(dump.kernel || dump.has_block || dump.address));
    REQUIRE(dump.has_block || !(dump.has_grid || dump.has_thread || dump.thread_is_one_of_several));
    REQUIRE(!(dump.has_thread && dump.thread_is_one_of_several));
    REQUIRE(dump.address_before <= dump.address);
    RunningGrids running = dump_read_running(arena, input);
    FOR_EACH (grid, running) {
        REQUIRE(grid->warps && grid->place.kind == CRASH_NONE && lies_inside(grid->place.cubin, input));
        require_string(grid->place.kernel);
    }
}
