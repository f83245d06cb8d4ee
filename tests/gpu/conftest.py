"""The GPU suite runs from the bundle that scripts/gpu-bundle makes, which holds every program ready built."""

import fcntl

import pytest
from scenarios.checking import Stage
from support import BUILD


@pytest.fixture
def stage(tmp_path):
    assert (BUILD / "programs").is_dir(), "run these tests with the `run` script of the bundle from scripts/gpu-bundle"
    return Stage(BUILD, {}, tmp_path)


@pytest.fixture(autouse=True)
def share_the_gpu(request):
    """A test that fills the GPU runs alone. The first lock keeps newcomers from overtaking it."""
    with open(BUILD / "queue.lock", "w") as queue, open(BUILD / "gpu.lock", "w") as gpu:
        fcntl.flock(queue, fcntl.LOCK_EX)
        fcntl.flock(gpu, fcntl.LOCK_EX if request.node.get_closest_marker("fills_the_gpu") else fcntl.LOCK_SH)
        fcntl.flock(queue, fcntl.LOCK_UN)
        yield
