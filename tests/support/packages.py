"""Programs in Python and Java that load GPU code which no GPU runs, and a real notebook kernel to run cells in."""

import json
import shutil
import subprocess
from pathlib import Path

from .compiling import compile_library
from .gpu_files import fatbin
from .paths import ROOT, cuda_include
from .running import run
from .simulator import SIMULATOR

FIXTURES = ROOT / "tests/integration/fixtures/packages"
LOAD_IN_PYTHON = """
import ctypes
driver, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
driver.cuInit(0), driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0), driver.cuCtxSetCurrent(context)
status = driver.cuModuleLoad(ctypes.byref(context), b"old.fatbin")
if status:
    raise RuntimeError(f"error {status}")
"""
HEADLINE = "error[no-kernel-image]: old.fatbin"


def write_old_fatbin(folder):
    (folder / "old.fatbin").write_bytes(fatbin("sm_35"))


def java_program(folder, jar):
    """Builds Load.java and its library. Returns the arguments of `java` that run it in `folder`."""
    include = Path(shutil.which("javac")).resolve().parents[1] / "include"
    library = compile_library(FIXTURES / "load_jni.c", folder / "libload.so", f"-I{include}", f"-I{include}/linux",
                              f"-I{cuda_include()}", SIMULATOR / "libcuda.so.1")
    subprocess.run(["javac", "-Xlint:all", "-Werror", "-cp", jar, "-d", folder, FIXTURES / "Load.java"], check=True)
    write_old_fatbin(folder)
    return ["-cp", f"{folder}:{jar}", "Load", library]


def run_cells(python, cells, *kernel_options, env, cwd):
    """What each cell shows. ipykernel would not pass on what libraries print if it knew that pytest is running."""
    places = {name: cwd / "jupyter" for name in ("JUPYTER_RUNTIME_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR")}
    result = run([python, FIXTURES / "run_cells.py", *kernel_options], shim=False, stdin=json.dumps(cells), cwd=cwd,
                 env={**places, "PYTEST_CURRENT_TEST": None, **env})
    assert result.returncode == 0, result
    return json.loads(result.stdout)
