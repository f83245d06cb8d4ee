"""`cudawhy check` against what happens on this machine's GPU."""

import importlib.util
from pathlib import Path

import pytest
from scenarios.cases import cases_for
from scenarios.checking import record
from scenarios.verdicts import comparable, compare_verdict
from support import cudawhy


@pytest.mark.parametrize("case", comparable(cases_for("gpu")), ids=str)
def test_the_verdict_matches_the_run(case, stage):
    compare_verdict(case, stage)


def test_the_installed_frameworks_check_without_an_error():
    found = [importlib.util.find_spec(package) for package in ("torch", "jax", "cupy")]
    if not all(found):
        pytest.skip("PyTorch, JAX and CuPy are not all installed")
    result = cudawhy("check", *{Path(spec.origin).parents[1] for spec in found}, timeout=300)
    record("check of the installed frameworks", {"check": result})
    rows = result.stdout.split("\n\n")[0].splitlines()
    assert result.returncode == 0, str(result)
    assert any(row.startswith("native") and row.endswith("/libtorch_cuda.so") for row in rows), str(result)
