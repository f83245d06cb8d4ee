"""`cudawhy inspect` on jobs that really hang. Their ranks share one GPU, and talk through sockets."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from scenarios.checking import record
from support import CLI, cudawhy
from support.jobs import await_ready, inspect, inspect_until, marked, ranks_of, records_of, started
from support.wheels import library_flags, require

PROGRAMS = Path(__file__).parent / "hangs"
# PyTorch's watchdog would otherwise end a rank as soon as its peer has gone.
ONE_GPU = {"NCCL_SOCKET_IFNAME": "lo", "TORCH_NCCL_ASYNC_ERROR_HANDLING": 0, "TORCH_NCCL_ENABLE_MONITORING": 0}
LIGHT_DUMP = "skip_nonrelocated_elf_images,skip_global_memory,skip_shared_memory,skip_local_memory,skip_constbank_memory"


@pytest.fixture(scope="module")
def command_of(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hangs")

    def command(name):
        source = PROGRAMS / name
        if source.suffix == ".py":
            require("torch")
            return [sys.executable, source]
        if not shutil.which("nvcc"):
            pytest.skip("nvcc is not installed")
        if not (folder / source.stem).exists():
            flags = ["-lcuda", *library_flags("nccl")] if source.suffix == ".c" else ["-arch=native", "-lineinfo"]
            subprocess.run(["nvcc", "-g", source, *flags, "-o", folder / source.stem], check=True)
        return [folder / source.stem]

    return command


def expect(name, processes, code, phrases):
    wanted = [marked(PROGRAMS / name, phrase) for phrase in phrases]

    def holds(result):
        return result.codes == [code] and all(phrase in result.findings[0].text for phrase in wanted)

    result = inspect_until(holds, "--after", 2, *processes, seconds=60)
    screen = cudawhy("inspect", "--after", 2, *(process.pid for process in processes))
    record(f"inspect {name}", {"stdout": screen.stdout, "stderr": screen.stderr})
    assert holds(result) and result.returncode == 1, f"{wanted}\n{screen}"
    return result


@pytest.mark.parametrize("name, arguments, phrases", [
    ("spin.cu", [], ["{wait} has waited", " s for await_flag", "{launch}"]),
    ("spin.cu", ["launches"], ["a launch after the one at {again} has waited at least", "await_flag", "{launch}"]),
    ("train.py", ["spin"], ["{wait} has waited", " s for spin_kernel", "{launch}"]),
], ids=["native", "full-queue", "torch"])
def test_a_spinning_kernel_and_its_lines_are_named(command_of, name, arguments, phrases):
    with started([([*command_of(name), *arguments], {"RANK": 0, "WORLD_SIZE": 1})]) as [process]:
        await_ready(process)
        [found] = records_of(expect(name, [process], "long-wait", phrases), "process")
    [gpu] = found["gpus"]
    assert gpu["sm"] >= 70 and gpu["memory"] > 100 << 20


@pytest.mark.parametrize("name, mistake, code, phrases", [
    ("ranks.c", "asleep", "rank-behind", ["ranks 0 and 1 wait in all-reduce 42 at {reduce}; rank 2 has made 41, and was last seen at {load}"]),
    ("ranks.c", "graph", "rank-behind", ["all-reduce 52 of a graph captured at {reduce}; rank 2 has made 51"]),
    ("ranks.c", "kind", "ranks-disagree", ["collective 42, ranks 0 and 1 made an all-reduce", "rank 2 made an all-gather", "{gather}"]),
    ("ranks.c", "size", "ranks-disagree", ["rank 2 made an all-reduce of 1,048,576 float32"]),
    ("ranks.c", "dead", "rank-missing", ["wait in all-reduce 42 at {reduce}; rank 2 has exited\n"]),
    ("ranks.c", "late", "rank-missing", ["ranks 0 and 1 wait in NCCL's set-up at {join}; rank 2 has not joined it"]),
    ("ranks.c", "split", "rank-missing", ["ranks 0 and 1 wait in NCCL's set-up at {split}; rank 2 has not joined it"]),
    ("train.py", "asleep", "rank-behind", ["rank 0 waits in all-reduce", "at {reduce}; rank 1 has made", "last seen at {load}"]),
    ("train.py", "backward", "rank-behind", ["rank 0 waits in all-reduce", "rank 1 has made"]),
    ("train.py", "graph", "rank-behind", ["rank 0 waits in all-reduce 7 of a graph captured at {captured}; rank 1 has made 6"]),
    ("train.py", "kind", "ranks-disagree", ["rank 0 made an all-reduce of 1 float32 at {reduce}", "rank 1 made an all-gather", "{gather}"]),
    ("train.py", "size", "ranks-disagree", ["rank 1 made an all-reduce of 4,194,304 float32 at {reduce}"]),
    ("train.py", "dead", "rank-missing", ["rank 0 waits in all-reduce", "rank 1 has exited\n"]),
    ("train.py", "late", "rank-missing", ["rank 0 waits in NCCL's set-up at {join}; rank 1 has not joined it"]),
], ids=lambda value: value if isinstance(value, str) else "")
def test_the_guilty_rank_is_named(command_of, tmp_path, name, mistake, code, phrases):
    with started(ranks_of([*command_of(name), mistake], 3 if name == "ranks.c" else 2, ONE_GPU, tmp_path), tmp_path) as ranks:
        if mistake != "late":
            await_ready(ranks[0])
        expect(name, ranks[:1], code, phrases)


def test_a_healthy_training_job_gets_no_finding_in_a_hundred_inspections(command_of, tmp_path):
    with started(ranks_of([*command_of("train.py"), "none"], 2, ONE_GPU, tmp_path), tmp_path) as ranks:
        await_ready(*ranks)
        results = [inspect(*ranks) for _ in range(100)]
        record("inspect, a healthy job", {"stdout": cudawhy("inspect", *(rank.pid for rank in ranks)).stdout})
    assert [str(result) for result in results if result.codes or result.returncode] == []
    made = [records_of(result, "communicator")[0]["made"] for result in results]
    assert made == sorted(made) and made[-1] > made[0]


def test_a_process_without_the_shim_shows_its_gpu_and_libraries(command_of, tmp_path):
    with started(ranks_of([*command_of("train.py"), "none"], 1, ONE_GPU, tmp_path), tmp_path, shim=False) as [process]:
        await_ready(process)
        result = inspect(process)
    [found] = records_of(result, "process")
    assert (result.codes, found["uses_gpu"], found["waits"]) == ([], True, []) and found["gpus"][0]["memory"] > 100 << 20
    assert {"the driver", "cuBLAS", "NCCL"} <= {library["product"] for library in records_of(result, "loaded")}


@pytest.mark.parametrize("name, arguments, kernel", [("spin.cu", [], "await_flag"), ("train.py", ["spin"], "spin_kernel")])
def test_an_interrupted_run_says_what_it_waited_for(command_of, name, arguments, kernel):
    with started([([CLI, "run", *command_of(name), *arguments], {"RANK": 0, "WORLD_SIZE": 1})], shim=False) as [process]:
        await_ready(process)
        time.sleep(4)
        os.killpg(process.pid, signal.SIGINT)
        headline = process.stderr.readline()
    assert "warning[long-wait]" in headline and marked(PROGRAMS / name, "{wait}") in headline and kernel in headline


@pytest.mark.fills_the_gpu  # A dump stops the kernels of other processes too.
def test_a_dump_on_request_names_the_line_at_which_a_kernel_spins(command_of, tmp_path):
    env = {"CUDA_ENABLE_USER_TRIGGERED_COREDUMP": 1, "CUDA_COREDUMP_PIPE": tmp_path / "pipe",
           "CUDA_COREDUMP_FILE": tmp_path / "gpu.dump", "CUDA_COREDUMP_GENERATION_FLAGS": LIGHT_DUMP}
    with started([(command_of("spin.cu"), env)], shim=False) as [process]:
        await_ready(process)
        time.sleep(0.5)
        (tmp_path / "pipe").write_text("1\n")
        process.wait(60)
    record("inspect, a dump on request", {"stdout": cudawhy("inspect", tmp_path / "gpu.dump").stdout})
    finding = inspect(tmp_path / "gpu.dump").only("long-wait")
    assert finding.summary == marked(PROGRAMS / "spin.cu", "await_flag was running at {loop} when the dump was asked for")
