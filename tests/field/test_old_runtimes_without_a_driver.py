"""Released runtimes before 12 against the stub, which 10.1 reports as an insufficient driver, and against nothing."""

import pytest
from support import compile_c, fetch
from support.machines import MULTIARCH, Machine

PROGRAM = "int cudaMalloc(void **, unsigned long); int main(void) { void *memory; return cudaMalloc(&memory, 1); }"


@pytest.mark.parametrize("release, soname, with_stub",
                         [("10.1", "libcudart.so.10.1", 35), ("11.8", "libcudart.so.11.0", 34)])
def test_the_cause_is_named_whatever_the_runtime_says(release, soname, with_stub, tmp_path):
    runtime = fetch(f"cudatoolkit-{release}") / "lib" / soname
    program = compile_c(PROGRAM, tmp_path / "program", runtime)
    machine = Machine(tmp_path / "root").card().install(runtime, f"{MULTIARCH}/{soname}")
    assert machine.under_shim(program).only("driver-missing").call["result"] == 35
    machine.stub("/opt/stubs").set(LD_LIBRARY_PATH="/opt/stubs")
    assert machine.under_shim(program).only("driver-stub").call["result"] == with_stub
