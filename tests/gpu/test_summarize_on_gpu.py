"""The machine that the shim logs, against what nvidia-smi says of it."""

import sys

from scenarios.checking import record
from support import cudawhy, run

START_CUDA = 'import ctypes; cuda = ctypes.CDLL("libcuda.so.1"); cuda.cuInit(0); '
ASK_FOR_GPU_99 = "cuda.cuDeviceGet(ctypes.byref(ctypes.c_int()), 99); raise SystemExit(1)"


def test_a_healthy_and_a_failing_process_log_this_machine(tmp_path):
    smi = run(["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"], shim=False)
    name, driver = smi.stdout.splitlines()[0].split(", ")
    for rank, rest in enumerate(["", ASK_FOR_GPU_99]):
        result = run([sys.executable, "-c", START_CUDA + rest], env={"CUDAWHY_LEVEL": "note", "PMI_RANK": rank})
        machines = [logged["machine"] for logged in result.records if "machine" in logged]
        assert len(machines) == 1 + rank, str(result)
        assert all(name in machine["gpu"] and machine["driver"] == driver for machine in machines), str(result)
        (tmp_path / f"{rank}.json").write_text(result.log)
    summary = cudawhy("summarize", tmp_path)
    record("summarize", {"summarize": summary})
    assert "error[bad-ordinal]" in summary.stdout and "1 of 2 processes" in summary.stdout, str(summary)
