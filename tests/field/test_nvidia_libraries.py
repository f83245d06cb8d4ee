"""NVIDIA's released cuDNN, NVRTC and NCCL, whole and broken, as far as they go without a GPU."""

import os
import shutil
import signal
from pathlib import Path

import pytest
from support import compile_c, fetch, run

ABORTS = -signal.SIGABRT


def link_or_copy(source, target):
    """A real file, so that $ORIGIN and the version in its name are as in an installation."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copy(source, target)


def install_cudnn(folder, release, **parts):
    """A program and its cuDNN. Each named part comes from another release, or is left out if that is None."""
    folder.mkdir()
    major = release.split(".")[0]
    for soname in (fetch(f"cudnn-{release}") / "lib").glob(f"libcudnn*.so.{major}"):
        origin = parts.get(soname.name.split(".")[0].removeprefix("libcudnn_"), release)
        if origin:
            file = (fetch(f"cudnn-{origin}") / "lib" / soname.name).resolve()
            link_or_copy(file, folder / file.name)
            (folder / soname.name).symlink_to(file.name)
    return compile_c(Path(__file__).parent / "use_cudnn.c", folder / "app", folder / f"libcudnn.so.{major}",
                     f"-Wl,--allow-shlib-undefined,-rpath,{folder}")


def library_path(*first):
    """cuDNN 8.4 is linked to the cuBLAS of CUDA 11, and NCCL 2.14 to its runtime. cuDNN 8.4 also opens libcuda.so."""
    [stubs] = fetch("driver-stub").glob("targets/*/lib/stubs")
    return {"LD_LIBRARY_PATH": ":".join(map(str, [*first, fetch("cudatoolkit-11.8") / "lib", stubs]))}


def run_both_ways(command, **env):
    bare, watched = (run(command, shim=shim, env={**library_path(), **env}) for shim in (False, True))
    assert (watched.returncode, watched.stdout, watched.stderr) == (bare.returncode, bare.stdout, bare.stderr)
    return watched


@pytest.mark.parametrize("release", ["7.6.5", "8.4.1", "8.9.7", "9.10.1", "9.19.0"])
def test_whole_installation_loads_the_same_files_in_silence(tmp_path, release):
    result = run_both_ways([install_cudnn(tmp_path / "lib", release)])
    assert "status 0" in result.stdout and result.log == "", result


@pytest.mark.parametrize("release, part, status", [
    ("8.4.1", "ops_infer", ABORTS), ("8.9.7", "ops_infer", ABORTS), ("8.9.7", "cnn_infer", ABORTS),
    ("9.10.1", "graph", ABORTS), ("9.10.1", "cnn", ABORTS),
    ("9.19.0", "graph", ABORTS), ("9.19.0", "ops", 1), ("9.19.0", "cnn", 1)])
def test_missing_part(tmp_path, release, part, status):
    result = run_both_ways([install_cudnn(tmp_path / "lib", release, **{part: None})])
    finding = result.only("library-missing")
    assert result.returncode == status and "held" not in finding.facts
    assert f"libcudnn_{part}.so.{release[0]}" in finding.summary and f"reinstall cuDNN {release}" in finding.text


@pytest.mark.parametrize("release, part, other, status", [
    ("8.9.7", "cnn_infer", "8.4.1", ABORTS), ("8.4.1", "cnn_infer", "8.9.7", ABORTS),
    ("9.10.1", "cnn", "9.19.0", ABORTS), ("9.19.0", "cnn", "9.10.1", 1), ("9.19.0", "ops", "9.10.1", 1),
    ("9.19.0", "graph", "9.10.1", 1)])
def test_part_from_another_release(tmp_path, release, part, other, status):
    result = run_both_ways([install_cudnn(tmp_path / "lib", release, **{part: other})])
    finding = result.only("library-mixed")
    assert result.returncode == status and "held" not in finding.facts
    assert all(phrase in finding.summary for phrase in (f"libcudnn_{part}.so", release, other)), finding.text


def test_part_that_shadows_the_right_one_and_the_fix_works(tmp_path):
    app = install_cudnn(tmp_path / "lib", "8.9.7")
    (tmp_path / "old").mkdir()
    (tmp_path / "old/libcudnn_cnn_infer.so.8").symlink_to(fetch("cudnn-8.4.1") / "lib/libcudnn_cnn_infer.so.8")
    finding = run_both_ways([app], **library_path(tmp_path / "old")).only("library-mixed")
    assert "cuDNN 8.4.1, through LD_LIBRARY_PATH" in finding.text
    export = finding.fixes[0][finding.fixes[0].index("export "):]
    fixed = run(["sh", "-c", f'{export}; exec "$0"', app], env=library_path(tmp_path / "old"))
    assert (fixed.returncode, fixed.log) == (0, "")


def test_newer_dispatcher_matters_only_when_a_newer_function_is_called(tmp_path):
    app = install_cudnn(tmp_path / "lib", "8.4.1", libcudnn="8.9.7")
    assert run_both_ways([app]).log == ""
    result = run_both_ways([app, "newer"])
    assert result.returncode == ABORTS and "8.9.7" in result.only("library-mixed").summary


def test_cudnn_8_4_without_the_drivers_link_time_name_and_the_fix_works(tmp_path):
    app = install_cudnn(tmp_path / "lib", "8.4.1")
    (tmp_path / "libcuda.so.1").symlink_to(next(fetch("driver-stub").glob("targets/*/lib/stubs/libcuda.so")))
    path = f"{tmp_path}:{fetch('cudatoolkit-11.8')}/lib"
    if run([app], shim=False, env={"LD_LIBRARY_PATH": path}).returncode == 0:
        pytest.skip("this machine has a libcuda.so")
    finding = run_both_ways([app], LD_LIBRARY_PATH=path).only("library-missing")
    assert f"ln -s libcuda.so.1 {tmp_path}/libcuda.so" in finding.fixes[0]
    (tmp_path / "libcuda.so").symlink_to("libcuda.so.1")
    assert run_both_ways([app], LD_LIBRARY_PATH=path).returncode == 0


def test_dispatcher_of_9_19_works_with_the_parts_of_9_10(tmp_path):
    result = run_both_ways([install_cudnn(tmp_path / "lib", "9.10.1", libcudnn="9.19.0")])
    assert "version 91001\nstatus 0" in result.stdout and result.log == ""


@pytest.mark.parametrize("release, suiting, later", [("7.6.5", "7.4.2", "8"), ("8.4.1", "8.1", "8.9.7"),
                                                     ("9.10.1", "9.10.2", "9.19")])
def test_version_rule_without_a_handle(tmp_path, release, suiting, later):
    app = install_cudnn(tmp_path / "lib", release)
    assert run_both_ways([app], CUDAWHY_EXPECT=f"cudnn={suiting}").log == ""
    assert release in run_both_ways([app], CUDAWHY_EXPECT=f"cudnn={later}").only("cudnn-version").summary


COMPILES = r"""
#include <stdio.h>
int nvrtcCreateProgram(void **, const char *, const char *, int, void *, void *), nvrtcCompileProgram(void *, int, char **);
int main(int argc, char **argv) {
    void *program;
    nvrtcCreateProgram(&program, "__global__ void k() {}", "k.cu", 0, 0, 0);
    printf("%d", nvrtcCompileProgram(program, argc - 1, argv + 1));
}
"""


def nvrtc_program(folder, pattern):
    for file in (fetch("cudatoolkit-11.8") / "lib").glob(pattern):
        link_or_copy(file.resolve(), folder / file.name)
    return compile_c(COMPILES, folder / "app", folder / "libnvrtc.so.11.2", f"-Wl,--disable-new-dtags,-rpath,{folder}")


def test_nvrtc_that_cannot_target_the_gpu(tmp_path):
    app = nvrtc_program(tmp_path, "libnvrtc*")
    assert run_both_ways([app, "--gpu-architecture=sm_90"]).log == ""
    finding = run_both_ways([app, "--gpu-architecture=sm_120"]).only("nvrtc-arch")
    assert "NVRTC 11.8" in finding.summary and "CUDA 12.8" in finding.fixes[0] and "compute_90" in finding.fixes[1]


def test_nvrtc_without_its_builtins(tmp_path):
    result = run_both_ways([nvrtc_program(tmp_path, "libnvrtc.so*"), "--gpu-architecture=sm_80"], LD_LIBRARY_PATH=None)
    assert result.stdout == "7" and "libnvrtc-builtins.so.11.8" in result.only("library-missing").summary


def test_nccl_older_than_expected(tmp_path):
    folder = fetch("nccl-2.14.3") / "lib"
    app = compile_c("int ncclGetVersion(int *); int main(void) { int version; return ncclGetVersion(&version); }",
                    tmp_path / "app", folder / "libnccl.so.2", f"-Wl,--allow-shlib-undefined,-rpath,{folder}")
    assert run_both_ways([app], CUDAWHY_EXPECT="nccl=2.14").log == ""
    assert "NCCL 2.14.3 is older" in run_both_ways([app], CUDAWHY_EXPECT="nccl=2.18").only("nccl-version").summary


def program_of(tmp_path, body, library):
    return compile_c(f"#include <stdio.h>\nint main(void) {{ {body} }}", tmp_path / "app", "-w", library,
                     f"-Wl,--allow-shlib-undefined,-rpath,{library.parent}")


def test_cudnns_reason_is_reported_and_given_back(tmp_path):
    app = program_of(tmp_path, """void *tensor; char text[256];
        cudnnCreateTensorDescriptor(&tensor);
        int status = cudnnSetTensor4dDescriptor(tensor, 0, 0, 0, 3, 4, 4);
        for (long size = 9; size < 256; size += 200) { cudnnGetLastErrorString(text, size); puts(text); }
        return status != 0;""", fetch("cudnn-9.19.0") / "lib/libcudnn.so.9")
    result = run_both_ways([app])
    finding = result.only("bad-argument")
    assert "n=0" in finding.summary and result.stdout == finding.facts["reason"][:8] + "\n\n"


@pytest.mark.parametrize("options, code", [('(char *[]){"-arch=sm_30"}', "library-refused"), ("0L", "unexplained")])
def test_nvjitlinks_log_is_read_only_from_a_handle_that_it_made(tmp_path, options, code):
    app = program_of(tmp_path, f"char stale[256] = {{0}}; void *link = stale; return nvJitLinkCreate(&link, 1, {options}) != 0;",
                     fetch("libnvjitlink-13.0") / "lib/libnvJitLink.so.13")
    assert ("compute_30" in run_both_ways([app]).only(code).text) == (code == "library-refused")
