"""What is advised for GPU code that does not fit, by the package that it came in."""

import subprocess

import pytest
from support import compile_library, nvcc
from support.gpu_files import check, fatbin, host_file
from support.libraries import nvidia_library

SITE = "venv/lib/python3.12/site-packages"
ND4J = ".javacpp/cache/nd4j-cuda-10.2-1.0.0-beta7-linux-x86_64.jar/libnd4jcuda.so"
TORCH = f"{SITE}/torch/lib/libtorch_cuda.so"

pytestmark = pytest.mark.usefixtures("in_scratch_folder")


def record(folder, package, path):
    site, inside = path.split("site-packages/")
    listing = folder / site / f"site-packages/{package}.dist-info/RECORD"
    listing.parent.mkdir(parents=True)
    listing.write_text(f"{inside},,\n")


@pytest.mark.parametrize("path, package, targets, gpus, first, never", [
    (ND4J, None, "sm_75", "RTX 3090", "org.nd4j:nd4j-cuda-11.6-platform:1.0.0-M2.1", "-gencode"),
    (ND4J, None, "sm_75", "H100", "no release of ND4J that cudawhy knows", "11.6-platform"),
    (".javacpp/cache/ops-1.0.0.jar/libops.so", None, "sm_75", "H100", "a release or variant of ops", "nvcc"),
    (".djl.ai/pytorch/2.5.1-cu124-linux-x86_64/libtorch_cuda.so", None, "sm_90", "RTX 5090", "pytorch-native-cu128", "pip"),
    ("tensorflow_scala_native_libraries1/libtensorflow.so", None, "sm_35", "T4", "TensorFlow for Scala 0.4.1", "Java"),
    (TORCH, "torch-2.9.0+cu128", "sm_90", "V100,H100", "torch==2.9.0+cu126 --index-url https://download.pytorch.org/whl/cu126", "cu128 "),
    (TORCH, "torch-2.7.0+cu126", "sm_90", "GB10", "torch==2.11.0+cu130", "cu126"),
    (TORCH, "torch-2.8.0a0+nv25.6", "sm_90", "V100", "torch==2.8.0+cu126", "a0"),
    (TORCH.replace("3.12", "3.9"), "torch-2.5.1", "sm_90", "RTX 5090", "torch==2.8.0+cu128", "2.11"),
    (f"{SITE}/xgboost/lib/libxgboost.so", "xgboost-3.4.0", "sm_75", "V100", "pip install xgboost-cu12", "xgboost4j"),
    (f"{SITE}/ops/_C.so", "ops-1.0", "sm_75", "H100", "pip index versions ops", "-gencode"),
    (f"{SITE}/ops/_C.so", "ops-1.0", "sm_90a", "RTX 5090", "another back end", "from its source"),
    (f"{SITE}/flash_attn_2_cuda.abi3.so", "flash_attn-2.8.3", "sm_80", "T4", "scaled_dot_product_attention", "ARCH"),
    (f"{SITE}/flash_attn_3/_C.abi3.so", "flash_attn_3-3.0", "sm_90a", "B200", "scaled_dot_product_attention", "ARCH"),
    (f"{SITE}/xformers/_C_flashattention3.so", "xformers-0.0.30", "sm_90a", "RTX 5090", "scaled_dot_product", "ARCH"),
    (f"{SITE}/vllm/_flashmla_C.abi3.so", "vllm-0.11.0", "sm_90a", "RTX 5090", "TRITON_MLA", "ARCH"),
    (".cache/flashinfer/0.6.6/90a/cached_ops/op/op.so", None, "sm_90a", "B200,L4", 'ARCH_LIST="8.9 10.0a"', "nvcc"),
    (f"{SITE}/libcudf/lib64/libcudf.so", "libcudf_cu12-25.4.0", "compute_70", "P100", "before 24.02", "retarget"),
    ("libown.so", None, "sm_75", "A100,H100", "code=sm_80 -gencode arch=compute_90,code=sm_90", "release")])
def test_first_fix_is_in_the_packages_terms(tmp_path, path, package, targets, gpus, first, never):
    host_file(tmp_path / path, fatbin(targets))
    if package:
        record(tmp_path, package, path)
    fixes = check("--gpu", gpus, tmp_path / path).findings[0].fixes
    assert first in fixes[0] and never not in "\n".join(fixes), fixes


@pytest.mark.parametrize("path, setting", [
    (f"{SITE}/flash_attn_2_cuda.abi3.so", 'FLASH_ATTN_CUDA_ARCHS="120"'),
    (f"{SITE}/llama_cpp/lib/libggml-cuda.so", "-DCMAKE_CUDA_ARCHITECTURES=121\" pip install"),
    (f"{SITE}/jax_plugins/xla_cuda12/plugin.so", "build/build.py build --wheels=")])
def test_rebuild_comes_last_and_uses_the_projects_own_setting(tmp_path, path, setting):
    host_file(tmp_path / path, fatbin("sm_80"))
    record(tmp_path, "ops-1.0", path)
    fixes = check("--gpu", "GB10", tmp_path / path).findings[0].fixes
    assert len(fixes) == 2 and setting in fixes[1], fixes


def test_rebuild_for_a_driver_without_zstd_overrides_the_builds_own_compression(tmp_path):
    (tmp_path / "k.cu").write_text("__global__ void fill(int *p) { *p = 1; }")
    build = f"{nvcc()} -fatbin --compress-mode=size -gencode arch=compute_90,code=compute_90 k.cu -o k.fatbin"
    subprocess.run(build, shell=True, check=True)
    arguments = ["--gpu", "H100", "--driver", "535", "k.fatbin"]
    finding = check(*arguments).only("driver-too-old")
    assert "zstd" in finding.text
    export = next(fix for fix in finding.fixes if "rebuild" in fix).split("after ")[1].split(")")[0]
    subprocess.run(f"{export}; {build}", shell=True, check=True)
    assert "zstd" not in check(*arguments).stdout


@pytest.mark.parametrize("driver, codes", [("535", ["driver-too-old"]), ("550", [])])
def test_function_that_the_given_driver_lacks(tmp_path, driver, codes):
    libcuda = nvidia_library(tmp_path / "link", "libcuda.so.1")
    source = "int cuInit(), cuMemCreate(), cuGreenCtxDestroy(); int f(void) { return cuInit() + cuMemCreate() + cuGreenCtxDestroy(); }"
    result = check("--gpu", "A100", "--driver", driver, compile_library(source, "ops.so", "-Wl,--no-as-needed", libcuda))
    assert result.codes == codes and all("cuGreenCtxDestroy" in finding.summary for finding in result.findings), result


def test_pytorch_that_is_too_new_for_the_driver_gets_its_older_variant(tmp_path):
    host_file(tmp_path / TORCH, fatbin("sm_90"), flags=["-Wl,--no-as-needed", nvidia_library(tmp_path / "link", "libcudart.so.13")])
    record(tmp_path, "torch-2.11.0", TORCH)
    finding = check("--gpu", "H100", "--driver", "535", tmp_path / TORCH).findings[0]
    assert finding.code == "driver-too-old" and "torch==2.11.0+cu128 --index-url https://download.pytorch.org/whl/cu128" in finding.fixes[0]


@pytest.mark.parametrize("driver, advice", [("12.6", "JetPack"), ("13.2", "torch==2.9.0+cu130")])
def test_orin_takes_the_usual_arm_wheel_only_on_a_recent_driver(tmp_path, driver, advice):
    host_file(tmp_path / TORCH, fatbin("sm_90"))
    record(tmp_path, "torch-2.9.0+cu126", TORCH)
    assert advice in check("--gpu", "Jetson AGX Orin", "--driver", driver, tmp_path / TORCH).findings[0].fixes[0]
