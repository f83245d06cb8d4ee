"""What an earlier call, another GPU or another library may not do to a diagnosis. All on the simulator."""

import re
import struct
import subprocess
from pathlib import Path

import pytest
from scenarios.artifacts import Unit, built_files, linked, path_of
from scenarios.building import build, compiler, gencode
from scenarios.cases.fallback import TOO_NEW
from scenarios.cases.programs import COVERED, UNCOVERED
from support import SIMULATOR, compile_c, cuda_include, nvcc, run, simulated
from support.fake_cuda import library, program, unchanged

T4, A100, H100 = "T4,75,15360", "A100,80,40960", "H100,90,81559"
RETARGET = {"CUDAWHY_FALLBACK": "retarget"}
# It has an instruction that sm_90 has and sm_75 lacks.
SOURCE = """extern "C" __global__ void work() {
#if __CUDA_ARCH__ >= 900
asm volatile("griddepcontrol.wait;");
#endif
}"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("sequences")


@pytest.fixture(scope="module")
def steps(folder):
    return compile_c(Path(__file__).parent / "hosts/steps.c", folder / "steps", f"-I{cuda_include()}",
                     SIMULATOR / "libcuda.so.1")


@pytest.fixture(scope="module")
def code(folder):
    def compiled(form, targets):
        output = folder / f"{targets.replace(' ', '+')}.{form}"
        if not output.exists():
            (folder / "work.cu").write_text(SOURCE)
            subprocess.run([nvcc(), f"-{form}", *gencode(targets), folder / "work.cu", "-o", output], check=True)
        return output
    return compiled


def machine(*gpus, **settings):
    return simulated(gpus=list(gpus), ptxas=nvcc().with_name("ptxas"), **settings)


def built(artifact):
    build(built_files([artifact]), SIMULATOR)
    return path_of(artifact, SIMULATOR)


def test_ptx_that_one_gpu_takes_is_not_retargeted_for_an_idle_one(steps, code):
    result = unchanged([steps, f"library={code('ptx', 'compute_90')}"], env={**machine(H100, T4), **RETARGET})
    assert (result.returncode, result.codes) == (0, [])


@pytest.mark.parametrize("gpus, device", [((H100, T4), 0), ((T4, H100), 1)])
def test_each_gpu_gets_its_own_retargeted_copy(gpus, device, steps, code):
    result = run([steps, f"device={device}", f"library={code('fatbin', 'compute_120')}"],
                 env={**machine(*gpus), **RETARGET})
    assert "target 120" in result.stdout and "compute_90" in result.only("ptx-fallback").text


def test_machine_code_reports_its_own_target_beside_a_retargeted_copy(steps, code):
    result = unchanged([steps, f"library={code('fatbin', 'sm_80 compute_120')}"], env={**machine(A100, H100), **RETARGET})
    assert "target 80" in result.stdout and result.codes == []


def test_a_rebuild_keeps_the_a_suffix(steps, code):
    result = run([steps, f"module={code('fatbin', 'compute_90a')}"], env={**simulated(), "CUDA_DISABLE_PTX_JIT": 1})
    assert "code=sm_90a" in result.only("jit-unavailable").text


def test_compressed_machine_code_of_a_newer_major_needs_that_majors_driver(steps, folder):
    (folder / "zstd.cu").write_text(SOURCE)
    subprocess.run([nvcc(), "-fatbin", "-Xfatbin=-compress-all", *gencode("sm_90"), "zstd.cu"], cwd=folder, check=True)
    text = run([steps, f"module={folder}/zstd.fatbin"], env=simulated(driver=12020)).only("driver-too-old").text
    assert "580" in text and "550" not in text and "PTX" not in text.replace("no PTX", "")


def test_a_small_card_that_others_have_filled_is_blamed_on_them(steps):
    finding = run([steps, "allocate=200"], env=simulated(gpus=["GTX 1650,75,4096"], used_mib=4000)).only("out-of-memory")
    assert "another process" in finding.text


def test_memory_that_this_process_has_freed_is_not_laid_to_it(steps):
    finding = run([steps, *["borrow=500"] * 100, "allocate=1000"], env=simulated(used_mib=81000)).only("out-of-memory")
    assert "nvidia-smi" in finding.fixes[0] and finding.facts["holder"] == "likely another process: this one holds nothing"


@pytest.mark.parametrize("before, after, codes", [
    ([], ["assert"], []), (["allocate=90000"], [], ["out-of-memory"]),
    ([f"function=optional{number}" for number in range(40)], ["text"], [])], ids=["assert", "recovered", "probes"])
def test_the_look_up_that_mattered_is_the_one_reported(before, after, codes, steps, code):
    result = unchanged([steps, f"module={code('cubin', 'sm_90')}", *before, "function=wrok", *after], env=simulated())
    assert result.codes == [*codes, "kernel-not-found"] and "wrok" in result.findings[-1].summary


def test_names_that_differ_only_in_a_long_number_are_two_look_ups(steps, code):
    command = [steps, f"module={code('cubin', 'sm_90')}", "function=gemm_1048576", "function=gemm_2097152", "text"]
    assert "gemm_2097152" in unchanged(command, env=simulated()).only("kernel-not-found").summary


def test_a_module_file_is_the_users_own_whatever_it_is_called(steps, code, tmp_path):
    module = tmp_path / "libcudnn_custom.fatbin"
    module.write_bytes(code("fatbin", "sm_80").read_bytes())
    assert unchanged([steps, f"module={module}"], env=simulated()).codes == ["no-kernel-image"]


def test_many_bad_launches_do_not_hide_one_of_another_kind(steps, code):
    launches = [f"threads={count}" for count in range(2000, 2200)]
    result = run([steps, f"module={code('cubin', 'sm_90')}", "function=work", *launches, "shared=100000"], env=simulated())
    assert result.codes == ["bad-launch"] * 2


def test_a_module_that_a_shared_runtime_loads_for_the_program_is_the_programs(code, tmp_path):
    runtime = library(tmp_path / "libcudart.so.99", """int cuLibraryLoadFromFile(), cuLibraryGetKernel(), cuInit();
        int load(char *path) { void *library, *kernel; cuInit(0); cuLibraryLoadFromFile(&library, path, 0, 0, 0, 0, 0, 0);
            return cuLibraryGetKernel(&kernel, library, "work"); }""", SIMULATOR / "libcuda.so.1", "-std=gnu11")
    app = program(tmp_path / "app", "return load(argv[1]) != 0;", runtime, f"-Wl,-rpath-link,{SIMULATOR}",
                  before="int load(char *);")
    assert "sm_80" in unchanged([app, code("cubin", "sm_80")], env=simulated()).only("no-kernel-image").text


@pytest.mark.parametrize("unit, code_wanted", [(UNCOVERED, "no-kernel-image"),
                                               (Unit("saxpy", *TOO_NEW, legacy_launch=True), "ptx-fallback")])
def test_a_plugin_that_is_never_given_to_dlsym_is_noticed(unit, code_wanted, tmp_path):
    plugin = built(linked(unit, runtime="11.8", file="libplugin.so"))
    body = 'dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL); ((void (*)(char *))dlsym(RTLD_DEFAULT, "step_run"))("saxpy");'
    run([program(tmp_path / "app", body), plugin], env=simulated("11.8")).only(code_wanted)


@pytest.mark.parametrize("runtime", ["10.1", "11.0", "11.8", "12.1"])
@pytest.mark.parametrize("minor, codes", [(8, []), (9, ["ptx-fallback"])])
def test_a_driver_newer_than_the_tables_gets_a_copy_only_of_ptx_that_it_refuses(runtime, minor, codes, tmp_path):
    """The driver reads PTX up to 9.8. No compiler writes that yet, so each fatbin's first entry is relabelled."""
    contents = bytearray(built(linked(Unit("saxpy", *TOO_NEW, legacy_launch=True), runtime=runtime)).read_bytes())
    for fatbin in list(re.finditer(b"\x50\xed\x55\xba\x01\x00\x10\x00.{8}\x01\x00", bytes(contents), re.DOTALL)):
        struct.pack_into("<HH", contents, fatbin.start() + 40, minor, 9)
    app = tmp_path / "saxpy"
    app.write_bytes(contents)
    app.chmod(0o755)
    result = run([app, "saxpy"], env=simulated(runtime, driver=13080))
    assert (result.returncode, result.codes) == (0, codes), result


def split_driver(folder, source=""):
    """The variables for a libcuda with only the functions of `source`, which needs the simulator under another name."""
    behind = folder / "libreal.so.1"
    behind.write_bytes((SIMULATOR / "libcuda.so.1").read_bytes().replace(b"libcuda.so.1\0", b"libreal.so.1\0"))
    library(folder / "libcuda.so.1", source, "-Wl,--no-as-needed", behind)
    return {**simulated(driver=13080), "LD_LIBRARY_PATH": folder}


@pytest.fixture(scope="module")
def too_new_ptx(code, folder):
    path = folder / "too-new.ptx"
    path.write_text(code("ptx", "compute_80").read_text().replace(".version 9.0", ".version 9.9"))
    return path


@pytest.mark.parametrize("step", ["module", "library"])
def test_the_fallback_works_where_libcuda_leaves_its_functions_to_another_file(step, steps, too_new_ptx, tmp_path):
    result = run([steps, f"{step}={too_new_ptx}"], env=split_driver(tmp_path))
    assert result.returncode == 0 and "9.9 as 9.8" in result.only("ptx-fallback").text


def test_a_file_named_like_one_that_libcuda_needs_is_not_asked(code, tmp_path):
    env = split_driver(tmp_path)
    other = library(tmp_path / "libreal.so.10", "int cuDeviceGetAttribute(int *out) { *out = 7; return 0; }")
    app = compile_c(Path(__file__).parent / "hosts/steps.c", tmp_path / "steps", f"-I{cuda_include()}",
                    "-Wl,--no-as-needed", other, SIMULATOR / "libcuda.so.1")
    assert "(sm_90)" in run([app, f"module={code('cubin', 'sm_80')}"], env=env).only("no-kernel-image").summary


def test_the_fallback_does_not_go_behind_an_indirect_function_of_libcuda(steps, too_new_ptx, tmp_path):
    env = split_driver(tmp_path, """static int refuse(void) { return 222; }
        static void *choose(void) { return refuse; }
        int cuModuleLoadDataEx(void) __attribute__((ifunc("choose")));""")
    assert unchanged([steps, f"module={too_new_ptx}"], env=env).returncode == 1


def test_an_unused_library_with_its_own_runtime_is_not_rescued_for_an_old_one(tmp_path):
    (tmp_path / "unused.cu").write_text(SOURCE)
    subprocess.run([*compiler(TOO_NEW[1]), "-shared", *gencode(TOO_NEW[0]), "unused.cu", "-o", "libunused.so"],
                   cwd=tmp_path, check=True)
    opener = library(tmp_path / "libopener.so", "void step_run(char *step) {}", "-Wl,--no-as-needed", tmp_path / "libunused.so")
    result = unchanged([built(linked(COVERED, runtime="11.8")), opener, "nothing", built(linked(COVERED, runtime="11.8",
                        file="libsaxpy.so")), "saxpy"], env=simulated("11.8"))
    assert (result.returncode, result.codes) == (0, [])


def test_a_finding_under_a_runtimes_lock_does_not_wait_for_a_thread_that_is_loading(tmp_path):
    """That thread holds the loader's lock, and its library's constructor wants the runtime's."""
    runtime = library(tmp_path / "libruntime.so", """pthread_mutex_t lock; volatile int loading;
        void fail(Malloc *allocate, void *(*load)(void *), char *path) { pthread_t thread; pthread_mutex_lock(&lock);
            pthread_create(&thread, NULL, load, path); while (!loading); allocate(NULL, 1); pthread_mutex_unlock(&lock);
            pthread_join(thread, NULL); }""")
    plugin = library(tmp_path / "libplugin.so", """extern pthread_mutex_t lock; extern volatile int loading;
        __attribute__((constructor)) static void start(void) { loading = 1; pthread_mutex_lock(&lock); }""")
    driver = library(tmp_path / "libdriver.so", "int cuMemAlloc_v2(void **out, size_t size) { return 2; }")
    app = program(tmp_path / "app", 'fail(dlsym(dlopen(argv[1], RTLD_NOW), "cuMemAlloc_v2"), load, argv[2]);', runtime,
                  before="void fail(void *, void *, char *); void *load(void *path) { return dlopen(path, RTLD_NOW); }")
    assert "main" in unchanged([app, driver, plugin], timeout=20).only("out-of-memory").backtrace[1]
