"""What the tests on released software share."""

import fcntl
import glob
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from support import BUILD, ROOT
from support.installed import output_of


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """The folder that scripts/release has filled: CUDAWHY_DIST, if that is set. It is built once for all workers."""
    shared = tmp_path_factory.getbasetemp()
    shared = shared.parent if "PYTEST_XDIST_WORKER" in os.environ else shared
    dist = Path(os.environ.get("CUDAWHY_DIST", shared / "dist"))
    with open(shared / "release.lock", "a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (shared / "released").exists():
            output_of(ROOT / "scripts/release", env={"CUDAWHY_BUILD": BUILD, "CUDAWHY_DIST": dist})
            (shared / "released").touch()
    return dist


@pytest.fixture
def released_jar(release, tmp_path):
    return Path(shutil.copy(*release.glob("*.jar"), tmp_path / "cudawhy.jar"))


@pytest.fixture(scope="session")
def without_cuda():
    """A command prefix that hides this machine's own toolkits, in a mount namespace of the test's own."""
    toolkits = glob.glob("/usr/local/cuda*/") + glob.glob("/opt/cuda*/")
    if not toolkits:
        return []
    hide = 'until [ "$1" = -- ]; do mount -t tmpfs none "$1" || exit; shift; done; shift; exec "$@"'
    prefix = ["unshare", "--map-root-user", "--mount", "sh", "-c", hide, "sh", *toolkits, "--"]
    if subprocess.run([*prefix, "true"], capture_output=True, check=False).returncode != 0:
        pytest.skip("hiding the installed CUDA needs user namespaces")
    return prefix
