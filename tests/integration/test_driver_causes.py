"""The table of situations, as `cudawhy doctor` sees each from inside and from outside, and as the shim does."""

import pytest
from driver_situations import SITUATIONS
from support import ROOT, SIMULATOR, compile_c, cuda_include
from support.machines import MULTIARCH, Machine, real_runtime

FIXTURES = ROOT / "tests/integration/fixtures"


@pytest.fixture(scope="module")
def deny_call(tmp_path_factory):
    return compile_c(FIXTURES / "deny_call.c", tmp_path_factory.mktemp("deny") / "deny_call")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return compile_c(FIXTURES / "start_cuda.c", tmp_path_factory.mktemp("start") / "program", f"-I{cuda_include()}",
                     real_runtime())


def check(situation, result):
    finding = result.only(situation.code)
    assert finding.severity == "error", str(result)
    assert finding.fixes
    for phrase in situation.says:
        assert phrase in finding.text, str(result)
    for phrase in situation.never:
        assert phrase not in finding.text, str(result)


@pytest.mark.parametrize("situation", SITUATIONS, ids=str)
def test_doctor_inside(situation, tmp_path, deny_call):
    through = [deny_call, situation.denied] if situation.denied else []
    result = situation.build(Machine(tmp_path)).doctor(through=through)
    check(situation, result)
    assert result.returncode == 1


@pytest.mark.parametrize("situation", [each for each in SITUATIONS if each.in_files], ids=str)
def test_doctor_on_the_tree(situation, tmp_path):
    result = situation.build(Machine(tmp_path)).read()
    check(situation, result)
    assert result.returncode == 1


@pytest.mark.parametrize("situation", SITUATIONS, ids=str)
def test_shim(situation, tmp_path, deny_call, program):
    """With NVIDIA's runtime, except on the simulated driver, on which that does not start."""
    machine = situation.build(Machine(tmp_path))
    simulated = "SIMULATED_INIT_ERROR" in machine.env or "SIMULATED_GPUS" in machine.env
    machine.install(SIMULATOR / "cudart-13.0/libcudart.so.13" if simulated else real_runtime(),
                    f"{MULTIARCH}/libcudart.so.13")
    through = [deny_call, situation.denied] if situation.denied else []
    check(situation, machine.under_shim(program, "count", "allocate", "allocate", through=through))
