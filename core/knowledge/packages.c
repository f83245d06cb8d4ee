#include "core/knowledge/packages.h"

#define V(major, minor) {major, minor, 0, 2}
#define RELEASES(...)                                                                                                  \
    .releases = (const Release[]) {                                                                                    \
        __VA_ARGS__, {                                                                                                 \
            .cuda = {0}                                                                                                \
        }                                                                                                              \
    }

#define TORCH_BUILD .builds = {{"TORCH_CUDA_ARCH_LIST=\"", AS_DOTTED, ";", "\""}}
#define TORCH_WITHOUT(setting) ("remove " setting " from PYTORCH_CUDA_ALLOC_CONF or PYTORCH_ALLOC_CONF")
#define TORCH_WHEEL(release, variant)                                                                                  \
    .install = "install PyTorch " release "'s " variant " build: pip install --force-reinstall 'torch==" release       \
               ".*' --index-url https://download.pytorch.org/whl/" variant

#define CUPY_DEFAULT_POOL "keep the default pool, and do not call cupy.cuda.set_allocator"

#define TF_COMMON                                                                                                      \
    .name = "TensorFlow", .lowest_sm_tried = 35, .allocator.is_persistent = true,                                      \
    .required = "libcudart.so* libcublas.so* libcublasLt.so* libcufft.so* libcurand.so* libcusolver.so* "              \
                "libcusparse.so* libcudnn.so*",                                                                        \
    .allocator.pool_advice =                                                                                           \
        "TensorFlow takes most of the GPU at the start, unless you set TF_FORCE_GPU_ALLOW_GROWTH=true",                \
    .without = {                                                                                                       \
        [FEATURE_POOLS] = "unset TF_GPU_ALLOCATOR", [FEATURE_MANAGED_MEMORY] = "unset TF_FORCE_UNIFIED_MEMORY"}
#define TF_BUILD {"TF_CUDA_COMPUTE_CAPABILITIES=\"", AS_DOTTED, ",", "\""}
#define TF_10 .opens = "libcudart libcublas libcufft libcurand libcusolver libcusparse libcudnn"
#define TF_11 .opens = "libcudart libcublas libcublasLt libcufft libcurand libcusolver libcusparse libcudnn"
#define TF_12 .opens = "libcudart libcublas libcublasLt libcufft libcusolver libcusparse libcudnn"
#define TF_JAR(artifact) .install = "org.tensorflow:" artifact " with the classifier linux-x86_64-gpu"

/* The first whose files match wins. TensorFlow's CUDA and cuDNN are from its table of tested builds. A jar's PTX is
 * left out where its own CUDA predates the GPUs that would need it. */
/* clang-format off */
static const Package packages[] = {
    {.name = "NCCL", .files = "libnccl.* libnccl-* libnccl_static.a", .is_nvidias = true,
     .optional_files = "libnccl-*",
     .without = {[FEATURE_VIRTUAL_MEMORY] = "export NCCL_CUMEM_ENABLE=0 NCCL_CUMEM_HOST_ENABLE=0",
                 [FEATURE_MULTICAST] = "export NCCL_NVLS_ENABLE=0", [FEATURE_FABRIC] = "export NCCL_MNNVL_ENABLE=0",
                 [FEATURE_IPC] = "export NCCL_P2P_DISABLE=1", [FEATURE_PEER_ACCESS] = "export NCCL_P2P_DISABLE=1"},
     .builds = {{"make src.build NVCC_GENCODE=\"", AS_GENCODE_FLAG, " ", "\""}}},

    {.name = "NVIDIA's libraries", .is_nvidias = true,
     .files = "libcuda.so* libcudart[._-]* libcudadevrt.a libcudadebugger.* libcublas[._L-]* libcudnn[._-]* "
              "libcufft[._wM-]* libcufile[._-]* libcupti[._-]* libcurand[._-]* libcusolver[._M-]* libcusparse[._L-]* "
              "libcutensor[._M-]* libnpp[cis]* libnvgraph[._]* libnvidia-* libnvinfer[._]* libnvJitLink[._-]* "
              "libnvjpeg* libnvperf_* libnvrtc[._-]* libnvshmem[._]*"},

    {.name = "PyTorch", TORCH_BUILD,
     .generated_kernels = "triton_poi_* triton_red_* triton_per_* triton_tem_* triton_for_* triton_spl_* "
                          "*_vectorized[0-9]_kernel",
     .files = "libtorch_cuda.so libtorch_cuda_c[pu]*.so libtorch_cuda_linalg.so */torch/lib/libtorch_* libtorch.so "
              "libc10_cuda.so",
     .optional_files = "libtorch_global_deps.so", /* it then loads pip's libraries by path, and tries again */
     .allocator = {.files = "libc10_cuda.so*", .is_persistent = true, .gives_up_with_a_query = true,
                   .helpers = "libc10*", .workspace_files = "libtorch_cuda*",
                   .workspace_function = "raw_cudnn_convolution", .pool_files = "libc10_cuda.so* libtorch_cuda*",
                   .cache_advice = "PyTorch keeps what its tensors have freed, until you call torch.cuda.empty_cache()"},
     .without = {[FEATURE_POOLS] = TORCH_WITHOUT("backend:cudaMallocAsync"),
                 [FEATURE_VIRTUAL_MEMORY] = TORCH_WITHOUT("expandable_segments:True"),
                 [FEATURE_PINNING] = "set pin_memory=False", [FEATURE_REGISTERING] = "set pin_memory=False",
                 [FEATURE_IPC] = "send tensor.cpu() to the other process",
                 [FEATURE_MULTICAST] = "export TORCH_SYMM_MEM_DISABLE_MULTICAST=1"},
     RELEASES({.cuda = V(11, 8), .machine_code = "37 50 60 70 75 80 86 90", TORCH_WHEEL("2.7", "cu118")},
              {.cuda = V(12, 6), .machine_code = "50 60 70 75 80 86 90", TORCH_WHEEL("2.11", "cu126")},
              {.cuda = V(12, 8), .machine_code = "75 80 86 90 100 120", TORCH_WHEEL("2.11", "cu128")},
              {.cuda = V(13, 0), .machine_code = "75 80 86 90 100 120", TORCH_WHEEL("2.11", "cu130")})},

    {TF_COMMON, .edition = "TensorFlow Java", .builds = {TF_BUILD}, .releases_differ_in_api = true,
     .files = "*/org/tensorflow/* */tensorflow-core-* */tensorflow_native_libraries*",
     RELEASES({V(1, 5), V(1, 12), V(9, 0), V(7, 0), TF_10, .install = "org.tensorflow:libtensorflow_jni_gpu:1.12.0"},
              {V(1, 13), V(2, 0), V(10, 0), V(7, 4), TF_10, .install = "org.tensorflow:libtensorflow_jni_gpu:1.15.0"},
              {V(2, 1), V(2, 3), V(10, 1), V(7, 6), TF_10, TF_JAR("tensorflow-core-api:0.2.0"),
               .files = "*/tensorflow-core-api-0.2.*"},
              {V(2, 4), V(2, 4), V(11, 0), V(8, 0), TF_11, TF_JAR("tensorflow-core-api:0.3.3"),
               .files = "*/tensorflow-core-api-0.3.*", .name = "0.3.0", .machine_code = "35 50 60 70 75 80"},
              {V(2, 5), V(2, 7), V(11, 2), V(8, 1), TF_11,
               .files = "*/tensorflow-core-api-0.4.*", .name = "0.4.2", .machine_code = "35 50 60 70 75 80"},
              {V(2, 8), V(2, 10), V(11, 2), V(8, 1), TF_11, TF_JAR("tensorflow-core-api:0.5.0"),
               .files = "*/tensorflow-core-api-0.5.*"},
              {V(2, 16), V(2, 16), V(12, 3), V(8, 9), TF_12, TF_JAR("tensorflow-core-native:1.0.0"),
               .files = "*/tensorflow-core-native-1.0.*", .name = "1.0.0", .machine_code = "50 60 70 80", .ptx = 90},
              {V(2, 18), V(2, 18), V(12, 5), V(9, 3), TF_12, TF_JAR("tensorflow-core-native:1.1.0"),
               .files = "*/tensorflow-core-native-1.1.*", .name = "1.1.0", .machine_code = "60 70 80 89", .ptx = 90},
              {V(2, 19), V(2, 21), V(12, 5), V(9, 3), TF_12, .files = "*/tensorflow-core-native-1.2.*"})},

    {TF_COMMON, .files = "libtensorflow* _pywrap_tensorflow*", .pip_name = "tensorflow",
     .jvm_edition = "TensorFlow Java",
     .builds = {TF_BUILD, {"--repo_env=HERMETIC_CUDA_COMPUTE_CAPABILITIES=\"", AS_SM, ",", "\" (hermetic builds)"}},
     RELEASES({V(1, 5), V(1, 12), V(9, 0), V(7, 0), TF_10, .install = "TensorFlow 1.12"},
              {V(1, 13), V(2, 0), V(10, 0), V(7, 4), TF_10, .install = "TensorFlow 2.0"},
              {V(2, 1), V(2, 3), V(10, 1), V(7, 6), TF_10, .install = "TensorFlow 2.3"},
              {V(2, 4), V(2, 4), V(11, 0), V(8, 0), TF_11, .install = "TensorFlow 2.4"},
              {V(2, 5), V(2, 11), V(11, 2), V(8, 1), TF_11, .install = "TensorFlow 2.11"},
              {V(2, 12), V(2, 13), V(11, 8), V(8, 6), TF_11, .install = "TensorFlow 2.13"},
              {V(2, 14), V(2, 14), V(11, 8), V(8, 7), TF_11, .install = "TensorFlow 2.14"},
              {V(2, 15), V(2, 15), V(12, 2), V(8, 9), TF_12, .install = "TensorFlow 2.15"},
              {V(2, 16), V(2, 17), V(12, 3), V(8, 9), TF_12, .install = "TensorFlow 2.17"},
              {V(2, 18), V(2, 21), V(12, 5), V(9, 3), TF_12, .install = "TensorFlow 2.21"})},

    {.name = "JAX", .files = "*/jax_plugins/* */jax_cuda*_plugin/* */jaxlib/*.so",
     .generated_kernels = "*_fusion *_fusion_[0-9]* gemm_fusion_* wrapped_*",
     .allocator = {.is_persistent = true, .pool_advice = "JAX takes most of the GPU at the start, unless you set "
                                                         "XLA_PYTHON_CLIENT_PREALLOCATE=false"},
     .without = {[FEATURE_POOLS] = "unset XLA_PYTHON_CLIENT_ALLOCATOR",
                 [FEATURE_MANAGED_MEMORY] = "unset TF_FORCE_UNIFIED_MEMORY"},
     .builds = {{"build/build.py --cuda_compute_capabilities=", AS_SM, ",", ""}}},

    {.name = "CuPy", .files = "*-packages/cupy/* *-packages/cupy_backends/* *-packages/cupyx/*",
     .generated_kernels = "cupy_*",
     .optional_files = "*/cupy_backends/cuda/libs/nccl.* */cupy_backends/cuda/libs/cudnn.* "
                       "*/cupy_backends/cuda/libs/cutensor.* */cupy_backends/cuda/libs/cusparselt.*",
     .allocator = {.is_persistent = true, .pool_files = "*/cupy/cuda/memory.* */cupy/cuda/pinned_memory.*",
                   .cache_advice = "CuPy keeps what its arrays have freed, until you call "
                                   "cupy.get_default_memory_pool().free_all_blocks()"},
     .without = {[FEATURE_POOLS] = CUPY_DEFAULT_POOL, [FEATURE_MANAGED_MEMORY] = CUPY_DEFAULT_POOL},
     .builds = {{"CUPY_NVCC_GENERATE_CODE=\"", AS_GENCODE, ";", "\""}}},

    {.name = "OpenCV", .files = "libopencv_* cv2.*so", .builds = {{"cmake -DCUDA_ARCH_BIN=\"", AS_DOTTED, " ", "\""}}},

    {.name = "ArrayFire", .files = "libafcuda.*",
     .builds = {{"cmake -DCUDA_architecture_build_targets=\"", AS_DOTTED, ";", "\""}}},

    {.name = "llama.cpp", .files = "libggml* libllama.*", .allocator.is_persistent = true,
     .without = {[FEATURE_VIRTUAL_MEMORY] = "build it with -DGGML_CUDA_NO_VMM=ON",
                 [FEATURE_PINNING] = "export GGML_CUDA_NO_PINNED=1", [FEATURE_REGISTERING] = "unset GGML_CUDA_REGISTER_HOST",
                 [FEATURE_MANAGED_MEMORY] = "unset GGML_CUDA_ENABLE_UNIFIED_MEMORY"},
     .builds = {{"cmake -DGGML_CUDA=ON -DCMAKE_CUDA_ARCHITECTURES=\"", AS_NUMBER, ";", "\""}}},

    {.name = "ONNX Runtime", .files = "libonnxruntime*", .allocator.is_persistent = true,
     .builds = {{"build.sh --use_cuda --cmake_extra_defines CMAKE_CUDA_ARCHITECTURES=\"", AS_NUMBER, ";", "\""}}},

    {.name = "a PyTorch extension", .files = "*/torch_extensions/*", .linked_to = "libtorch* libc10*", TORCH_BUILD},

    /* Python's foreign function interfaces. */
    {.files = "_ctypes.* _cffi_backend.*", .is_go_between = true},

    /* Anything else. The optional files are the plug-ins of UCX and Open MPI. */
    {.optional_files = "libuc[ctm]_* mca_*.so",
     .builds = {{"nvcc ", AS_GENCODE_FLAG, " ", ""}, {"cmake -DCMAKE_CUDA_ARCHITECTURES=\"", AS_NUMBER, ";", "\""}}},
};
/* clang-format on */

#define ANY_OTHER (&packages[COUNT_OF(packages) - 1])

const Package *package_of(const char *path) {
    return ARRAY_FIND(package, packages, package == ANY_OTHER || text_matches(package->files, path));
}

const Package *package_of_linked(const char *path, StringList needed) {
    const Package *owner = package_of(path);
    const Package *extended =
        ARRAY_FIND(package, packages, LIST_FIND(name, needed, text_matches(package->linked_to, *name)));
    return owner == ANY_OTHER && extended ? extended : owner;
}

const Package *package_generating(const char *kernel) {
    return ARRAY_FIND(package, packages, text_matches(package->generated_kernels, kernel));
}

const Package *package_edition(const char *edition) {
    return ARRAY_FIND(package, packages,
                      package == ANY_OTHER || (package->edition && strcmp(package->edition, edition) == 0));
}

bool file_is_nvidias(const char *path) {
    return package_of(path)->is_nvidias;
}

bool file_is_runtime(const char *path) {
    return text_starts_with(path_name(path), "libcudart");
}

bool file_is_optional(const char *path) {
    return ARRAY_FIND(package, packages, text_matches(package->optional_files, path));
}
