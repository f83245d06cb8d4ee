"""`cudawhy check`: its options, verdicts, findings and exit status."""

import os
import pty
import subprocess

import pytest
from scenarios.artifacts import Unit, linked, path_of
from scenarios.building import build
from support import CLI, SIMULATOR, compile_library, cudawhy
from support.gpu_files import cells, check, fatbin, host_file, ptx, zipped

NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}

pytestmark = pytest.mark.usefixtures("in_scratch_folder")


def write(name, contents):
    os.makedirs(os.path.dirname(name) or ".", exist_ok=True)
    with open(name, "wb") as file:
        file.write(contents)
    return name


@pytest.mark.parametrize("typed, sm", [
    ("sm_61", 61), ("61", 61), ("6.1", 61), ("SM_61", 61), (" sm 61 ", 61), ("compute_86", 86), ("sm_90a", 90),
    ("gtx 1070", 61), ("GTX1080Ti", 61), ("NVIDIA GeForce GTX 1070", 61), ("K80", 37), ("tesla k80\r", 37), ("h100", 90),
    ("NVIDIA H100 80GB HBM3", 90), ("NVIDIA A100-SXM4-40GB", 80), ("Tesla V100-PCIE-16GB", 70), ("4090", 89),
    ("rtx_3090", 86), ("RTX 4070 Ti SUPER", 89), ("Quadro RTX 6000", 75), ("RTX A6000", 86), ("A6000", 86),
    ("NVIDIA RTX 6000 Ada Generation", 89), ("RTX PRO 6000 Blackwell Server Edition", 120), ("orin", 87),
    ("Jetson Nano", 53), ("Jetson Orin Nano", 87), ("A10", 86), ("A100", 80), ("13.0", 130),
    ("Quadro T1000", 75), ("NVIDIA GeForce RTX 4090 D", 89), ("H100 80 GB", 90), ("GH200 144G HBM3e", 90),
    ("NVIDIA H20-3e", 90), ("NVIDIA A10-24Q", 86), ("NVIDIA A100-SXM4-40GB MIG 1g.5gb", 80), ('"T4"', 75),
    ("GeForce RTX\u2122\u00a04090", 89), ("8.6+PTX", 86), ("75-real", 75), ("T4\rT4", 75),
    ("Orin Nano", 87), ("RTX 4090D", 89), ("GRID T4-16Q", 75), ("GRID K520", 30), ("sm_107", 107)])
def test_gpus_are_read_as_people_write_them(typed, sm):
    result = check("--gpu", typed, write("k.fatbin", fatbin("compute_30")))
    assert [verdict["sm"] for verdict in result.files["k.fatbin"]["verdicts"]] == [sm], result


def test_gpus_can_be_repeated_and_listed():
    result = check("--gpu", "T4, gtx 1070,", "--gpu=80;8.6", "--gpu", "89 90", "--gpu", "t4",
                   write("k.fatbin", fatbin("compute_30")))
    assert [verdict["sm"] for verdict in result.files["k.fatbin"]["verdicts"]] == [75, 61, 80, 86, 89, 90]


@pytest.mark.parametrize("arguments, says", [
    (["--gpu", "gtx 1071"], "GTX 1070"), (["--gpu", "H1000"], "H100"), (["--gpu", "sm_63"], "sm_60, sm_61 or sm_62"),
    (["--gpu", "RTX 6000"], "Quadro RTX 6000"), (["--gpu", "titan x"], "TITAN X Pascal"), (["--gpu", " ,"], "empty"),
    (["--gpu", "sm_750"], "not a GPU"), (["--driver", "latest"], "535.104"), (["--driver", "11.9"], "535.104"),
    (["--require", "all"], "full or native"), (["--require", "full"], "needs --gpu"), (["--gpus"], "not an option"),
    (["--gpu", "rtx2080super"], "RTX 2080"), (["--gpu", "gtx", "1070"], "--gpu 'gtx 1070'"), (["-xy"], "'-x' is not"),
    (["--driver", "53"], "535.104"), (["--driver", "12020"], "535.104"), (["--driver=470", "--driver=535"], "twice"),
    ([""], "empty string"), (["--gpu"], "needs a value")])
def test_a_bad_option_is_refused_with_a_hint(arguments, says):
    result = cudawhy("check", write("k.fatbin", fatbin("sm_70")), *arguments, env=NO_GPU)
    assert (result.returncode, result.stdout) == (2, "") and says in result.stderr, result


@pytest.mark.parametrize("typed, cuda", [("535.104.05", "12.2"), ("535", "12.2"), ("R550", "12.4"), ("12.2", "12.2"),
                                         ("CUDA 12.4 ", "12.4"), ("12.4.1", "12.4"), ("12", "12.0")])
def test_the_driver_is_a_driver_version_or_a_cuda_version(typed, cuda):
    result = check("--gpu", "80", "--driver", typed, write("k.fatbin", fatbin("sm_80")))
    assert result.files["k.fatbin"]["verdicts"][0]["driver"] == cuda


def test_each_cell_and_its_exit_status():
    library = host_file("libk.so", fatbin("sm_70 sm_80 compute_86", "8.4"), fatbin("sm_80 compute_86", "8.4"))
    for gpu, driver, cell, status, codes in [
            ("80", "12.4", "native", 0, []), ("90", "12.4", "jit", 0, []), ("75", "12.4", "partial", 0, ["no-kernel-image"]),
            ("90", "12.2", "fallback", 1, ["ptx-too-new"]), ("61", "12.4", "fails", 1, ["no-kernel-image"]),
            ("80", "11.8", "fails", 1, ["driver-too-old"])]:
        result = check("--gpu", gpu, "--driver", driver, library)
        assert (cells(result), result.returncode, result.codes) == ({"libk.so": cell}, status, codes), result


def test_a_gpu_is_judged_by_the_last_driver_that_supports_it():
    assert cells(check("--gpu", "K80,T4", write("k.ptx", ptx("sm_35", "7.8")))) == {"k.ptx": "fallback jit"}


@pytest.mark.parametrize("driver", ["995", "19.0"])
def test_a_driver_newer_than_the_tables_is_not_blamed_but_has_dropped_old_gpus_too(driver):
    result = check("--gpu", "T4,P100", "--driver", driver, write("k.ptx", ptx("sm_60", "14.0")))
    assert cells(result) == {"k.ptx": "jit fails"} and "branch 580" in result.findings[0].fixes[0]


def test_the_table_has_a_column_for_each_gpu_and_the_count_of_partial_cover():
    host_file("libk.so", fatbin("sm_60 sm_80"), fatbin("sm_80"), fatbin("sm_80"))
    result = cudawhy("check", "--gpu", "gtx 1070,80", "libk.so")
    assert result.stdout.splitlines()[:2] == ["GTX 1070 (sm_61)  sm_80   file", "partial 1/3       native  libk.so"]
    assert "note[no-kernel-image]: part of libk.so" in result.stdout and "2 of its 3" in result.stdout


@pytest.mark.parametrize("name, gpu, statuses", [
    ("libk.so", "80", [0, 0, 0]), ("libk.so", "90", [0, 0, 1]), ("libk.so", "70", [0, 1, 1]),
    ("libcublas.so.12", "70", [0, 0, 0]), ("libcublas.so.12", "61", [1, 1, 1])])
def test_require_turns_partial_cover_and_jit_into_errors(name, gpu, statuses):
    host_file(name, fatbin("sm_70 sm_80 compute_80"), fatbin("sm_80 compute_80"))
    requirements = [[], ["--require", "full"], ["--require", "Native"]]
    assert [check("--gpu", gpu, *words, name).returncode for words in requirements] == statuses


def test_an_input_without_gpu_code_is_said_to_have_none():
    host_file("libcpu.so")
    host_file("libgpu.so", fatbin("sm_80"))
    plain = cudawhy("check", "--gpu", "80", "libgpu.so", "libcpu.so")
    assert plain.returncode == 0 and "libcpu.so has no GPU code" in plain.stdout
    required = check("--gpu", "80", "--require", "full", "libgpu.so", "libcpu.so")
    assert required.returncode == 1 and required.only("no-kernel-image").facts["file"] == "libcpu.so"


def test_fatbins_without_kernels_or_with_only_lto_count_neither_way():
    host_file("libk.so", fatbin("compute_70", kernel=None), fatbin("lto_70"), fatbin("sm_80"))
    assert cells(check("--gpu", "70,80", "libk.so")) == {"libk.so": "fails native"}


@pytest.mark.parametrize("in_a_jar", [False, True])
def test_data_sections_are_searched_before_saying_fails(in_a_jar):
    path = host_file("libk.so", fatbin("sm_75"), data=b"odd" + fatbin("sm_90") + b"\x50\xed\x55\xba\1\0\x10\0" * 9)
    path = write("k.jar", zipped({"libk.so": path.read_bytes()})) if in_a_jar else path
    assert list(cells(check("--gpu", "75,90,80", path)).values()) == ["native partial fails"]
    assert list(cells(check("--gpu", "75", "--require", "full", path)).values()) == ["partial"]


def test_data_sections_are_left_alone_when_nv_fatbin_settles_it():
    host_file("libk.so", fatbin("sm_75"), data=fatbin("sm_90"))
    assert not check("--gpu", "75", "libk.so").files["libk.so"]["data_searched"]


def test_ptx_in_nv_fatbin_does_not_hide_uncovered_data():
    host_file("libk.so", fatbin("sm_80 compute_80"), data=fatbin("sm_80"))
    assert cells(check("--gpu", "80,90", "libk.so")) == {"libk.so": "native partial"}


def test_verbose_names_what_is_uncovered():
    host_file("libcublas.so.12", fatbin("sm_80"), fatbin("compute_90", kernel="hopper_gemm"))
    assert "hopper_gemm" not in cudawhy("check", "--gpu", "80", "libcublas.so.12").stdout
    result = cudawhy("check", "--gpu", "80", "--verbose", "libcublas.so.12")
    assert result.returncode == 0 and "with kernel hopper_gemm" in result.stdout and "rebuild" not in result.stdout


def test_modules_built_once_for_each_gpu_are_judged_together():
    for sm in ("80", "90a"):
        write(f"kernels/gemm.sm_{sm}.fatbin", fatbin(f"sm_{sm}"))
    assert cells(check("--gpu", "90,75", "kernels")) == {"kernels/gemm.sm_*.fatbin": "partial fails"}
    assert check("--gpu", "90", "kernels/gemm.sm_80.fatbin", "kernels/gemm.sm_90a.fatbin").returncode == 1


@pytest.mark.parametrize("in_a_jar", [False, True])
def test_without_a_gpu_it_lists_what_the_files_support_and_need(in_a_jar, tmp_path):
    cublas = compile_library("int stub;", tmp_path / "libcublas.so.12")
    path = host_file("libk.so", fatbin("sm_80 compute_90", "8.1"), flags=["-Wl,--no-as-needed,-rpath,$ORIGIN", cublas])
    path = write("k.jar", zipped({"libk.so": path.read_bytes()})) if in_a_jar else path
    result = cudawhy("check", path, env=NO_GPU)
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert result.returncode == 0 and lines[1:] == [
        "contains: machine code for sm_80, and PTX for compute_90", "native: sm_80 sm_86 sm_89",
        "JIT: sm_90 sm_100 sm_103 sm_107 sm_120 sm_121", "driver: 525.60.13 (CUDA 12.0) or newer",
        "libraries: libcublas.so.12"], result


def test_missing_libraries_are_an_error_only_for_a_named_file_on_this_machine(tmp_path):
    cublas = compile_library("int stub;", tmp_path / "elsewhere/libcublas.so.99")
    host_file("app/libk.so", fatbin("sm_80"), flags=["-Wl,--no-as-needed", cublas])
    cublas.unlink()
    for arguments, severity, status in [(["app/libk.so"], "error", 1), (["app"], "warning", 0),
                                        (["--gpu", "80", "app/libk.so"], "warning", 0)]:
        result = check(*arguments, env=NO_GPU)
        assert [finding.severity for finding in result.findings] == [severity] and result.returncode == status, result
        assert "libcublas.so.99" in result.findings[0].text


def test_a_library_that_the_same_folder_holds_is_not_missing(tmp_path):
    cublas = compile_library("int stub;", tmp_path / "venv/nvidia/libcublas.so.99")
    host_file("venv/app/libk.so", fatbin("sm_80"), flags=["-Wl,--no-as-needed", cublas])
    assert check("venv", env=NO_GPU).findings == []


def test_a_python_extension_gets_the_libraries_that_its_framework_loads_from_wheels(tmp_path):
    packages = tmp_path / "lib/python3.12/site-packages"
    cublas = compile_library("int stub;", packages / "nvidia/cublas/lib/libcublas.so.99")
    extension = host_file(packages / "attention.so", fatbin("sm_80"), flags=["-Wl,--no-as-needed", cublas])
    assert check(extension, env=NO_GPU).findings == []


def test_colour_is_for_terminals():
    write("k.fatbin", fatbin("sm_80"))
    assert "\033" not in cudawhy("check", "--gpu", "75", "k.fatbin").stdout
    ours, theirs = pty.openpty()
    subprocess.run([CLI, "check", "--gpu", "75", "k.fatbin"], stdout=theirs, env={"TERM": "xterm"}, check=False)
    assert b"\033[1;31mfails" in os.read(ours, 4096)


def test_names_stay_text():
    name = "lib\033[2J\"é.fatbin"
    write("k.jar", zipped({name: fatbin("sm_80")}))
    assert "\033" not in cudawhy("check", "--gpu", "75", "k.jar").stdout
    assert cells(check("--gpu", "75", "k.jar", env={"LC_ALL": "C"})) == {f"k.jar!/{name}": "fails"}


@pytest.mark.parametrize("targets, linked_for, contains, rebuild", [
    ("compute_80", "sm_80 sm_90", "machine code for sm_80 and sm_90, and PTX for compute_80", "75;80;90"),
    ("sm_80 sm_90", "sm_80", "machine code for sm_80, and no PTX", "75;80")])
def test_a_device_link_is_described_by_the_machine_code_that_was_linked(targets, linked_for, contains, rebuild):
    program = linked(Unit("saxpy", targets, rdc=True, linked_for=linked_for))
    build([program], SIMULATOR)
    finding = check("--gpu", "75", path_of(program, SIMULATOR)).only("no-kernel-image")
    assert finding.facts["contains"] == contains
    assert f'-DCMAKE_CUDA_ARCHITECTURES="{rebuild}"' in finding.text
