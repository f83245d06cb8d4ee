"""The table of cases. Unless a case simulates another, the machine is one sm_90 GPU with a driver for CUDA 13.0."""

from ..artifacts import built_files
from . import calls, fallback, kernel_images, modules, other_machines

CASES = [*kernel_images.CASES, *modules.CASES, *calls.CASES, *fallback.CASES, *other_machines.CASES]


def cases_for(machine):
    """`machine` is "gpu" or "simulator"."""
    return [case for case in CASES if case.only in (None, machine)]


def files_for(cases):
    """All that has to be built before these cases can run."""
    return [file for case in cases for file in built_files([*case.command, *(case.rescued or [])])]
