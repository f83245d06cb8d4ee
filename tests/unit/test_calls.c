#include "core/rules/allocators.h"
#include "core/rules/calls.h"
#include "core/rules/launch.h"
#include "core/rules/memory.h"
#include "tests/unit/unit.h"

#define GIB(count) ((uint64_t)(count) << 30)

static LaunchFacts launch_of(uint32_t threads, uint64_t shared) {
    return (LaunchFacts){.kernel = "work()",
                         .gpu.sm = 90,
                         .shape = {{1, 1, 1}, {threads, 1, 1}, shared},
                         .device = {{INT32_MAX, 65535, 65535}, {1024, 1024, 64}, 1024, 65536, 49152, 232448},
                         .function = {1024, 32, 0, 49152}};
}

TEST(a_launch_at_the_limits_is_not_blamed) {
    LaunchFacts facts = launch_of(1024, 49152);
    ck_assert_ptr_null(rule_bad_launch(test_arena, &facts));
}

TEST(opting_in_is_advised_only_where_the_gpu_has_that_much) {
    LaunchFacts within = launch_of(1, 232448);
    LaunchFacts beyond = launch_of(1, 232449);
    assert_says(rule_bad_launch(test_arena, &within), "cudaFuncSetAttribute");
    assert_never_says(rule_bad_launch(test_arena, &beyond), "cudaFuncSetAttribute");
}

TEST(registers_and_launch_bounds_are_told_apart) {
    LaunchFacts facts = launch_of(1024, 0);
    facts.function.threads = 512;
    assert_says(rule_bad_launch(test_arena, &facts), "its __launch_bounds__ allow 512");
    facts.function.registers = 128;
    assert_says(rule_bad_launch(test_arena, &facts), "its registers allow 512");
}

TEST(a_grid_that_was_a_negative_number_is_shown_as_one) {
    LaunchFacts facts = launch_of(1, 0);
    facts.shape.grid[0] = (uint32_t)-3;
    assert_says(rule_bad_launch(test_arena, &facts), "it is -3");
}

TEST(too_many_cooperating_blocks_get_both_numbers) {
    LaunchFacts facts = launch_of(256, 0);
    facts.shape.grid[0] = 5000;
    facts.resident_blocks = 1056;
    assert_says(rule_bad_launch(test_arena, &facts), "5000 cooperating blocks, and 1056");
}

TEST(smaller_pieces_are_not_advised_when_another_process_holds_the_card) {
    MemoryFacts facts = {.gpu.sm = 80, .asked = GIB(2), .free = GIB(1), .total = GIB(40), .ever_allocated = GIB(1)};
    assert_never_says(rule_out_of_memory(test_arena, &facts), "smaller");
    facts.ever_allocated = GIB(38);
    assert_never_says(rule_out_of_memory(test_arena, &facts), "another process");
}

TEST(what_a_refused_pool_has_gathered_is_not_blamed_on_another_process) {
    MemoryFacts facts = {.gpu.sm = 90, .asked = GIB(78), .total = GIB(80), .pool_reserved = GIB(79)};
    assert_never_says(rule_out_of_memory(test_arena, &facts), "another process");
    assert_never_says(rule_out_of_memory(test_arena, &facts), "nvidia-smi");
}

static bool pytorch_can_do_without(Frame user) {
    Frame frames[] = {{"/lib/libcudart.so.13", NULL}, {"/torch/lib/libc10_cuda.so", NULL}, user};
    return allocator_habits((FrameList){frames, COUNT_OF(frames), 0}).can_do_without;
}

TEST(pytorch_can_do_without_only_what_may_be_a_convolutions_workspace) {
    ck_assert(pytorch_can_do_without((Frame){"libtorch_cuda.so", "_ZN2at6native33raw_cudnn_convolution_forward_outE"}));
    ck_assert(pytorch_can_do_without((Frame){"libtorch_cuda.so", NULL}));
    ck_assert(!pytorch_can_do_without((Frame){"libtorch_cuda.so", "_ZN2at6native17resize_bytes_cudaE"}));
    ck_assert(!pytorch_can_do_without((Frame){"libtorch_cpu.so", NULL}));
}

TEST(a_handle_starved_by_tensorflows_pool_names_the_setting) {
    MemoryFacts facts = {.gpu.sm = 75, .total = GIB(8), .ever_allocated = GIB(8), .handle_of = "cuDNN"};
    LIST_PUSH(test_arena, &facts.loaded_files, "/lib/libtensorflow_framework.so.2");
    assert_says(rule_out_of_memory(test_arena, &facts), "TF_FORCE_GPU_ALLOW_GROWTH=true");
}

TEST(address_sanitizer_is_blamed_only_while_the_gpu_has_room) {
    MemoryFacts facts = {.gpu.sm = 75, .asked = GIB(1), .free = GIB(7), .total = GIB(8), .shadow_gap_protected = true};
    assert_says(rule_out_of_memory(test_arena, &facts), "protect_shadow_gap=0");
    facts.free = GIB(1) / 2;
    assert_never_says(rule_out_of_memory(test_arena, &facts), "AddressSanitizer");
}

TEST(a_call_that_nvcc_wrote_is_shown_as_a_launch) {
    FailedCall call = {"__cudaGetKernel", 999, NULL, API_RUNTIME};
    assert_says(rule_unexplained(test_arena, call, NULL), "a kernel launch: __cudaGetKernel failed with 999");
}

TEST(a_visible_ordinal_is_not_a_bad_one) {
    ck_assert_ptr_null(rule_bad_ordinal(test_arena, &(OrdinalFacts){.ordinal = 1, .visible_count = 2}));
    assert_says(rule_bad_ordinal(test_arena, &(OrdinalFacts){2, 2, "4,5", true}), "ask Slurm");
}
