"""One faulty launch among sixty innocent ones, in the programs of crashes/. The text is checked, as users read it."""

import importlib.util
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from scenarios.checking import record
from support import cudawhy, run

PROGRAMS = Path(__file__).parent / "crashes"
SOURCES = {"native": "native.cu", "plain": "native.cu", "torch": "torch_crash.py", "cupy": "cupy_crash.py",
           "jax": "jax_crash.py"}


def marked(case, mark):
    """The FILE:LINE whose comment has this mark and the case's fault."""
    program, *arguments = case.split()
    fault = arguments[0] if arguments else program
    comment = "(//|#) replay" if mark == "replay" else rf"(//|#) {mark}:.*\b{fault}\b"
    lines = (PROGRAMS / SOURCES[program]).read_text().split("\n")
    return f"{SOURCES[program]}:{next(i for i, line in enumerate(lines, 1) if re.search(comment, line))}"


def facts_of(result):
    """The lines under each label. The headline is under "cudawhy"."""
    assert result.log.startswith("cudawhy: error[kernel-fault]") and result.log.count("cudawhy: ") == 1, str(result)
    facts, label = {}, ""
    for line in result.log.splitlines():
        labelled = re.match(r" {0,2}(\w+): +(.*)", line)
        label = labelled[1] if labelled else label
        facts.setdefault(label, []).append(labelled[2] if labelled else line.strip())
    return facts


def assert_launch_is_named(case, kernel, facts):
    assert kernel in facts["cudawhy"][0] and "candidate" not in facts["cudawhy"][0], facts
    assert len(facts["launched"]) == 1 and marked(case, "launch") in facts["launched"][0], facts
    assert "graph" not in case or marked(case, "replay") in facts["launched"][0], facts


@pytest.fixture(scope="module")
def command_of(tmp_path_factory):
    folder = tmp_path_factory.mktemp("crashes")

    def command(program):
        if SOURCES[program].endswith(".py"):
            if not importlib.util.find_spec(program):
                pytest.skip(f"{program} is not installed")
            return [sys.executable, PROGRAMS / SOURCES[program]]
        if not shutil.which("nvcc"):
            pytest.skip("nvcc is not installed")
        if not (folder / program).exists():
            flags = ["-g", "-lineinfo"] if program == "native" else ["-O2"]
            subprocess.run(["nvcc", "-arch=native", *flags, PROGRAMS / "native.cu", "-o", folder / program], check=True)
        return [folder / program]

    return command


@pytest.fixture
def crash(command_of, tmp_path):
    def crashed(case, mode="auto", **env):
        program, *arguments = case.split()
        result = run([*command_of(program), *arguments], cwd=PROGRAMS, env={
            "CUDAWHY_FORMAT": "text", "CUDAWHY_CRASH": mode, "TMPDIR": tmp_path,
            "XLA_PYTHON_CLIENT_PREALLOCATE": "false", **env})
        record(f"crash: {case}, {mode} {env or ''}", {f"exit status {result.returncode}": result.log})
        return result

    return crashed


@pytest.mark.parametrize("case, kernel, advice", [
    ("torch label", "nll_loss_forward", "a label is outside"),
    ("torch label graph", "nll_loss_forward", "a label is outside"),
    ("torch token", "vectorized_gather_kernel", "token id"),
    ("torch few_tokens", "indexSelect", "token id"),
    ("torch index", "index_elementwise_kernel", "an index is outside"),
    ("torch gather", "scatter_gather", "gather"),
    ("torch one_hot", "scatter_gather", "one_hot"),
    ("torch nan", "assert_async", "NaN"),
    ("torch nans", "Multinomial", "NaN"),
    ("torch probability", "elementwise_kernel", "NaN"),
    ("native assert", "insist", "condition"),
    ("native assert graph", "insist", "condition"),
    ("native helper", "look_up", "condition")])
def test_an_assert_names_its_kernel_and_launch(case, kernel, advice, crash):
    result = crash(case)
    facts = facts_of(result)
    assert_launch_is_named(case, kernel, facts)
    assert advice in facts["fix"][0] and result.returncode == 1


@pytest.mark.parametrize("case", ["torch triton", "torch triton graph", "cupy"])
def test_the_programs_own_kernel_is_the_first_candidate(case, crash):
    facts = facts_of(crash(case))
    first = facts["launched"][0]
    assert first.startswith("scatter" if case == "cupy" else "gather_rows") and marked(case, "launch") in first
    assert "candidates" in facts["cudawhy"][0] and "CUDAWHY_CRASH=exact" in facts["fix"][0]


def kernel_log_is_readable():
    try:
        os.close(os.open("/dev/kmsg", os.O_RDONLY))
    except OSError:
        return False
    return True


@pytest.mark.fills_the_gpu  # Other tests' Xids would make it unclear which is this one's.
@pytest.mark.skipif(not kernel_log_is_readable(), reason="this user cannot read the kernel's log")
@pytest.mark.parametrize("fault, phrase, mark", [
    ("read", "past the end of an allocation of 36 MiB", "allocation"), ("null", "null pointer", None),
    ("freed", "was freed", "free"), ("host", "host memory", None)])
def test_the_address_is_explained(fault, phrase, mark, crash):
    address = facts_of(crash(f"native {fault}"))["address"][0]
    assert phrase in address and (not mark or marked(f"native {fault}", mark) in address)


@pytest.mark.parametrize("case, kernel", [
    ("native read", "read_item"), ("native write", "write_item"), ("native null", "write_item"),
    ("native freed", "write_item"), ("native misaligned", "write_item"), ("native trap", "give_up"),
    ("native assert", "insist"), ("native read streams", "read_item"), ("native write streams", "write_item"),
    ("native read graph", "read_item"), ("native write graph", "write_item"), ("native read twice", "read_item"),
    ("native write last", "write_item"), ("native null last,reset", "write_item"), ("torch scatter last", "scatter_rows"),
    ("native read twice,graph", "read_item"), ("torch triton", "gather_rows"), ("torch triton graph", "gather_rows"),
    ("cupy", "scatter"), ("jax", "pick_item"), ("torch label", "nll_loss_forward")])
def test_exact_names_the_kernel_its_line_and_its_launch(case, kernel, crash, tmp_path):
    result = crash(case, "exact")
    facts = facts_of(result)
    assert_launch_is_named(case, kernel, facts)
    if case.startswith(("native", "torch triton", "torch scatter")):
        assert marked(case, "fault") in facts["thread" if "assert" in case else "source"][0]
    if case.startswith(("native read", "native assert")):
        assert facts["thread"][0].startswith("70 of block 5")
    assert result.returncode == -signal.SIGABRT and not list(tmp_path.glob("cudawhy-*"))


@pytest.mark.skipif(not shutil.which("cuda-gdb"), reason="cuda-gdb is not installed")
@pytest.mark.parametrize("case", ["native read", "native trap", "native assert", "native read graph", "torch triton"])
def test_the_source_line_is_the_one_that_cuda_gdb_shows(case, crash, tmp_path):
    result = crash(case, "keep")
    (dump,) = tmp_path.glob("cudawhy-*/gpu.dump")
    shown = run(["cuda-gdb", "-batch", "-ex", f"target cudacore {dump}", "-ex", "backtrace"], shim=False)
    record(f"cuda-gdb: {case}", {"output": shown})
    # The first line that it gives is where the exception was triggered, if it knows that.
    place = re.search(r"(\w+\.(?:cu|py):\d+)", shown.stdout)
    assert place and place[1] in result.log and str(dump) in result.log, f"{shown}\n{result}"
    inspected = cudawhy("inspect", dump)
    record(f"inspect, the dump of {case}", {"stdout": inspected.stdout})
    assert inspected.returncode == 1 and place[1] in inspected.stdout, inspected
    assert inspected.stdout.strip().split("\n")[0].startswith(result.log.split("\n")[0].split(" failed an assert")[0]), inspected


def test_without_debug_information_the_launching_function_is_named(crash):
    facts = facts_of(crash("plain read", "exact"))
    assert re.fullmatch(r"in (main|launch_faulty) \(plain\)", facts["launched"][0]) and "-lineinfo" in facts["fix"][0]


def test_blocking_launches_name_the_kernel_by_default(crash):
    facts = facts_of(crash("native write twice", CUDA_LAUNCH_BLOCKING=1))
    assert_launch_is_named("native write", "write_item", facts)


def test_exact_is_not_armed_where_it_would_hide_the_crash(crash):
    result = crash("native write", "exact", CUDA_COREDUMP_GENERATION_FLAGS="skip_abort")
    assert result.stdout == "CUDA returned 700\n" and "warning[dump-unavailable]" in result.log


@pytest.mark.parametrize("case", ["native none streams,graph", "torch none graph"])
def test_exact_is_silent_and_leaves_nothing_when_all_is_well(case, crash, tmp_path):
    result = crash(case, "exact")
    assert (result.returncode, result.log, list(tmp_path.glob("cudawhy-*"))) == (0, "", [])
