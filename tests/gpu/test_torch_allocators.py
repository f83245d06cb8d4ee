"""Each of PyTorch's allocators is refused memory in healthy runs. The shim speaks only of a real shortage."""

import importlib.util
import signal
import sys
from pathlib import Path

import pytest
from scenarios.case import Case
from scenarios.checking import check_case, record

ALLOCATORS = ["backend:native", "backend:cudaMallocAsync", "expandable_segments:True"]

pytestmark = [pytest.mark.parametrize("allocator", ALLOCATORS),
              pytest.mark.skipif(not importlib.util.find_spec("torchvision"), reason="torchvision is not installed")]


def steps(*names):
    return [sys.executable, str(Path(__file__).parent / "frameworks/torch_memory.py"), *names]


def test_max_autotune_is_silent(allocator, stage):
    env = {"PYTORCH_CUDA_ALLOC_CONF": allocator, "TORCHINDUCTOR_FORCE_DISABLE_CACHES": "1"}
    result = check_case(Case(f"torch-max-autotune-{allocator}", steps("autotuned"), env=env, fallback="auto"), stage)
    assert result.stdout == "autotuned done\n"


@pytest.mark.fills_the_gpu
def test_recoveries_are_silent_and_a_caught_shortage_is_reported(allocator, stage):
    """At level debug the log shows that there were refusals. The server is killed, so its exit says nothing."""
    healthy = ["resnet", "crowded_convolution", "full_cache"]
    result = stage.run(steps(*healthy, "mark_log", "serve"),
                       {"PYTORCH_CUDA_ALLOC_CONF": allocator, "CUDAWHY_LEVEL": "debug"}, shim=True)
    record(f"torch-memory-{allocator}", {"under the shim": result})
    assert result.returncode == -signal.SIGKILL and result.stdout.endswith("refused\n"), result
    before_serving = result.records[:result.records.index({"kind": "mark"})]
    assert any("returned 2:" in entry.get("message", "") for entry in before_serving), result
    assert not any("code" in entry for entry in before_serving), result
    assert "another process" not in result.only("out-of-memory").text
