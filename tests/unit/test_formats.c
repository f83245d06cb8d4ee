#include "core/base/mangled.h"
#include "core/formats/ptx.h"
#include "tests/unit/samples.h"

#include <lz4.h>
#include <zstd.h>

TEST(a_fatbin_reads_back_as_it_was_written) {
    const Module *module = sample_module("sm_90a sm_100f compute_80@9.2");
    const Image *images = module->images.items;
    ck_assert_ptr_null(module->damage);
    ck_assert_uint_eq(module->images.count, 3);
    ck_assert_str_eq(arch_text(test_arena, "sm", images[0].arch), "sm_90a");
    ck_assert_str_eq(arch_text(test_arena, "sm", images[1].arch), "sm_100f");
    ck_assert_str_eq(text_of_bytes(test_arena, image_unpack(test_arena, &images[2])),
                     sample_ptx(VERSION2(9, 2), (Arch){80, 0}));
}

TEST(a_fatbin_cut_anywhere_is_damaged) {
    Bytes whole = sample_fatbin("sm_70 compute_70");
    for (size_t size = sizeof(uint32_t); size < whole.size; size++) {
        Module module = module_read(test_arena, bytes_of(arena_copy(test_arena, whole.data, size), size));
        ck_assert_msg(module.format == MODULE_FATBIN && module.damage, "at %zu bytes", size);
    }
}

TEST(a_search_passes_over_the_magic_number_alone) {
    Text data = {.arena = test_arena};
    Bytes fatbin = sample_fatbin("sm_75");
    text_add_bytes(&data, bytes_of(FATBIN_MAGIC "just by chance", 22));
    text_add_bytes(&data, fatbin);
    Bytes rest = bytes_of(data.data, data.length);
    ck_assert_uint_eq(fatbin_next(&rest).size, fatbin.size);
    ck_assert_uint_eq(fatbin_next(&rest).size, 0);
}

TEST(compressed_code_unpacks_only_to_its_stated_size) {
    char packed[512];
    for (Compression kind = COMPRESSION_LZ4; kind <= COMPRESSION_ZSTD; kind++) {
        Image image = sample_image("compute_80");
        Bytes code = image.payload;
        size_t size = kind == COMPRESSION_ZSTD ? ZSTD_compress(packed, sizeof packed, code.data, code.size, 1)
                                               : (size_t)LZ4_compress_default((const char *)code.data, packed,
                                                                              (int)code.size, sizeof packed);
        image.compression = kind;
        image.payload = bytes_of(packed, size);
        ck_assert_mem_eq(image_unpack(test_arena, &image).data, code.data, code.size);
        image.size = code.size - 1;
        ck_assert_uint_eq(image_unpack(test_arena, &image).size, 0);
        image.size = UINT64_C(1) << 40;
        ck_assert_uint_eq(image_unpack(test_arena, &image).size, 0);
    }
}

TEST(relabelled_ptx_keeps_its_lines_and_its_other_options) {
    const char *text = "/* .version 1.0 */\r\n.version 9.2\r\n.target sm_120, debug\r\n.entry one() {}";
    Bytes changed = ptx_relabel(test_arena, bytes_of_string(text), VERSION2(9, 0), (Arch){90, 0});
    ck_assert_str_eq(text_of_bytes(test_arena, changed),
                     "/* .version 1.0 */\r\n.version 9.0\r\n.target sm_90, debug\r\n.entry one() {}");
}

TEST(a_modules_kernels_come_from_the_first_image_that_can_be_read) {
    StringList kernels = {0};
    ck_assert(module_kernels(test_arena, sample_module("sm_70 compute_70"), &kernels));
    ck_assert_str_eq(text_join(test_arena, kernels, " "), "_Z3addPi");
}

TEST(what_is_no_gpu_code_is_told_apart) {
    static const struct {
        const char *start;
        ModuleFormat format;
    } cases[] = {{"", MODULE_EMPTY},
                 {"__global__ void f() {}", MODULE_TEXT},
                 {"version https://git-lfs.github.com/spec/v1", MODULE_LFS_POINTER},
                 {"!<arch>\n", MODULE_HOST_OBJECT},
                 {"\x01\x02\x03", MODULE_UNKNOWN},
                 {"\n\n.version 8.0\n.target sm_52", MODULE_PTX}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ck_assert_int_eq(module_read(test_arena, bytes_of_string(cases[i].start)).format, cases[i].format);
    }
}

TEST(a_name_is_outlined_where_no_demangler_is_at_hand) {
    static const char *const cases[][2] = {{"_Z5saxpyiPKiPi", "saxpy(...)"},
                                           {"_ZL4stepv", "step(...)"},
                                           {"_ZN7filters5scaleIiEEvPT_S1_", "filters::scale<...>(...)"},
                                           {"plain", "plain"},
                                           {"_Z99cut", "_Z99cut"},
                                           {"_ZN3one", "_ZN3one"},
                                           {"_ZNSt6vectorE", "_ZNSt6vectorE"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ck_assert_str_eq(mangled_outline(test_arena, cases[i][0]), cases[i][1]);
    }
}
