#include "core/facts/expected.h"
#include "core/facts/release.h"
#include "core/knowledge/toolkits.h"
#include "core/rules/library_versions.h"
#include "tests/unit/unit.h"

static bool cudnn_pair_suits(const char *pair) {
    StringList versions = text_split(test_arena, pair, " ");
    return cudnn_suits(version_parse(versions.items[0]), version_parse(versions.items[1]));
}

static LibraryInUse in_use(const char *version, const char *cuda) {
    return (LibraryInUse){
        .path = "/opt/gpu/library.so", .version = version_parse(version), .cuda = version_parse(cuda)};
}

TEST(cudnn_needs_the_same_major_and_from_7_on_no_lower_minor) {
    const char *suiting[] = {"7.0.12 7.0.14", "6.1.14 6.1.0", "7.0.14 7.1.14",
                             "7.0.14 7.1.15", "9 9.1.0",      "8.9.7 8.9.0"};
    const char *others[] = {"7.0.12 6.1.14", "8.1.15 7.0.14", "7.1.15 7.0.14",
                            "6.0.14 6.1.15", "6.1.14 6.0.14", "8 9.1.0"};
    for (size_t i = 0; i < COUNT_OF(suiting); i++) {
        ck_assert_msg(cudnn_pair_suits(suiting[i]), "%s", suiting[i]);
        ck_assert_msg(!cudnn_pair_suits(others[i]), "%s", others[i]);
    }
}

TEST(both_encodings_of_cudnn_and_nccl_are_read) {
    ck_assert_str_eq(version_text(test_arena, version_of_cudnn(8907)), "8.9.7");
    ck_assert_str_eq(version_text(test_arena, version_of_cudnn(91900)), "9.19.0");
    ck_assert_str_eq(version_text(test_arena, version_of_nccl(2804)), "2.8.4");
    ck_assert_str_eq(version_text(test_arena, version_of_nccl(22809)), "2.28.9");
    ck_assert(!version_known(version_of_cudnn(0)));
}

TEST(expectations_are_read_as_people_type_them) {
    const char *forms[] = {"cudnn=8.9.7,nccl=2.18", " CuDNN = v8.9.7; NCCL==2.18\r\n", "\"cudnn=8907 nccl=2.18\""};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        Expected expected;
        ck_assert_ptr_null(expected_parse(test_arena, forms[i], &expected));
        ck_assert_str_eq(version_text(test_arena, expected.of[FAMILY_CUDNN]), "8.9.7");
        ck_assert_str_eq(version_text(test_arena, expected.of[FAMILY_NCCL]), "2.18");
    }
}

TEST(expectation_may_be_pasted_from_a_package_list) {
    Expected expected;
    ck_assert_ptr_null(expected_parse(test_arena, "cudnn: 8.9.7.29-1+cuda12.2, nccl: 2.18.3+cuda12.1", &expected));
    ck_assert_str_eq(version_text(test_arena, expected.of[FAMILY_CUDNN]), "8.9.7");
    ck_assert_str_eq(version_text(test_arena, expected.of[FAMILY_NCCL]), "2.18.3");
    ck_assert_ptr_nonnull(expected_parse(test_arena, "cudnn=9-1", &expected));
}

TEST(bad_expectation_names_its_fault) {
    Expected expected;
    ck_assert_str_eq(expected_parse(test_arena, "cudnn=8,blas=1", &expected), "'blas' is not cuda, cudnn or nccl");
    ck_assert(!version_known(expected.of[FAMILY_CUDNN]));
    ck_assert_str_eq(expected_parse(test_arena, "cudnn=", &expected), "cudnn has no version");
    ck_assert_str_eq(expected_parse(test_arena, "nccl=new", &expected), "'new' is not a version of nccl");
}

TEST(expectation_from_a_table_is_only_likely) {
    LibraryInUse cudnn = in_use("8.4.1", "11.6");
    Finding *finding = rule_cudnn_version(test_arena, (Expectation){VERSION2(8, 9), "a table", true}, &cudnn);
    assert_says(finding, "warning[cudnn-version]");
    assert_says(finding, "likely");
    assert_says(finding, "'cudnn>=8.9,<9'");
}

TEST(nccl_expectation_matches_by_whole_parts) {
    ck_assert(nccl_suits(version_parse("2"), VERSION3(2, 28, 9)));
    ck_assert(nccl_suits(version_parse("2.18"), VERSION3(2, 18, 0)));
    ck_assert(nccl_suits(version_parse("2.9"), VERSION3(2, 18, 1)));
    ck_assert(!nccl_suits(version_parse("2.18"), VERSION3(2, 1, 8)));
    ck_assert(!nccl_suits(version_parse("2.18.3"), VERSION3(2, 18, 1)));
}

TEST(gpu_that_cudnn_dropped_needs_an_older_release) {
    LibraryInUse cudnn = in_use("9.19.0", "12.9");
    Finding *finding = rule_cudnn_gpu(test_arena, &cudnn, (Gpu){"Tesla V100", 70});
    assert_code(finding, CODE_CUDNN_GPU_UNSUPPORTED);
    assert_says(finding, "9.10");
    ck_assert_ptr_null(rule_cudnn_gpu(test_arena, &cudnn, (Gpu){"Tesla T4", 75}));
    cudnn = in_use("9.10.2", "12.9");
    ck_assert_ptr_null(rule_cudnn_gpu(test_arena, &cudnn, (Gpu){"Tesla V100", 70}));
}

TEST(gpu_newer_than_cudnn_needs_a_newer_release) {
    LibraryInUse cudnn = in_use("7.6.5", "10.2");
    assert_says(rule_cudnn_gpu(test_arena, &cudnn, (Gpu){"A100", 80}), "cuDNN 8.0 or later");
}

TEST(cudnn_for_another_cuda_is_only_a_warning) {
    LibraryInUse cudnn = in_use("9.10.1", "11.8");
    assert_says(rule_cudnn_cuda(test_arena, &cudnn, VERSION2(12, 4)), "warning[cudnn-cuda-mismatch]");
    ck_assert_ptr_null(rule_cudnn_cuda(test_arena, &cudnn, VERSION2(11, 2)));
}

TEST(nvrtc_is_blamed_only_for_a_target_that_it_lacks) {
    LibraryInUse nvrtc = in_use("11.8", "11.8");
    TargetList targets = {0};
    LIST_PUSH(test_arena, &targets, 80);
    LIST_PUSH(test_arena, &targets, 90);
    Finding *finding = rule_nvrtc_arch(test_arena, &nvrtc, "--gpu-architecture=sm_120", targets);
    assert_says(finding, "CUDA 12.8 or later");
    assert_says(finding, "compute_90");
    ck_assert_ptr_null(rule_nvrtc_arch(test_arena, &nvrtc, "-arch=compute_90", targets));
}

TEST(sonames_tell_their_toolkits) {
    const char *pairs[][2] = {{"libcublas.so.9.0", "CUDA 9.0"},       {"libcudart.so.11.0", "CUDA 11"},
                              {"libcufft.so.11", "CUDA 12"},          {"libcublas.so.10", "CUDA 10.1 to 10.2"},
                              {"libcusparse.so.12", "CUDA 12 to 13"}, {"libnvrtc.so.11.2", "CUDA 11.2 to 11.8"}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        ck_assert_str_eq(cuda_range_text(test_arena, soname_toolkits(pairs[i][0])), pairs[i][1]);
    }
    ck_assert_int_eq(soname_toolkits("libcusparse.so.13").first, 0);
    ck_assert_ptr_null(cuda_library_of("libcups.so.2"));
}

TEST(a_toolkit_gives_each_library_the_soname_that_leads_back_to_it) {
    const char *stems[] = {"libcudart", "libcublas", "libcufft", "libcurand", "libcusolver", "libcusparse"};
    for (const Toolkit *toolkit = known_toolkits; toolkit < known_toolkits + toolkit_count; toolkit++) {
        for (size_t i = 0; i < COUNT_OF(stems); i++) {
            const char *soname = soname_in_toolkit(test_arena, stems[i], toolkit->cuda);
            ck_assert_msg(cuda_range_has(soname_toolkits(soname), toolkit->cuda), "%s", soname);
        }
    }
    ck_assert_str_eq(soname_in_toolkit(test_arena, "libcusolver", VERSION2(11, 0)), "libcusolver.so.10");
    ck_assert_str_eq(cuda_range_text(test_arena, soname_toolkits("libcufftw.so.11")), "CUDA 12");
    ck_assert_int_eq(soname_toolkits("libcufft.so.13").first, 0);
}

TEST(a_files_path_or_name_tells_its_release) {
    const char *cases[][3] = {
        {"/cache/tensorflow-core-api-0.3.3-linux-x86_64-gpu.jar/libtensorflow_framework.so.2", "2.4", "11.0"},
        {"/lib/libtensorflow_framework.so.2.13.1", "2.13", "11.8"},
        {"/tmp/tensorflow_native_libraries-1/libtensorflow_framework.so.1.15.0", "1.15", "10.0"}};
    Version version;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const Release *release = release_of_file(test_arena, cases[i][0], &version);
        ck_assert_str_eq(version_text(test_arena, version), cases[i][1]);
        ck_assert_str_eq(version_text(test_arena, release->cuda), cases[i][2]);
    }
    ck_assert_ptr_null(release_of_file(test_arena, "/lib/libtensorflow_framework.so.2", &version));
    ck_assert_ptr_null(release_of_file(test_arena, "/lib/libtensorflow_framework.so.9.0.0", &version));
}
