"""The table of cases, on the simulator, with the shim preloaded and started late."""

import pytest
from scenarios.building import build
from scenarios.cases import cases_for, files_for
from scenarios.checking import Stage, check_case
from support import SIMULATOR, nvcc, simulated


@pytest.fixture(scope="module", autouse=True)
def programs():
    build(files_for(cases_for("simulator")), SIMULATOR)


@pytest.mark.usefixtures("each_route")
@pytest.mark.parametrize("case", cases_for("simulator"), ids=str)
def test_case(case, tmp_path):
    machine = simulated(**{"ptxas": nvcc().with_name("ptxas"), **case.simulate})
    check_case(case, Stage(SIMULATOR, machine, tmp_path))
