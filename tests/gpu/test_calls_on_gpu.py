"""Failed calls, in the programs of calls/: each gets one finding, with its cause and the user's line."""

import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from scenarios.checking import record
from support import cudawhy, run
from support.jobs import marked
from support.wheels import library_flags, require

PROGRAMS = Path(__file__).parent / "calls"
SOURCES = {"static": "native.cu", "shared": "native.cu", "libraries": "libraries.cu", "torch": "torch_calls.py",
           "cupy": "cupy_calls.py"}
LIBRARIES = ["cublas", "cudnn", "cufft", "cusolver", "cusparse", "nvJitLink", "nccl"]
SHARDS = 6


@pytest.fixture(scope="module")
def command_of(tmp_path_factory):
    folder = tmp_path_factory.mktemp("calls")

    def command(program):
        source = PROGRAMS / SOURCES[program]
        if source.suffix == ".py":
            require(program)
            return [sys.executable, source]
        if not shutil.which("nvcc"):
            pytest.skip("nvcc is not installed")
        if not (folder / program).exists():
            toolkit = Path(shutil.which("nvcc")).resolve().parent.parent
            flags = library_flags(*LIBRARIES) if program == "libraries" else [
                "-lcuda", f"-cudart={program}", f"-Xlinker=-rpath,{toolkit}/lib64"]
            subprocess.run(["nvcc", "-arch=native", "-g", source, *flags, "-o", folder / program], check=True)
        return [folder / program]

    return command


@pytest.fixture
def expect(command_of):
    def check(case, code, *phrases, **env):
        program, *arguments = case.split()
        result = run([*command_of(program), *arguments], cwd=PROGRAMS, env={"CUDAWHY_FORMAT": "text", **env})
        # A process that has no descriptor left cannot open its log.
        result.log = result.log or result.stderr
        record(f"call: {case}", {f"exit status {result.returncode}": result.stderr[-400:], "log": result.log})
        assert re.findall(r"^cudawhy: \w+\[(.*?)\]", result.log, re.MULTILINE) == [code], str(result)
        assert [phrase for phrase in phrases if marked(PROGRAMS / SOURCES[program], phrase) not in result.log] == [], str(result)
        return result

    return check


@pytest.mark.parametrize("runtime", ["static", "shared"])
@pytest.mark.parametrize("mistake, code, phrases", [
    ("capture_wait", "capture-broken", ["StreamSynchronize broke", ", at {capture_wait}", ", at {began}"]),
    ("capture_pin", "capture-broken", ["on another thread", ", at {capture_pin}", "{began}", "ThreadLocal"]),
    ("capture_copy", "capture-broken", ["default stream", ", at {capture_copy}"]),
    ("capture_fork", "capture-broken", ["never joined", "forked:   at {capture_fork}"]),
    ("double_free", "bad-pointer", ["already freed at {first_free}", "at:       {double_free}", "{allocated}"]),
    ("copy_freed", "bad-pointer", ["destination", "already freed", "{copy_freed}"]),
    ("interior", "bad-pointer", ["16 bytes into", "{interior}", "{allocated}"]),
    ("free_host", "bad-pointer", ["host memory", "{free_host}"]),
    ("free_pinned", "bad-pointer", ["cudaFreeHost", "{free_pinned}"]),
    ("oversize", "bad-pointer", ["too short by 3000 bytes", "{oversize}", "{allocated}"]),
    ("overfill", "bad-pointer", ["too short by 3500 bytes", "{overfill}"]),
    ("register_twice", "bad-pointer", ["already registered at {first_registration}", "{register_twice}"]),
    ("reset", "bad-pointer", ["reset", "{reset}"]),
    ("fabric", "feature-missing", ["fabric handles", "{fabric}"]),
    ("descriptors", "feature-missing", ["all 256", "ulimit -n"]),
    ("multicast", "feature-missing", ["MULTICAST_SUPPORTED is 0", "{multicast}"]),
    ("swapped", "bad-pointer", ["destination", "ordinary host memory", "{swapped}"]),
    ("huge_stack", "unexplained", ["Invalid requested stack size", "{huge_stack}"]),
    ("untimed_event", "unexplained", ["EventElapsedTime", "{untimed_event}"]),
], ids=lambda value: value if isinstance(value, str) else "")
def test_mistake_in_c(expect, runtime, mistake, code, phrases):
    result = expect(f"{runtime} {mistake}", code, *phrases)
    assert code != "unexplained" or len(result.log.splitlines()) <= 6


@pytest.mark.parametrize("case, code, phrases", [
    ("shared leftover", "leftover-error", ["failed at {register_twice}", "{leftover}", "{first_registration}"]),
    ("libraries leading", "bad-argument", ["lda=16", "at least 64", "{leading}"]),
    ("libraries types", "library-refused", ["Atype=float16", "Btype=float32", "{types}"]),
    ("libraries cublas_after_crash", "kernel-fault", ["{crash}"]),
    ("libraries cusolver_after_crash", "kernel-fault", ["{crash}"]),
    ("libraries fft", "bad-argument", ["nx=0", "{fft}"]),
    ("libraries link", "library-refused", ["Undefined reference to 'absent'", "{link}"]),
    ("libraries nccl_shared", "nccl-shared-gpu", ["same GPU twice", "{nccl_shared}"]),
    ("libraries nccl_interface", "nccl-network", ["NCCL_SOCKET_IFNAME=absent0", "{nccl_interface}"]),
    ("libraries nccl_peer", "nccl-network", ["Connection refused", "{nccl_peer}"]),
    ("libraries nccl_root", "bad-argument", ["invalid root 5", "{nccl_root}"]),
    ("torch capture_item", "capture-broken", [", at {capture_item}", ", at {began}", ".item()"]),
    ("torch capture_pin", "capture-broken", ["on another thread", ", at {capture_pin}", "thread_local"]),
    ("torch leftover", "leftover-error", ["failed at {register_twice}", "already registered"]),
    ("torch int8", "library-refused", ["A: int8", "{int8}"]),
    ("torch batch_norm", "library-refused", ["900000", "{batch_norm}"]),
    ("torch fp8", "library-refused", ["A: fp8_e4m3", "D: float64", "{fp8}"]),
    ("torch after_crash", "kernel-fault", ["{crash}"]),
    ("cupy double_free", "bad-pointer", ["already freed at {first_free}", "{double_free}", "{allocated}"]),
    ("cupy oversize", "bad-pointer", ["too short by 3000 bytes", "{oversize}"]),
    ("cupy register_twice", "bad-pointer", ["already registered at {first_registration}", "{register_twice}"]),
    ("cupy own_peer", "feature-missing", ["its own peer", "{own_peer}"]),
    ("cupy share_pool", "bad-pointer", ["memory pools", "{share_pool}"]),
    ("cupy fft", "bad-argument", ["-4", "{fft}"]),
], ids=lambda value: value if isinstance(value, str) else "")
def test_mistake(expect, case, code, phrases):
    expect(case, code, *phrases)


def test_pytorch_cannot_share_virtual_memory_without_descriptors(expect):
    expect("torch descriptors", "feature-missing", "all 256", "{descriptors}",
           PYTORCH_CUDA_ALLOC_CONF="expandable_segments:True")


def test_cudnns_reason_is_shown_and_the_program_still_gets_it(expect, command_of):
    bare = run([*command_of("libraries"), "cudnn"], shim=False)
    result = expect("libraries cudnn", "library-refused", "float32 [1, 5, 8, 8]", "{cudnn}")
    assert bare.stdout.strip() and result.stdout == bare.stdout and bare.stdout[:20] in result.log


def test_a_try_of_an_algorithm_is_not_blamed_for_a_later_failure(command_of):
    result = run([*command_of("libraries"), "algorithms"])
    assert (result.returncode, result.log) == (3, "")


def test_two_ranks_of_pytorch_on_one_gpu(expect, tmp_path):
    def rank(number):
        expect(f"torch shared_gpu {tmp_path}/store {number}", "nccl-shared-gpu", "{shared_gpu}", "--nproc-per-node=1",
               CUDA_VISIBLE_DEVICES="0")

    with ThreadPoolExecutor() as ranks:
        list(ranks.map(rank, range(2)))


@pytest.mark.fills_the_gpu
def test_jax_starves_pytorch(expect):
    require("jax")
    expect("torch starved", "out-of-memory", "JAX, in this process, holds", "{starved}", "XLA_PYTHON_CLIENT_PREALLOCATE",
           XLA_PYTHON_CLIENT_PREALLOCATE=None)


@pytest.mark.fills_the_gpu
def test_another_process_is_named_by_the_shim_and_by_doctor(expect, command_of):
    with subprocess.Popen([*command_of("shared"), "hoard"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as hoarder:
        assert hoarder.stdout.readline() == b"holding\n"
        screen = cudawhy("doctor").stdout
        record("doctor, beside a process that holds most of the GPU", {"stdout": screen})
        expect("static starve", "out-of-memory", f"shared (pid {hoarder.pid}) holds", "{starve}")
        assert f"held by shared (pid {hoarder.pid})" in screen


@pytest.mark.parametrize("shard", range(SHARDS))
def test_the_samples_of_pytorchs_operators_are_silent(shard):
    require("torch")
    result = run([sys.executable, PROGRAMS.parent / "frameworks/torch_operators.py", shard, SHARDS], timeout=300)
    record(f"operators, shard {shard}", {"samples": result.stdout, "refused": result.stderr[-1500:], "log": result.log})
    assert (result.returncode, result.log) == (3, "") and int(result.stdout) > 200, str(result)
