"""Who holds a full GPU's memory: the parts of this process, and other processes as a stand-in for NVML lists them."""

import os
import subprocess

import pytest
from support import ROOT, SHIM, SIMULATOR, compile_library, cudawhy, run, simulated
from support.compiling import CC
from support.crashing import driver_program
from support.fake_cuda import library, unchanged

TAKE = "int take_{0}(long gibibytes) {{ long memory; return cuMemAlloc_v2(&memory, gibibytes << 30) != 0; }}"
NO_CHILD = "void noticed(int number) { say(number); }", "signal(SIGCHLD, noticed);", "say(waitpid(-1, 0, WNOHANG | __WALL));"
HEADERS = "".join(f"#include <{name}.h>\n" for name in ("linux/filter", "linux/seccomp", "sys/prctl", "sys/syscall"))
UNSEEN_PID = 4194000


def framework(folder, name, file):
    return library(folder / file, TAKE.format(name), "-w", SIMULATOR / "libcuda.so.1")


@pytest.fixture
def app(tmp_path):
    files = [framework(tmp_path, "jax", "jax_plugins/xla_cuda_plugin.so"), framework(tmp_path, "torch", "libc10_cuda.so"),
             framework(tmp_path, "cupy", "site-packages/cupy/cuda/memory.so")]

    def ran(*lines, env=None):
        built = driver_program(tmp_path, f"start(); {NO_CHILD[1]}", *lines, NO_CHILD[2], before=HEADERS + NO_CHILD[0],
                               flags=["-g", "-w", *files, *(f"-Wl,-rpath,{file.parent}" for file in files)])
        return unchanged([built], env=env or simulated(), cwd=tmp_path).only("out-of-memory")

    return ran


@pytest.fixture(scope="module")
def with_nvml(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nvml")
    compile_library(ROOT / "tests/integration/fixtures/fake_nvml.c", folder / "libnvidia-ml.so.1")
    # The helper has no run path, so a compiler's own C library must be on the search path.
    libc = subprocess.check_output([*CC, "-print-file-name=libc.so.6"], text=True)

    def machine(users, troubles="", **settings):
        env = simulated(**settings)
        return {**env, "LD_LIBRARY_PATH": f"{folder}:{env['LD_LIBRARY_PATH']}:{os.path.dirname(libc)}",
                "FAKE_NVML": troubles,
                "FAKE_NVML_USERS": " ".join(f"{pid}:{size}" for pid, size in users.items())}

    return machine


def test_a_frameworks_pool_is_named_with_its_switch(app):
    finding = app("take_jax(60); take_torch(4);", "take_torch(30);")
    assert finding.summary.endswith(": JAX, in this process, holds 60 GiB") and "XLA_PYTHON_CLIENT_PREALLOCATE" in finding.fixes[0]
    assert finding.facts["holders"] == ["60 GiB: JAX, in this process", "4 GiB: PyTorch, in this process"]


@pytest.mark.parametrize("asker, advises_emptying", [("cupy", True), ("torch", False)])
def test_a_cache_is_blamed_only_by_another_allocator_and_an_idle_framework_by_none(app, asker, advises_emptying):
    finding = app("take_torch(60);", f"take_{asker}(30);")
    assert ("empty_cache" in finding.text) == advises_emptying and "JAX" not in finding.text


def test_the_programs_own_memory_gets_its_line_even_among_many_small_allocations(app):
    finding = app("for (int i = 0; i < 20000; i++) cuMemAlloc(&memory, 512);", "cuMemAlloc(&memory, 70L << 30);",
                  "cuMemAlloc(&memory, 20L << 30);")
    assert "the program's own code" in finding.summary and finding.facts["holders"][0].endswith("allocated at app.c:3")


def test_memory_on_another_gpu_is_not_counted(app):
    finding = app("take_jax(9); cuDevicePrimaryCtxRetain(&context, 1); cuCtxSetCurrent(context); take_torch(6);", "take_torch(6);",
                  env=simulated(gpus=["T4,75,10240"] * 2))
    assert finding.facts["holders"] == ["6 GiB: PyTorch, in this process"]


def test_other_processes_are_listed_and_this_one_is_not_among_them(app, with_nvml):
    users = {UNSEEN_PID: 1500, UNSEEN_PID + 1: 70 << 10, UNSEEN_PID + 2: 4 << 10}
    finding = app("take_torch(1);", "take_torch(30);", env=with_nvml(users, used_mib=75 << 10))
    assert finding.summary.endswith(f"(pid {UNSEEN_PID + 1}) holds 70 GiB") and "wait for" in finding.fixes[0]
    assert [holder.split(":")[0] for holder in finding.facts["holders"]] == ["70 GiB", "4 GiB", "1 GiB", "476 MiB"]
    assert str(UNSEEN_PID) not in finding.text and "smaller" not in finding.text


@pytest.mark.parametrize("troubles", ["stuck", "noisy", "no-driver"])
def test_an_nvml_that_hangs_or_crashes_does_not_reach_the_program(app, with_nvml, troubles):
    finding = app("take_torch(30);", env=with_nvml({UNSEEN_PID: 70 << 10}, troubles, used_mib=70 << 10))
    assert finding.facts["holder"].startswith("likely another process") and "nvidia-smi" in finding.fixes[0]


def test_doctor_shows_free_memory_and_its_holders(with_nvml):
    env = with_nvml({UNSEEN_PID: 300, os.getpid(): 79000})
    screen = cudawhy("doctor", env=env).stdout
    assert "1.5 GiB free\n" in screen and screen.index("77.1 GiB held by") < screen.index("300 MiB held by a process that")
    assert f'"free_memory":{1559 << 20},"holders":[{{"pid":{os.getpid()},' in cudawhy("doctor", "--json", env=env).stdout


def test_without_nvml_doctor_asks_the_driver_what_is_free():
    assert "59 MiB free; NVML does not tell" in cudawhy("doctor", env=simulated(used_mib=81500)).stdout


def test_no_helper_is_started_under_a_filter_of_the_programs(app, with_nvml):
    finding = app("struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_clone, 0, 1),"
                  "BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};",
                  "for (int i = 0; i < 2; i++) { prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);",
                  "say(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules})); }", "take_torch(30);",
                  env=with_nvml({UNSEEN_PID: 70 << 10}, used_mib=70 << 10))
    assert str(UNSEEN_PID) not in finding.text


def test_the_helper_is_found_after_the_program_has_changed_folder(app, with_nvml, tmp_path):
    (tmp_path / "shim.so").symlink_to(SHIM)
    env = {**with_nvml({UNSEEN_PID: 70 << 10}, used_mib=70 << 10), "LD_PRELOAD": "./shim.so", "CUDAWHY_LOG": tmp_path / "log"}
    app('chdir("/"); take_torch(30);', env=simulated(used_mib=70 << 10))
    run([tmp_path / "app"], env=env, cwd=tmp_path)
    assert str(UNSEEN_PID) in (tmp_path / "log").read_text()
