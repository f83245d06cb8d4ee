"""The GPU suite runs from the bundle that scripts/gpu-bundle makes, which holds every program ready built."""

import pytest
from scenarios.checking import Stage
from support import BUILD


@pytest.fixture
def stage(tmp_path):
    assert (BUILD / "programs").is_dir(), "run these tests with the `run` script of the bundle from scripts/gpu-bundle"
    return Stage(BUILD, {}, tmp_path)
