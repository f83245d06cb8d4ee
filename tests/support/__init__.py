"""Helpers for the pytest suites: where things are built, compiling fixtures, and running programs under the shim."""

from .compiling import compile_c, compile_library, nvcc
from .paths import BUILD, CLI, ROOT, SHIM, cuda_include, cudnn_include, fetch
from .running import Finding, Run, cudawhy, run
from .simulator import SIMULATOR, simulated

__all__ = [
    "BUILD", "CLI", "ROOT", "SHIM", "SIMULATOR", "Finding", "Run", "compile_c", "compile_library", "cuda_include",
    "cudawhy", "cudnn_include", "fetch", "nvcc", "run", "simulated",
]
