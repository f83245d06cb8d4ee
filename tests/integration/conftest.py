"""What several files of tests share."""

import pytest
from support import BUILD, ROOT, compile_c, running
from support.fake_cuda import runtime

FIXTURES = ROOT / "tests/integration/fixtures"


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """A program that shows what cudawhy's model of the loader makes of a file."""
    return compile_c(FIXTURES / "loader_model.c", tmp_path_factory.mktemp("model") / "model", f"-I{ROOT}",
                     BUILD / "core/libcore.a", "-Wl,--gc-sections")


@pytest.fixture
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(params=["preloaded", "late"])
def each_route(request, monkeypatch):
    """Runs a test again with the shim opened by dlopen."""
    monkeypatch.setattr(running, "USUAL_ROUTE", request.param)


@pytest.fixture
def failing(tmp_path):
    return runtime(tmp_path / "libfailing.so")
