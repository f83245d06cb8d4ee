"""The Python packages of a GPU machine, and NVIDIA's libraries among them."""

import importlib.util
from pathlib import Path

import pytest


def require(*packages):
    for package in packages:
        if not importlib.util.find_spec(package):
            pytest.skip(f"{package} is not installed")


def library_flags(*names):
    """For nvcc, to link the libraries that PyTorch brings."""
    require("torch")
    wheels = [Path(folder) for folder in importlib.util.find_spec("nvidia").submodule_search_locations]
    files = [max(file for wheel in wheels for file in wheel.glob(f"*/lib/lib{name}.so.*")) for name in names]
    return [flag for file in files for flag in (f"-L{file.parent}", f"-l:{file.name}", f"-Xlinker=-rpath,{file.parent}")]
