"""`cudawhy check` finds an image's libraries, and its libcuda, as the image's process would."""

import platform
import subprocess
from pathlib import Path

import pytest
from support import compile_c, compile_library, cudawhy
from support.gpu_files import cells, check, fatbin, host_file, zipped
from support.images import HardLink, Link, write_image
from support.libraries import nvidia_library

CUDA = "usr/local/cuda/lib64"
ON_PATH = {"LD_LIBRARY_PATH": f"/{CUDA}"}
PACKAGES = "opt/env/lib/python3.12/site-packages"
LINKED = "-Wl,--no-as-needed,--allow-shlib-undefined"
BRANDS = ("tesla", "nvidia", "quadro")

pytestmark = pytest.mark.usefixtures("in_scratch_folder")


def library(soname, source="int unused;"):
    return nvidia_library("built", soname, source=source)


def user_of(*sonames, name="libk.so", flags=(), kernels=True):
    """Its bytes. It needs the libraries that `library` has built, or else plain ones."""
    needed = [Path("built", soname) if Path("built", soname).exists() else library(soname) for soname in sonames]
    return host_file(name, *[fatbin("sm_80 compute_80", "7.0")] * kernels, flags=["-nostdlib", LINKED, *needed, *flags]).read_bytes()


def said(*layers, gpu="A100", options=(), **settings):
    result = check("--gpu", gpu, *options, write_image("image", *layers, **settings))
    result.said = [f"{finding.severity} {finding.code}" for finding in result.findings]
    result.unchecked = " ".join(record["what"] for record in result.records if record.get("kind") == "not-checked")
    assert result.returncode == any(line.startswith("error") for line in result.said), result
    return result


def loader_cache(files, folder):
    """What the real ldconfig makes of these files."""
    for name, contents in {**files, "etc/ld.so.conf": f"/{folder}\n".encode()}.items():
        Path("root", name).parent.mkdir(parents=True, exist_ok=True)
        Path("root", name).write_bytes(contents.read_bytes() if isinstance(contents, Path) else contents)
    subprocess.run(["unshare", "--map-root-user", "/sbin/ldconfig", "-r", "root"], check=True)
    return Path("root/etc/ld.so.cache")


@pytest.mark.parametrize("place", ["app/libk.so", "app/app.jar"])
def test_an_image_with_another_cuda_fails_until_it_has_the_right_one(place):
    needy = user_of("libcublas.so.12", "libcudnn.so.9")
    app = {place: zipped({"native/libk.so": needy}) if place.endswith("jar") else needy}
    other = {f"{CUDA}/{name}": library(name) for name in ("libcublas.so.13", "libcudnn.so.8")}
    finding = said(other, app, env=ON_PATH).only("library-wrong-version")
    assert finding.summary == "libk.so needs CUDA 12 and cuDNN 9, but the image has CUDA 13 and cuDNN 8"
    assert (finding.severity, finding.facts["image"]) == ("error", "image")
    right = {f"{CUDA}/{name}": Path("built", name) for name in ("libcublas.so.12", "libcudnn.so.9")}
    assert said(other, app, right, env=ON_PATH).said == []
    assert said(other, app, right, {f"{CUDA}/.wh.libcudnn.so.9": b""}, env=ON_PATH).returncode == 1


def test_this_machines_libraries_and_variables_do_not_count(tmp_path):
    write_image("image", {"libk.so": user_of("libcublas.so.12", flags=[f"-Wl,-rpath,{tmp_path}/built"])})
    assert check("--gpu", "80", "image", env={"LD_LIBRARY_PATH": tmp_path / "built"}).codes == ["library-missing"]


def test_links_and_the_run_path_resolve_inside_the_image():
    files = {"opt/cuda-12/libcublas.so.12.4.5": library("libcublas.so.12"), "opt/cuda-12/libcublas.so.12": Link("libcublas.so.12.4.5"),
             "etc/alternatives/cuda": Link("/opt/cuda-12"), "app/cuda": Link("../etc/alternatives/cuda"),
             "app/libk.so": user_of("libcublas.so.12", flags=["-Wl,-rpath,$ORIGIN/cuda"])}
    assert said(files).said == []
    assert "is a link to the missing file" in said(files, {"opt/cuda-12/.wh.libcublas.so.12.4.5": b""}).findings[0].summary


def test_a_library_off_the_path_gets_a_line_for_the_dockerfile():
    files = {f"{CUDA}/libcublas.so.12": library("libcublas.so.12"), "app/libk.so": user_of("libcublas.so.12")}
    assert said(files).only("library-off-path").fixes[0].startswith(f"ENV LD_LIBRARY_PATH=/{CUDA}$")
    assert said(files, env={"LD_LIBRARY_PATH": "lib64"}, WorkingDir="/usr/local/cuda").said == []


def test_the_loaders_cache_counts_and_a_stale_one_is_a_warning():
    cuda = {f"{CUDA}/libcublas.so.12": library("libcublas.so.12")}
    app = {"app/libk.so": user_of("libcublas.so.12"), "etc/ld.so.conf": b"include /etc/ld.so.conf.d/*.conf\n",
           "etc/ld.so.conf.d/cuda.conf": f"/{CUDA}\n".encode()}
    assert said(cuda, app, {"etc/ld.so.cache": loader_cache(cuda, CUDA)}).said == []
    stale = said(cuda, app)
    assert stale.said == ["warning library-off-path"] and stale.findings[0].fixes[0].endswith("RUN ldconfig")
    assert said(cuda, app, options=["--require", "full"]).said == ["error library-off-path"]


def test_the_driver_comes_from_the_host():
    assert said({"libk.so": user_of("libcuda.so.1", "libnvidia-ml.so.1")}).said == []


def test_a_library_that_is_too_old_is_found_by_its_symbols():
    old = library("libcudart.so.12", "void cudaMalloc(void) {}").read_bytes()
    library("libcudart.so.12", "void cudaGetDriverEntryPointByVersion(void) {}")
    source = "void cudaGetDriverEntryPointByVersion(void); void f(void) { cudaGetDriverEntryPointByVersion(); }"
    app = {"app/libk.so": compile_library(source, "libk.so", "-nostdlib", "built/libcudart.so.12")}
    assert said({f"{CUDA}/libcudart.so.12": Path("built/libcudart.so.12")}, app, env=ON_PATH).said == []
    stale = said({f"{CUDA}/libcudart.so.12": old}, app, env=ON_PATH)
    assert stale.returncode == 1 and "cudaGetDriverEntryPointByVersion" in stale.findings[0].text


def test_the_images_glibc_and_other_libraries_count_where_it_has_a_system():
    Path("versions").write_text("GLIBC_2.17 { global: old; };")
    system = {"lib64/libc.so.6": compile_library("void old(void) {}", "old/libc.so.6", "-nostdlib", "-Wl,--version-script=versions")}
    Path("versions").write_text("GLIBC_2.17 { global: old; }; GLIBC_2.34 { global: new; } GLIBC_2.17;")
    compile_library("void old(void) {} void new(void) {}", "built/libc.so.6", "-nostdlib", "-Wl,--version-script=versions")
    Path("call.c").write_text("void new(void); void f(void) { new(); }")
    assert "needs GLIBC_2.34" in said(system, {"libk.so": user_of("libc.so.6", flags=["call.c"])}).only("host-abi").summary
    app = {"libk.so": user_of("libgomp.so.1")}
    assert "libgomp1" in said(system, app).only("library-missing").fixes[0]
    assert said(app).said == [] and "has no C library" in said(app).unchecked


def test_a_framework_is_trusted_to_load_the_libraries_of_its_wheels_or_jars():
    cublas, needy = library("libcublas.so.12"), user_of("libcublas.so.12")
    for files in ({f"{PACKAGES}/nvidia/cublas/lib/libcublas.so.12": cublas, f"{PACKAGES}/k/libk.so": needy},
                  {"lib/redist.jar": zipped({"libcublas.so.12": cublas.read_bytes()}), "lib/k.jar": zipped({"libk.so": needy})}):
        result = said(files)
        assert result.said == [] and "loads the CUDA libraries of its jars or wheels" in result.unchecked


def test_an_extension_gets_the_run_path_of_condas_python():
    python = compile_c("int main(void) {}", "python", "-Wl,--disable-new-dtags,-rpath,$ORIGIN/../lib")
    files = {"opt/env/lib/libcublas.so.12": library("libcublas.so.12"), f"{PACKAGES}/k/libk.so": user_of("libcublas.so.12")}
    assert said(files, {"opt/env/bin/python3.12": python, "opt/env/bin/python3": Link("python3.12")}).said == []
    assert said(files).returncode == 1


def test_optional_parts_and_unused_bindings_are_warnings():
    cudart = {f"{CUDA}/libcudart.so.12": library("libcudart.so.12")}
    bindings = {name: user_of(soname, name=name, kernels=False)
                for name, soname in [("libjnicudart.so", "libcudart.so.12"), ("libjnicudnn.so", "libcudnn.so.9")]}
    assert said(cudart, {"cuda.jar": zipped(bindings)}, env=ON_PATH).said == ["warning library-missing"]
    assert said({"cuda.jar": zipped(bindings)}).returncode == 1
    provider = "libonnxruntime_providers_tensorrt.so"
    assert said({provider: user_of("libnvinfer.so.10", name=provider)}).said == ["warning library-missing"]


def test_the_owner_is_named_from_the_images_own_records():
    files = {f"{PACKAGES}/k/libk.so": user_of("libcublas.so.12"), f"{PACKAGES}/k-1.2.dist-info/RECORD": b"k/x.py,,1\nk/libk.so,,9\n"}
    finding = said(files).only("library-missing")
    assert "k 1.2" in finding.facts["package"] and "pip install nvidia-cublas-cu12" in finding.fixes[0]


def test_tables_that_patchelf_has_moved_are_read_from_a_stream():
    host_file("libk.so", fatbin("sm_80"), data=bytes(3 << 20), flags=[LINKED, library("libcublas.so.12")])
    subprocess.run(["patchelf", "--set-rpath", "/" + "x" * 200 + f":/{CUDA}", "libk.so"], check=True)
    assert said({"libk.so": Path("libk.so"), f"{CUDA}/libcublas.so.12": Path("built/libcublas.so.12")}).said == []
    assert said({"libk.so": Path("libk.so")}).said == ["error library-missing"]


def test_tensorflow_needs_the_libraries_that_it_opens():
    jar = {"app.jar": zipped({"org/tensorflow/libtensorflow_cc.so.2": user_of(name="libtensorflow_cc.so.2")})}
    finding = said(jar).only("library-missing")
    assert "CUDA 11.0 and cuDNN 8" in finding.summary and "libcusolver.so.10" in finding.text


def test_a_library_that_a_framework_loads_has_to_be_usable_and_whole():
    wheel, app = f"{PACKAGES}/nvidia/cublas/lib", {f"{PACKAGES}/k/libk.so": user_of("libcublas.so.12")}
    whole = Path("built/libcublas.so.12").read_bytes()
    needs_lt = nvidia_library("other", "libcublas.so.12", None, library("libcublasLt.so.12"))
    for copy in (b"", Link("gone"), whole[:18] + b"\x15\0" + whole[20:], needs_lt):
        assert said(app, {f"{wheel}/libcublas.so.12": copy}).said[0] == "error library-missing"
    assert said({"deps/k/libk.so": app[f"{PACKAGES}/k/libk.so"], "deps/nvidia/cublas/lib/libcublas.so.12": whole}).said == []


def test_the_parts_of_cudnn_need_their_own_libraries():
    part = nvidia_library("built", "libcudnn_cnn_infer.so.8", None, "-nostdlib", library("libz.so.1"))
    files = {"lib64/libc.so.6": compile_library("", "libc.so.6", "-nostdlib"), f"{CUDA}/{part.name}": part, "libk.so": user_of("libcudnn.so.8"),
             f"{CUDA}/libcudnn.so.8": Path("built/libcudnn.so.8")}
    assert "libz.so.1" in said(files, env=ON_PATH).only("library-missing").summary
    assert said(files, {"lib64/libz.so.1": Path("built/libz.so.1")}, env=ON_PATH).said == []


def program_using(*libraries, flags=()):
    return compile_c("int main(void) {}", "app", LINKED, *libraries, *flags)


def test_a_library_loads_if_a_program_in_the_image_loads_it():
    files = {"app/lib/libk.so": user_of("libcudart.so.12"), "app/lib/libcudart.so.12": Path("built/libcudart.so.12")}
    program = program_using("./libk.so", "built/libcudart.so.12", flags=["-Wl,-rpath,$ORIGIN/../lib"])
    assert said(files, {"app/bin/app": program}).said == []
    assert said(files).said == ["error library-off-path"]


def test_the_entry_point_gets_no_help_from_a_start_script():
    files = {"app": program_using(library("libcuda.so.1"), library("libhelp.so.1")), "opt/libhelp.so.1": Path("built/libhelp.so.1")}
    assert said(files).said == ["warning library-missing"]
    assert "glibc" in said(files, Entrypoint=["/app"]).only("library-missing").text


def test_a_hard_linked_file_has_to_load_under_each_name_outside_a_cache():
    files = {"a/libk.so": user_of("libcublas.so.12", flags=["-Wl,-rpath,$ORIGIN"]), "a/libcublas.so.12": Path("built/libcublas.so.12")}
    assert said({**files, "conda/pkgs/k-1.0-0/libk.so": HardLink("a/libk.so")}).said == []
    assert said({**files, "b/pkgs/libk.so": HardLink("a/libk.so")}).returncode == 1


def test_the_images_variables_steer_the_drivers_compiler():
    files = {"libk.so": user_of()}
    assert said(files, gpu="H100").said == []
    assert said(files, gpu="H100", env={"CUDA_DISABLE_PTX_JIT": "1"}).said == ["error jit-unavailable"]


def test_a_profilers_spare_libraries_and_a_packages_other_builds_do_not_fail_an_image():
    old, new = fatbin("sm_35"), fatbin("sm_80")
    spare = {"opt/nvidia/nsight-compute/2025.3.1/libcupti.so.10.2": host_file("libcupti.so.10.2", old)}
    assert said(spare).said == []
    builds = {f"usr/lib/ollama/cuda_v{cuda}/libggml-cuda.so": host_file(f"{cuda}/libggml-cuda.so", code) for cuda, code in [(11, old), (12, new)]}
    assert said(builds).said == ["warning no-kernel-image"]
    assert said(builds, gpu="H100").returncode == 1


def test_an_x86_image_fails_a_gpu_that_comes_with_an_arm():
    result = said({"libk.so": user_of()}, gpu="GH200,H100")
    assert result.said == ["error host-abi"] * (platform.machine() == "x86_64")


def requirement(cuda, *branches, brands=BRANDS):
    older = [f"brand={brand},driver>={branch},driver<{branch + 1}" for branch in branches for brand in brands]
    return {"NVIDIA_REQUIRE_CUDA": " ".join([f"cuda>={cuda}", *older])}


@pytest.mark.parametrize("gpu, variables, starts", [
    ("T4@550", requirement("12.4", 470, 535), True), ("T4@535.104.05", requirement("12.4", 470, 535), True),
    ("T4@545", requirement("12.4", 470, 535), False), ("RTX 3090@535", requirement("12.4", 535), False),
    ("T4@535", {"CUDA_VERSION": "12.6.1"}, False), ("T4@535", {"CUDA_VERSION": "12.6.1", **requirement("12.6", 535)}, True),
    ("K80", requirement("12.4"), False), ("T4@12.2", requirement("12.4", 535), True),
    ("T4@535", {**requirement("12.4"), "NVIDIA_DISABLE_REQUIRE": "True"}, True),
    ("T4@535.54", {"NVIDIA_REQUIRE_DRIVER": "driver>=535.104"}, False), ("T4@535.129", {"NVIDIA_REQUIRE_DRIVER": "driver>=535.104"}, True),
    ("T4@550", {"NVIDIA_REQUIRE_ARCH": "arch>=8.0"}, False), ("T4@550", {"NVIDIA_REQUIRE_CUDA": ""}, True),
    ("T4@550", {"NVIDIA_REQUIRE_JETPACK_HOST_MOUNTS": "base-only"}, True), ("T4@550", {"NVIDIA_REQUIRE_CUDA": "cuda >= 12"}, False)])
def test_the_images_requirement_is_tested_as_the_toolkit_tests_it(gpu, variables, starts):
    assert said({"etc/x": b"x"}, gpu=gpu, env=variables).returncode == (not starts)


def test_an_unmet_requirement_names_the_drivers_that_would_do():
    finding = said({"etc/x": b"x"}, gpu="T4@545", env=requirement("12.4", 470, 535)).only("driver-too-old")
    assert finding.facts["requires"] == "a driver for CUDA 12.4 or newer, or one of branch 470 or 535"


@pytest.mark.parametrize("gpu", ["T4", "sm_75@535"])
def test_a_requirement_that_depends_on_the_unknown_is_said_to_be_unchecked(gpu):
    result = said({"etc/x": b"x"}, gpu=gpu, env=requirement("12.4", 535))
    assert result.returncode == 0 and "NVIDIA_REQUIRE_CUDA" in result.unchecked


def with_compat(version):
    return {f"usr/local/cuda/compat/libcuda.so.{version}": library("libcuda.so.1"), "etc/ld.so.cache": b"",
            "usr/local/cuda/compat/libcuda.so.1": Link(f"libcuda.so.{version}")}


def test_forward_compatibility_serves_a_data_centre_gpu_and_breaks_a_geforce():
    built_with_13 = {"libk.so": host_file("libk.so", fatbin("sm_80 compute_80", "9.0"))}
    admitted = requirement("13.0", 535, brands=(*BRANDS, "geforce"))
    assert said(built_with_13, gpu="A100@535", env=admitted).said == ["error driver-too-old"]
    served = said(built_with_13, with_compat("580.95.05"), gpu="A100@535", env=admitted)
    assert cells(served) == {"image!/libk.so": "native"} and "forward-compatibility" in served.unchecked
    assert "error compat-unsupported" in said(with_compat("580.95.05"), gpu="RTX 3090@535", env=admitted).said
    assert said(built_with_13, with_compat("580.95.05"), gpu="RTX 3090@590", env=admitted).said == []
    assert said(built_with_13, with_compat("580.95.05"), gpu="A100@545").said == ["error driver-too-old"]


def test_an_older_libcuda_or_the_stub_on_the_path_hides_the_hosts():
    on_path = {"LD_LIBRARY_PATH": f"/usr/local/cuda/compat:/{CUDA}"}
    finding = said(with_compat("550.54.14"), gpu="A100@580", env=on_path).only("driver-mismatch")
    assert finding.fixes[0].endswith(f"ENV LD_LIBRARY_PATH=/{CUDA}")
    assert said(with_compat("550.54.14"), gpu="A100@580", env=ON_PATH).said == []
    stub = {f"{CUDA}/stubs/libcuda.so.1": Path("built/libcuda.so.1")}
    assert said(stub, env={"LD_LIBRARY_PATH": f"/{CUDA}/stubs"}).said == ["error driver-stub"]


def test_a_stub_on_a_run_path_or_preloaded_hides_the_hosts_too():
    stub = {f"{CUDA}/stubs/libcuda.so.1": library("libcuda.so.1")}
    assert said(stub, {"libk.so": user_of("libcuda.so.1")}).said == []
    assert said(stub, {"libk.so": user_of("libcuda.so.1", flags=[f"-Wl,-rpath,/{CUDA}/stubs"])}).said == ["error driver-stub"]
    assert said(stub, env={"LD_PRELOAD": f"/{CUDA}/stubs/libcuda.so.1"}).said == ["error driver-stub"]


def test_each_release_of_a_branch_has_to_suit_the_images_libcuda():
    files, on_path = with_compat("535.104.05"), {"LD_LIBRARY_PATH": "/usr/local/cuda/compat"}
    assert said(files, gpu="A100@535.104.05", env=on_path).said == []
    assert said(files, gpu="A100@535.104.05,A100@535.183.01", env=on_path).only("driver-mismatch").facts["driver"].startswith("535.183.01")


def test_a_compat_libcuda_that_has_dropped_the_gpu_fails_it():
    assert "no longer supports" in said(with_compat("590.44.01"), gpu="V100@535").only("compat-unsupported").summary


def test_an_ignored_requirement_does_not_hide_the_libcuda():
    result = said(with_compat("550.54.14"), gpu="RTX 3090@515", options=["--ignore", "driver-too-old"], env=requirement("12.4"))
    assert result.said == ["error compat-unsupported"]


def test_a_lone_jar_lists_what_the_machine_must_provide():
    provider = "libonnxruntime_providers_tensorrt.so"
    Path("k.jar").write_bytes(zipped({"libk.so": user_of("libcublas.so.11", "libcudnn.so.8", "libown.so", "libcuda.so.1"),
                                      "libown.so": library("libown.so").read_bytes(),
                                      provider: user_of("libnvinfer.so.8", "libcudnn.so.8", name=provider)}))
    result = cudawhy("check", "--gpu", "A100@535", "k.jar")
    assert ("For k.jar, the machine must provide\n  driver:    450.51.05 (CUDA 11.0) or newer\n"
            "  libraries: libcublas.so.11 libcudnn.so.8\n  optional:  libnvinfer.so.8\n") in result.stdout, result
    assert result.returncode == 0 and "not checked: whether the machine that runs these files has their libraries" in result.stdout
