"""Where the tests find the build and NVIDIA's files."""

import functools
import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("CUDAWHY_BUILD", ROOT / "build")).resolve()
SHIM = BUILD / "libcudawhy.so"
CLI = BUILD / "cudawhy"
LATECOMER = BUILD / "liblatecomer.so"


@functools.cache
def fetch(name):
    """The folder of a package that scripts/fetch knows, installed on first use."""
    return Path(subprocess.check_output([ROOT / "scripts/fetch", name], text=True).strip())


def _cmake_path(variable):
    cache = (BUILD / "CMakeCache.txt").read_text()
    return Path(re.search(rf"^{variable}:\w+=(.*)$", cache, re.MULTILINE).group(1))


def cuda_include():
    """The folder of the cuda.h that the build used."""
    return _cmake_path("CUDA_INCLUDE_DIR")


def cudnn_include():
    """The folder of the cudnn.h that the build used."""
    return _cmake_path("CUDNN_INCLUDE_DIR")
