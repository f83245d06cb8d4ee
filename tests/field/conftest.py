"""What the tests on released software share."""

import glob
import subprocess

import pytest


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
