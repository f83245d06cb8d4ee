#include "core/knowledge/packages.h"

#define V(major, minor) {major, minor, 0, 2}
#define RELEASES(...)                                                                                                  \
    .releases = (const Release[]) {                                                                                    \
        __VA_ARGS__, {                                                                                                 \
            .cuda = {0}                                                                                                \
        }                                                                                                              \
    }

#define BACK_ENDS(...)                                                                                                 \
    .back_ends = (const BackEnd[]) {                                                                                   \
        __VA_ARGS__, {                                                                                                 \
            .files = NULL                                                                                              \
        }                                                                                                              \
    }
#define CPU(...)                                                                                                       \
    .cpu = &(const CpuEdition) {                                                                                       \
        __VA_ARGS__                                                                                                    \
    }
#define PIP(command) .installer = INSTALLER_PIP, .install = command
#define WHEEL(command, python) PIP(command), .least_python = (python)
#define JAR(coordinates) .installer = INSTALLER_MAVEN, .install = coordinates
#define CMAKE_BUILD(options) {"cmake " options "-DCMAKE_CUDA_ARCHITECTURES=\"", AS_NUMBER, ";", "\""}

#define TORCH_BUILD .builds = {{"TORCH_CUDA_ARCH_LIST=\"", AS_DOTTED, ";", "\""}}
#define TORCH_WITHOUT(setting) ("remove " setting " from PYTORCH_CUDA_ALLOC_CONF or PYTORCH_ALLOC_CONF")
#define TORCH_UP_TO_HOPPER "50 60 70 75 80 86 90"
#define TORCH_SINCE_TURING "75 80 86 90 100 120"
#define TORCH_ALLOCATOR                                                                                                \
    .files = "libc10_cuda.so*", .is_persistent = true, .gives_up_with_a_query = true, .helpers = "libc10*",            \
    .workspace_files = "libtorch_cuda*", .workspace_function = "raw_cudnn_convolution",                                \
    .pool_files = "libc10_cuda.so* libtorch_cuda*"
#define TORCH_FEATURES                                                                                                 \
    [FEATURE_POOLS] = TORCH_WITHOUT("backend:cudaMallocAsync"), [FEATURE_VIRTUAL_MEMORY] =                             \
                                                                    TORCH_WITHOUT("expandable_segments:True")
#define TORCH_ATTENTION "use PyTorch's scaled_dot_product_attention in its place"
#define FLASH_AVOID TORCH_ATTENTION "; in Transformers, set attn_implementation=\"sdpa\""
#define FLASHINFER_COMMON(first_step)                                                                                  \
    .name = "FlashInfer", .builds_as_it_runs = true,                                                                   \
    .builds = {{first_step "export FLASHINFER_CUDA_ARCH_LIST=\"", AS_SPECIFIC, " ", "\""}},                            \
    BACK_ENDS({"*", 75, 0, "choose another back end than FlashInfer; in vLLM, --attention-backend TRITON_ATTN"})

#define GGML_COMMON                                                                                                    \
    .allocator.is_persistent = true, .without = {[FEATURE_VIRTUAL_MEMORY] = "build it with -DGGML_CUDA_NO_VMM=ON",     \
                                                 [FEATURE_PINNING] = "export GGML_CUDA_NO_PINNED=1",                   \
                                                 [FEATURE_REGISTERING] = "unset GGML_CUDA_REGISTER_HOST",              \
                                                 [FEATURE_MANAGED_MEMORY] = "unset GGML_CUDA_ENABLE_UNIFIED_MEMORY"}

#define GGML_CPU                                                                                                       \
    .main_libraries = "libllama.so",                                                                                   \
    .gpu_files = "libggml-cuda* */libggml-cuda* ggml/*/libggml-cuda* ../bin/libggml-cuda*",                            \
    .other_back_ends = "libggml-vulkan* ggml/*/libggml-vulkan* ../bin/libggml-vulkan* libggml-hip* libggml-sycl*"

#define CUPY_DEFAULT_POOL "keep the default pool, and do not call cupy.cuda.set_allocator"

#define TF_COMMON                                                                                                      \
    .name = "TensorFlow", .lowest_sm_tried = 35, .tries = "libnvinfer*", .allocator.is_persistent = true,              \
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
#define SCALA_JAR(version, classifier)                                                                                 \
    .install = "org.platanios:tensorflow_2.12:" version " with the classifier " classifier
#define ND4J_JAR(name, version)                                                                                        \
    JAR("org.nd4j:nd4j-cuda-" name "-platform:" version " (and Deeplearning4j of that version)")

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
     .spare_files = "*/nsight[-_]*/* */Nsight*/* */lib/ollama/cuda_*",
     .files = "libcuda.so* libcudart[._-]* libcudadevrt.a libcudadebugger.* libcublas[._L-]* libcudnn[._-]* "
              "libcufft[._wM-]* libcufile[._-]* libcupti[._-]* libcurand[._-]* libcusolver[._M-]* libcusparse[._L-]* "
              "libcutensor[._M-]* libnpp[cis]* libnvgraph[._]* libnvidia-* libnvinfer[._]* libnvonnxparser.* libnvparsers.* libnvJitLink[._-]* "
              "libnvjpeg* libnvperf_* libnvrtc[._-]* libnvshmem[._]* libnvToolsExt[._-]*"},

    /* DJL downloads PyTorch's own libraries, and has no build of them. */
    {.name = "DJL", CPU("libtorch_cpu.so", .gpu_files = "libtorch_cuda*"),
     .files = "*/.djl.ai/pytorch/*libtorch* */.djl.ai/pytorch/*libc10* *libdjl_torch.so",
     .usual_installer = INSTALLER_MAVEN, .allocator = {TORCH_ALLOCATOR}, .without = {TORCH_FEATURES},
     RELEASES({V(2, 5), V(2, 5), V(12, 4), .machine_code = TORCH_UP_TO_HOPPER,
               JAR("ai.djl.pytorch:pytorch-native-cu124:2.5.1 with the classifier linux-x86_64, and DJL 0.31 or later")},
              {V(2, 7), V(2, 7), V(12, 8), .machine_code = TORCH_SINCE_TURING,
               JAR("ai.djl.pytorch:pytorch-native-cu128:2.7.1 with the classifier linux-x86_64, and DJL 0.34 or later")})},

    {.name = "PyTorch", TORCH_BUILD, .pip_name = "torch", .usual_installer = INSTALLER_PIP,
     .variants = "https://download.pytorch.org/whl/",
     .companions = "torchvision torchaudio", .symbols = "_ZN3c10* _ZN2at* _ZN5torch* _ZT?N3c10* _ZT?N5torch* _ZNK3c10* _ZNK2at* _ZNK5torch* aoti_torch_*",
     CPU("libtorch_cpu.so", "torch/lib", .gpu_files = "libtorch_cuda*", .other_back_ends = "libtorch_hip* libtorch_xpu*",
         .conda = "pytorch"),
     .generated_kernels = "triton_poi_* triton_red_* triton_per_* triton_tem_* triton_for_* triton_spl_* "
                          "*_vectorized[0-9]_kernel",
     .files = "libtorch_cuda.so libtorch_cuda_c[pu]*.so libtorch_cuda_linalg.so */torch/lib/libtorch_* libtorch.so "
              "libc10_cuda.so",
     .optional_files = "libtorch_global_deps.so", /* it then loads pip's libraries by path, and tries again */
     .allocator = {TORCH_ALLOCATOR,
                   .cache_advice = "PyTorch keeps what its tensors have freed, until you call torch.cuda.empty_cache()"},
     .without = {TORCH_FEATURES,
                 [FEATURE_PINNING] = "set pin_memory=False", [FEATURE_REGISTERING] = "set pin_memory=False",
                 [FEATURE_IPC] = "send tensor.cpu() to the other process",
                 [FEATURE_MULTICAST] = "export TORCH_SYMM_MEM_DISABLE_MULTICAST=1"},
     RELEASES({V(2, 0), V(2, 7), V(11, 8), WHEEL("cu118", 9), .machine_code = "37 " TORCH_UP_TO_HOPPER},
              {V(2, 6), V(2, 8), V(12, 6), WHEEL("cu126", 9), .machine_code = TORCH_UP_TO_HOPPER},
              {V(2, 7), V(2, 8), V(12, 8), WHEEL("cu128", 9), .machine_code = TORCH_SINCE_TURING},
              {V(2, 9), V(2, 11), V(12, 6), WHEEL("cu126", 10), .machine_code = TORCH_UP_TO_HOPPER, .arm_code = "80 90"},
              {V(2, 9), V(2, 11), V(12, 8), WHEEL("cu128", 10), .machine_code = TORCH_SINCE_TURING,
               .arm_code = "80 90 100 120"},
              {V(2, 9), V(2, 11), V(13, 0), WHEEL("cu130", 10), .machine_code = TORCH_SINCE_TURING,
               .arm_code = "80 90 100 110 120"})},

    {TF_COMMON, .edition = "TensorFlow for Scala", .builds = {TF_BUILD}, .releases_differ_in_api = true,
     .files = "*/tensorflow_scala_native_libraries* */org/platanios/* */org.platanios/*",
     RELEASES({V(1, 5), V(1, 12), V(9, 0), V(7, 0), TF_10, SCALA_JAR("0.4.1", "linux-gpu-x86_64"),
               .name = "0.4.1", .machine_code = "35 70"},
              {V(2, 3), V(2, 3), V(10, 1), V(7, 6), TF_10, SCALA_JAR("0.5.10", "linux"),
               .name = "0.5.10", .machine_code = "35 70 75"})},

    {TF_COMMON, .edition = "TensorFlow Java", .builds = {TF_BUILD}, .releases_differ_in_api = true,
     CPU("libtensorflow_cc.so libtensorflow_jni.so", .gpu_files = NULL),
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
               .files = "*/tensorflow-core-native-1.0.*", .name = "1.0.0", .machine_code = "50 60 70 80", .ptx = "90a"},
              {V(2, 18), V(2, 18), V(12, 5), V(9, 3), TF_12, TF_JAR("tensorflow-core-native:1.1.0"),
               .files = "*/tensorflow-core-native-1.1.*", .name = "1.1.0", .machine_code = "60 70 80 89", .ptx = "90a"},
              {V(2, 19), V(2, 21), V(12, 5), V(9, 3), TF_12, .files = "*/tensorflow-core-native-1.2.*"})},

    {TF_COMMON, .files = "libtensorflow* _pywrap_tensorflow*", .symbols = "_ZN10tensorflow* _ZNK10tensorflow* _ZT?N10tensorflow* _ZN3tsl*",
     .pip_name = "tensorflow",
     .jvm_edition = "TensorFlow Java",
     CPU("libtensorflow_cc.so libtensorflow.so _pywrap_tensorflow_internal.so", "tensorflow", .names = "tensorflow-cpu",
         .conda = "tensorflow", .extra = "tensorflow[and-cuda]", .extra_since = V(2, 14)),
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

    {.name = "JAX", .has_cudnn_in_version = true,
     .files = "*/jax_plugins/* */jax_cuda*_plugin/* */jaxlib/*.so",
     CPU("_jax.so xla_extension.so", "jaxlib", .conda = "jaxlib", .extra = "jax[cuda12]", .extra_since = V(0, 5),
         .extra_has_arm = true, .gpu_files = "../jax_plugins/xla_cuda* ../jax_cuda*_plugin cuda/*.so *cuda*.so"),
     .generated_kernels = "*_fusion *_fusion_[0-9]* gemm_fusion_* wrapped_*",
     .allocator = {.is_persistent = true, .pool_advice = "JAX takes most of the GPU at the start, unless you set "
                                                         "XLA_PYTHON_CLIENT_PREALLOCATE=false"},
     .without = {[FEATURE_POOLS] = "unset XLA_PYTHON_CLIENT_ALLOCATOR",
                 [FEATURE_MANAGED_MEMORY] = "unset TF_FORCE_UNIFIED_MEMORY"},
     .builds = {{"python build/build.py build --wheels=jaxlib,jax-cuda-plugin,jax-cuda-pjrt "
                 "--cuda_compute_capabilities=", AS_SM, ",", ""}}},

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

    /* It tries the folder of each CUDA that it was built for. */
    {.name = "ollama", .files = "*/lib/ollama/*", .optional_files = "*/lib/ollama/cuda_*", GGML_COMMON,
     CPU("libggml-base", .gpu_files = "libggml-cuda* cuda_*/libggml-cuda* ../cuda_*/libggml-cuda*",
         .other_back_ends = "vulkan/libggml-vulkan* libggml-vulkan* rocm/libggml-hip* libggml-hip*", .conda = "ollama",
         .otherwise = "install ollama's own build, or your distribution's package of its CUDA back end, such as ollama-cuda"),
     .builds = {CMAKE_BUILD("-B build ")}},

    {.name = "llama-cpp-python", .files = "*/llama_cpp/lib*", GGML_COMMON,
     CPU(GGML_CPU, .python_folder = "llama_cpp/lib", .conda = "llama.cpp",
         .otherwise = "build it with CUDA, which needs nvcc: CMAKE_ARGS=-DGGML_CUDA=ON "
                      "pip install --force-reinstall --no-deps --no-cache-dir llama-cpp-python"),
     .builds = {{"CMAKE_ARGS=\"-DGGML_CUDA=ON -DCMAKE_CUDA_ARCHITECTURES=", AS_NUMBER, ";",
                 "\" pip install --force-reinstall --no-deps --no-cache-dir llama-cpp-python"}}},

    {.name = "llama.cpp", .files = "libggml* libllama.*", GGML_COMMON,
     CPU(GGML_CPU, .conda = "llama.cpp",
         .otherwise = "build it with CUDA, which needs nvcc: cmake -B build -DGGML_CUDA=ON && cmake --build build"),
     .builds = {CMAKE_BUILD("-DGGML_CUDA=ON ")}},

    {.name = "ONNX Runtime", .files = "libonnxruntime* onnxruntime_pybind11_state*", .allocator.is_persistent = true,
     .optional_files = "libonnxruntime_providers_tensorrt.so", /* it goes on with the CUDA provider */
     /* Its jar unpacks the CUDA provider only when that is asked for. */
     CPU("onnxruntime_pybind11_state libonnxruntime.so", "onnxruntime/capi", .conda = "onnxruntime",
         .gpu_files = "libonnxruntime_providers_cuda.so libonnxruntime4j_jni.so",
         .names = "onnxruntime com.microsoft.onnxruntime:onnxruntime"),
     .builds = {{"build.sh --use_cuda --cmake_extra_defines CMAKE_CUDA_ARCHITECTURES=\"", AS_NUMBER, ";", "\""}},
     RELEASES({V(1, 18), V(1, 18), V(11, 8), V(8, 9), PIP("pip install 'onnxruntime-gpu==1.18.*'")},
              {V(1, 19), V(1, 26), {12, 0, 0, 1}, V(9, 0), PIP("pip install 'onnxruntime-gpu>=1.19,<1.27'")},
              {V(1, 26), V(1, 26), {12, 0, 0, 1}, V(9, 0), JAR("com.microsoft.onnxruntime:onnxruntime_gpu:1.26.0"),
               .machine_code = "60 70 75 80 90a", .ptx = "90"})},

    {.name = "ND4J", .usual_installer = INSTALLER_MAVEN, .files = "libnd4jcuda.so libjnind4jcuda.so",
     CPU("libnd4jcpu.so", .gpu_files = NULL),
     .builds = {{"mvn install -Pcuda -Dlibnd4j.chip=cuda -Dlibnd4j.compute=\"", AS_DOTTED, " ", "\""}},
     RELEASES({.cuda = V(10, 2), ND4J_JAR("10.2", "1.0.0-beta7")},
              {.cuda = V(11, 2), ND4J_JAR("11.2", "1.0.0-M1.1")},
              {.cuda = V(11, 6), ND4J_JAR("11.6", "1.0.0-M2.1"), .machine_code = "37 50 52 60 61 70 75 80 86"})},

    {.name = "XGBoost", .files = "libxgboost*",
     CPU("libxgboost.so libxgboost4j", "xgboost/lib", .conda = "libxgboost"),
     .builds = {CMAKE_BUILD("-DUSE_CUDA=ON ")},
     RELEASES({.cuda = V(12, 9), WHEEL("pip uninstall -y xgboost xgboost-cpu && pip install xgboost-cu12", 10),
               .machine_code = "50 60 70 80 90 100 120", .arm_code = ""},
              {V(3, 4), V(3, 4), V(13, 0), JAR("ml.dmlc:xgboost4j-spark-gpu_2.12:3.4.0"),
               .machine_code = "75 80 90 100 110 120", .ptx = "120"})},

    {.name = "RAPIDS", .builds = {CMAKE_BUILD("")},
     .files = "libcudf* libcuml* libcugraph* libcuvs* libraft* librmm* cudf*.so */pylibcudf/* */ai/rapids/*",
     BACK_ENDS({"*", 70, 0, "use a release of RAPIDS from before 24.02, which still ran on Pascal"})},

    {.name = "flash-attn", .from_source = "FLASH_ATTENTION_FORCE_BUILD=TRUE ",
     .files = "flash_attn_[23]_cuda* *-packages/flash_attn_3/*",
     .builds = {{"FLASH_ATTENTION_FORCE_BUILD=TRUE FLASH_ATTN_CUDA_ARCHS=\"", AS_FAMILY, ";",
                 "\" pip install --force-reinstall --no-deps --no-cache-dir --no-build-isolation flash-attn"}},
     BACK_ENDS({"flash_attn_2_cuda*", 80, 0, FLASH_AVOID}, {"*", 80, 90, FLASH_AVOID})},

    {.name = "xformers", .files = "*/xformers/*.so", TORCH_BUILD,
     BACK_ENDS({"_C_flashattention3* */flash_attn_3/*", 90, 90,
                "turn that back end off with xformers.ops.fmha._set_use_fa3(False), or " TORCH_ATTENTION},
               {"_C_flashattention*", 80, 0, TORCH_ATTENTION})},

    {.name = "vLLM", .files = "*/vllm/*.abi3.so", .optional_files = "_flashmla* _vllm_fa3_C*",
     .builds = {{"TORCH_CUDA_ARCH_LIST=\"", AS_DOTTED, " ", "\" pip install -e ."}},
     BACK_ENDS({"_flashmla*", 90, 103, "start vLLM with --attention-backend TRITON_MLA"},
               {"_vllm_fa3_C*", 90, 90, "start vLLM with --attention-config.flash_attn_version=2"},
               {"_vllm_fa2_C*", 80, 0, "start vLLM with --attention-backend TRITON_ATTN"},
               {"*", 70, 0, "use a newer GPU, or a server that supports this one, such as llama.cpp's"})},

    {.name = "bitsandbytes", .files = "libbitsandbytes*", .builds = {{"cmake -DCOMPUTE_BACKEND=cuda -DCOMPUTE_CAPABILITY=\"", AS_NUMBER, ";", "\""}},
     .per_cuda = &(const FilePerCuda){"bitsandbytes/libbitsandbytes_cuda", V(0, 41), V(0, 49), "BNB_CUDA_VERSION"}},

    {FLASHINFER_COMMON("pip uninstall -y flashinfer-jit-cache && "), .files = "*/flashinfer_jit_cache/*"},
    {FLASHINFER_COMMON(""), .files = "*/flashinfer/*cached_ops/*"},

    {.files = "libjnicu* libjninvrtc* libjninpp*", .also_needed = "libcublas libcusolver libcusparse"}, /* JavaCPP's */

    {.name = "a PyTorch extension", .files = "*/torch_extensions/*", .linked_to = "libtorch* libc10*", TORCH_BUILD},

    /* Python's foreign function interfaces. */
    {.files = "_ctypes.* _cffi_backend.*", .is_go_between = true},

    /* Anything else. The optional files are the plug-ins of UCX and Open MPI. */
    {.optional_files = "libuc[ctm]_* mca_*.so",
     .builds = {{"nvcc ", AS_GENCODE_FLAG, " ", ""}, CMAKE_BUILD("")}},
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

const Package *package_accompanied_by(const char *name) {
    return ARRAY_FIND(package, packages, package->companions && text_has_word(package->companions, name));
}

const Package *package_defining(const char *symbol) {
    return ARRAY_FIND(package, packages, text_matches(package->symbols, symbol));
}

const Package *package_generating(const char *kernel) {
    return ARRAY_FIND(package, packages, text_matches(package->generated_kernels, kernel));
}

static bool starts_with_any(const char *name, const char *starts) {
    for (size_t length = 0; *(starts += strspn(starts, " ")); starts += length) {
        length = strcspn(starts, " ");
        if (strncmp(name, starts, length) == 0) {
            return true;
        }
    }
    return false;
}

/* Editions share their libraries' names. The path tells them apart, and the plain one comes last. */
const Package *package_with_main_library(const char *path) {
    const char *name = path_name(path);
    const Package *last = NULL;
    for (const Package *package = packages; package != ANY_OTHER; package++) {
        last = package->cpu && starts_with_any(name, package->cpu->main_libraries) ? package : last;
    }
    const Package *by_path = last ? package_of(path) : ANY_OTHER;
    if (by_path == ANY_OTHER) {
        return last;
    }
    return by_path->cpu && starts_with_any(name, by_path->cpu->main_libraries) ? by_path : NULL;
}

const Package *package_after(const Package *previous) {
    if (!previous) {
        return packages;
    }
    return previous == ANY_OTHER ? NULL : previous + 1;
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
