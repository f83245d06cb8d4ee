"""`cudawhy check` on what nvcc really builds, against what happens on the simulator."""

import pytest
from scenarios.building import build
from scenarios.cases import cases_for, files_for
from scenarios.cases.programs import beside_saxpy, module
from scenarios.checking import Stage
from scenarios.verdicts import comparable, compare_verdict
from support import SIMULATOR, simulated
from support.gpu_files import cells, check, zipped

CASES = comparable(cases_for("simulator"))


@pytest.fixture(scope="module", autouse=True)
def programs():
    build(files_for(cases_for("simulator")), SIMULATOR)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_verdict_matches_the_run(case, tmp_path):
    compare_verdict(case, Stage(SIMULATOR, simulated(**{"ptxas": None, **case.simulate}), tmp_path))


@pytest.mark.parametrize("file, verdicts", [
    (beside_saxpy("10.1"), "fails partial"),
    (beside_saxpy("10.1", stripped=False), "jit partial"),
    (beside_saxpy("12.1"), "partial partial"),
    (module("cubin", "sm_90"), "native fails"),
], ids=["stripped", "whole", "stripped-under-a-lazy-runtime", "cubin"])
def test_the_verdict_is_the_same_on_disk_and_in_a_jar(file, verdicts, tmp_path):
    path = Stage(SIMULATOR, {}, tmp_path).resolve(file)
    jar = tmp_path / "app.jar"
    jar.write_bytes(zipped({"file": path.read_bytes()}))
    assert list(cells(check("--gpu", "90,70", path, jar)).values()) == [verdicts] * 2


@pytest.mark.parametrize("driver, loading, verdict", [
    ("12.2", "", "partial"), ("12.2", "EAGER", "fails"), ("12.1", "", "fails"), ("12.1", "LAZY", "partial")])
def test_a_stripped_fatbin_stops_runtime_11_8_when_it_loads_eagerly(driver, loading, verdict, tmp_path):
    path = Stage(SIMULATOR, {}, tmp_path).resolve(beside_saxpy("11.8"))
    result = check("--driver", driver, path, env={**simulated(ptxas=None), "CUDA_MODULE_LOADING": loading})
    assert list(cells(result).values()) == [verdict], result
