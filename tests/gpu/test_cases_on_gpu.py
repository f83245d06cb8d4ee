"""The table of cases, on a real sm_90 GPU with a driver for CUDA 13.0."""

import os
import re
import shutil
import sys
import time
from pathlib import Path

import pytest
from scenarios.cases import cases_for
from scenarios.cases.fallback import FITTING, NEWER_GPU, TOO_NEW, thrust
from scenarios.cases.programs import MISTAKES, NATIVE
from scenarios.checking import check_case, record
from support import run

ASK_MACHINE = """
import ctypes
cuda, number = ctypes.CDLL("libcuda.so.1"), ctypes.c_int()
ask = lambda function, *more: function(ctypes.byref(number), *more) or number.value
cuda.cuInit(0)
print(ask(cuda.cuDeviceGetCount), "GPU, sm_%d%d," % (ask(cuda.cuDeviceGetAttribute, 75, 0),
      ask(cuda.cuDeviceGetAttribute, 76, 0)), "driver", ask(cuda.cuDriverGetVersion))
"""
TABLE_MACHINE = "1 GPU, sm_90, driver 13000"


@pytest.fixture(scope="module", autouse=True)
def machine_that_the_table_describes():
    answer = run([sys.executable, "-c", ASK_MACHINE], shim=False)
    assert answer.returncode == 0, str(answer)
    if answer.stdout.strip() != TABLE_MACHINE:
        pytest.skip(f"the table is for {TABLE_MACHINE}; this machine has {answer.stdout.strip()}")


def path_with_cudnn():
    """The search path, with the cuDNN that pip installed beside PyTorch."""
    folders = [Path(folder) / "nvidia/cudnn/lib" for folder in sys.path]
    found = [str(folder) for folder in folders if folder.is_dir()]
    return ":".join(filter(None, [*found, os.environ.get("LD_LIBRARY_PATH")]))


@pytest.mark.parametrize("case", cases_for("gpu"), ids=str)
def test_case(case, stage):
    if case.name.startswith("cudnn"):
        stage.env["LD_LIBRARY_PATH"] = path_with_cudnn()
    assert "unlike the host's" not in check_case(case, stage).stdout


@pytest.mark.parametrize("build, fallback", [(TOO_NEW, "auto"), (NEWER_GPU, "retarget")], ids=["auto", "retarget"])
def test_second_start_compiles_nothing(build, fallback, stage):
    """Also records the start times. They mean something only when this test runs alone."""
    seconds = {}

    def start(name, command, shim):
        began = time.monotonic()
        result = stage.run(command, {"CUDAWHY_FALLBACK": fallback}, shim=shim)
        seconds[name] = f"{time.monotonic() - began:.2f} s"
        assert result.returncode == 0, str(result)
        return {path for path in (stage.scratch / "shim-cache").rglob("*") if path.is_file()}

    start("native, first", thrust(FITTING), shim=False)
    start("native, second", thrust(FITTING), shim=False)
    cached = start("rescued, first", thrust(build), shim=True)
    assert cached, "the driver's JIT cache was not used"
    assert start("rescued, second", thrust(build), shim=True) == cached
    record(f"start times of Thrust under {fallback}", seconds)


@pytest.mark.parametrize("command, codes", [([NATIVE, "saxpy"], []), ([MISTAKES, "bad_pointer"], ["kernel-fault"])],
                         ids=["healthy", "faulty"])
def test_under_compute_sanitizer(command, codes, stage):
    if not shutil.which("compute-sanitizer"):
        pytest.skip("compute-sanitizer is not installed")
    bare, shimmed = (stage.run(["compute-sanitizer", "--show-backtrace=no", *command], {}, shim=shim)
                     for shim in (False, True))
    record(f"compute-sanitizer and {command[1]}", {"bare": bare, "under the shim": shimmed})
    if "Device not supported" in bare.stdout:
        pytest.skip("compute-sanitizer does not support this machine")
    reports = [re.sub(r"0x[0-9a-f]+|[\d,]{9,}", "ADDRESS", each.stdout) for each in (bare, shimmed)]
    assert (reports[1], shimmed.returncode, shimmed.codes) == (reports[0], bare.returncode, codes), str(shimmed)
