"""cudawhy.enable() in real frameworks: before they start CUDA it equals preloading, and afterwards it does no harm."""

import sys
from pathlib import Path

import pytest
from scenarios.checking import record
from support import BUILD, run
from support.wheels import require
from test_frameworks import CASES, script

HERE = Path(__file__).parent
ENABLE = "import cudawhy; cudawhy.enable()"
RUN_SCRIPT = "import runpy, sys; del sys.argv[0]; runpy.run_path(sys.argv[0], run_name='__main__')"
FAILURES = {
    "torch-bad-label": ("crashes/torch_crash.py", "label", "kernel-fault"),
    "torch-triton": ("crashes/torch_crash.py", "triton", "kernel-fault"),
    "torch-leftover": ("calls/torch_calls.py", "leftover", "leftover-error"),
    "cupy-crash": ("crashes/cupy_crash.py", "", "kernel-fault"),
    "cupy-double-free": ("calls/cupy_calls.py", "double_free", "bad-pointer"),
    "jax-crash": ("crashes/jax_crash.py", "", "kernel-fault"),
}
JAX = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}


def run_after(beginning, arguments, shim, env, folder):
    """Each run has caches of its own, as a cold one changes what is compiled and loaded."""
    caches = {name: folder / shim / name for name in ("TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR")}
    result = run([sys.executable, "-c", f"{beginning}; {RUN_SCRIPT}", *arguments], shim=shim, cwd=folder, timeout=300,
                 env={"PYTHONPATH": BUILD / "python", **caches, **JAX, **env})
    record(f"{beginning}: {arguments}, {shim}", {"run": result})
    return result


def late_beside_preloaded(name, arguments, env, folder):
    """The framework is imported first, which leaves the most to catch up with."""
    package = name.split("-")[0]
    require(package)
    late = run_after(f"import {package}; {ENABLE}", arguments, "own", env, folder)
    preloaded = run_after(f"import {package}", arguments, "preloaded", env, folder)

    def outcome(result):
        """Which call reports a crash is a matter of timing."""
        findings = [(each.severity, each.cause, each.facts.get("launched") or each.get("at"), list(each.facts), each.fixes)
                    for each in result.findings]
        return findings, result.stdout, result.returncode

    assert outcome(late) == outcome(preloaded), f"{late}\n{preloaded}"
    return late


@pytest.mark.parametrize("case", CASES, ids=str)
def test_framework_case(case, stage, tmp_path):
    late = late_beside_preloaded(case.name, [stage.resolve(word) for word in case.command[1:]], case.env, tmp_path)
    assert late.stdout and late.codes == [expected.code for expected in case.findings], late


@pytest.mark.parametrize("name", FAILURES)
def test_failure_that_needs_the_record(name, tmp_path):
    program, argument, code = FAILURES[name]
    late_beside_preloaded(name, [HERE / program, *argument.split()], {}, tmp_path).only(code)


@pytest.mark.parametrize("package, start, arguments, codes", [
    ("torch", "torch.cuda.is_available()", script("torch_work", "matmul", "convolution", "fft", "graph")[1:], []),
    ("torch", "torch.ones(1).cuda()", [HERE / "crashes/torch_crash.py", "label"], ["kernel-fault"]),
    ("torch", "torch.ones(1).cuda()", script("torch_failure", "memory")[1:], ["out-of-memory"]),
    ("cupy", "cupy.ones(1)", script("cupy_work")[1:], []),
    ("jax", "jax.devices()", script("jax_work")[1:], []),
], ids=["torch-healthy", "torch-crash", "torch-memory", "cupy-healthy", "jax-healthy"])
def test_after_cuda_has_started(package, start, arguments, codes, tmp_path):
    require(package)
    result = run_after(f"import {package}; {start}; {ENABLE}", arguments, "own", {}, tmp_path)
    assert result.codes == ["late-start", *codes] and (result.returncode == 0 or codes == ["kernel-fault"]), result
