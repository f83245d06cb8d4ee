"""`cudawhy check` on what only NVIDIA's real tools make: packed PTX under a false header, and static runtimes."""

import struct
import subprocess
from pathlib import Path

import pytest
from support import CLI, SHIM, compile_c, compile_library, nvcc
from support.gpu_files import cells, check, fatbin, host_file, zipped

SPECIFIC_FLAG, FLAGS_OFFSET = 0x100000, 16 + 0x28
COUNT = "int cudaGetDeviceCount(int *); int main(void) { int count; return cudaGetDeviceCount(&count); }"

pytestmark = pytest.mark.usefixtures("in_scratch_folder")


def in_a_jar_if(wanted, path):
    if wanted:
        Path("k.jar").write_bytes(zipped({"libk.so": Path(path).read_bytes()}))
    return "k.jar" if wanted else path


def mislabelled(mode):
    """sm_90a text under a compute_90 header, as TensorFlow's build writes it."""
    Path("k.cu").write_text("".join(f"__global__ void k{number}(int *p) {{ *p = {number}; }}\n" for number in range(40)))
    subprocess.run([nvcc(), "-fatbin", f"--compress-mode={mode}", "-gencode=arch=compute_90a,code=compute_90a", "k.cu"], check=True)
    packed = bytearray(Path("k.fatbin").read_bytes())
    struct.pack_into("<Q", packed, FLAGS_OFFSET, struct.unpack_from("<Q", packed, FLAGS_OFFSET)[0] & ~SPECIFIC_FLAG)
    return bytes(packed)


@pytest.mark.parametrize("mode", ["none", "speed", "size"])
@pytest.mark.parametrize("in_a_jar", [False, True])
def test_ptx_is_judged_by_its_text_and_fails_even_as_a_part(mode, in_a_jar):
    path = in_a_jar_if(in_a_jar, host_file("libk.so", fatbin("compute_90"), data=mislabelled(mode)))
    result = check("--gpu", "H100,RTX 5090", path)
    assert (list(cells(result).values()), result.returncode) == (["jit partial"], 1), result
    assert "the text says .target sm_90a" in result.only("no-kernel-image").facts["why"]


def static_runtime(release):
    return next(nvcc(release).resolve().parents[1].glob("**/libcudart_static.a"))


@pytest.mark.parametrize("release, too_old, enough", [("13.0", "575", "580"), ("13.2", "575", "580"), ("12.1", "520", "525")])
@pytest.mark.parametrize("in_a_jar", [False, True])
def test_a_static_runtime_is_seen_without_kernels_or_symbols(release, too_old, enough, in_a_jar):
    path = in_a_jar_if(in_a_jar, compile_c(COUNT, "app", static_runtime(release), "-lstdc++", "-s", "-Wl,--gc-sections"))
    result = check("--gpu", f"T4@{too_old},T4@{enough}", path)
    assert list(cells(result).values()) == ["fails native"], result
    assert f"built with CUDA {release[:2]}" in result.only("driver-too-old").summary


def test_a_static_runtime_that_is_newer_than_the_kernels_decides():
    Path("count.c").write_text(COUNT)
    library = host_file("libk.so", fatbin("sm_75 compute_75", "8.1"), flags=["count.c", static_runtime("13.0")])
    assert check("--gpu", "T4@535", library).codes == ["driver-too-old"]


def test_a_file_that_only_names_cudas_functions_and_errors_has_no_runtime():
    assert check("--gpu", "T4@418", CLI, SHIM).files == {}


@pytest.mark.parametrize("binding, name, severity", [("lazy", "k.jar", "warning"), ("now", "k.jar", "error"), ("lazy", "k.whl", "error")])
def test_driver_functions_are_read_inside_archives(binding, name, severity):
    driver = compile_library("void cuLibraryLoadData(void) {}", "libcuda.so.1")
    user = compile_library("void cuLibraryLoadData(void); void f(void) { cuLibraryLoadData(); }", "libk.so", driver, f"-Wl,-z,{binding}")
    Path(name).write_bytes(zipped({"libk.so": user.read_bytes()}))
    finding = check("--gpu", "T4@470,T4@535", name).only("driver-too-old")
    assert finding.severity == severity and "cuLibraryLoadData" in finding.summary


@pytest.mark.parametrize("in_a_jar", [False, True])
def test_ptx_in_data_that_the_driver_refuses_fails_a_file_whose_other_code_is_native(in_a_jar):
    path = in_a_jar_if(in_a_jar, host_file("libk.so", fatbin("sm_90 compute_90", "8.5"), data=fatbin("sm_80 compute_90", "8.5") * 2))
    result = check("--gpu", "H100@535,H100@555", path)
    assert (list(cells(result).values()), result.only("ptx-too-new").severity) == (["partial native"], "error"), result
