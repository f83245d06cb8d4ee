"""Descriptions of the files that cases run and load. building.py makes them."""

from collections.abc import Callable
from dataclasses import dataclass


def _joined(*words):
    return "-".join(word.replace(" ", "+") for word in words if word)


@dataclass(frozen=True)
class Unit:
    """A file of src/ compiled by nvcc for `targets`, such as "sm_80 compute_80"."""

    source: str
    targets: str
    nvcc: str = "13.0"
    rdc: bool = False
    per_thread_stream: bool = False
    legacy_launch: bool = False  # nvcc 13 calls cudaLaunchKernel as older ones do, so that older runtimes link.
    stripped: bool = False  # Its relocatable PTX is emptied after the device link, as TensorFlow did to NCCL.
    linked_for: str = ""  # The targets of the device link, where they are not all of `targets`.

    @property
    def label(self):
        return _joined(self.source, self.targets, f"nvcc{self.nvcc}", "rdc" * self.rdc,
                       "ptsz" * self.per_thread_stream, "legacy" * self.legacy_launch, self.linked_for, "stripped" * self.stripped)


@dataclass(frozen=True)
class Linked:
    """Units linked with a runtime: "shared", "static", or opened through "stubs" as TensorFlow does.

    It is a library if its file name holds ".so", and otherwise a program.
    """

    file: str
    units: tuple
    runtime: str
    linkage: str

    @property
    def label(self):
        cudart = f"cudart{self.runtime}-{self.linkage}"
        return "_".join([self.file, *(unit.label for unit in self.units), cudart])


def linked(*units, runtime=None, linkage="shared", file=None):
    """By default, a program named for its first unit, with the runtime of that unit's nvcc."""
    return Linked(file or units[0].source, units, runtime or units[0].nvcc, linkage)


@dataclass(frozen=True)
class Module:
    """A file of src/ compiled to a "cubin", a "fatbin" or "ptx"."""

    form: str
    unit: Unit

    @property
    def file(self):
        return f"{self.unit.source}.{self.form}"

    @property
    def label(self):
        return f"{self.form}_{self.unit.label}"


@dataclass(frozen=True)
class Tool:
    """A C program of src/ that uses no runtime."""

    file: str
    sources: tuple
    library: str = ""
    label = "tools"


@dataclass(frozen=True)
class Written:
    """A file that the test writes: what `contents` makes of the bytes of the `inputs`. No file if that is None."""

    file: str
    contents: Callable
    inputs: tuple = ()


HOST = Tool("host", ("main.c", "steps.c"))
LOAD_MODULE = Tool("load_module", ("load_module.c", "steps.c"), "libcuda.so.1")


def create_cudnn(major):
    return Tool(f"create_cudnn{major}", ("create_cudnn.c", "steps.c"), f"libcudnn.so.{major}")


def built_files(words):
    """The words of a command that the build has to make."""
    for word in words:
        if isinstance(word, Written):
            yield from built_files(word.inputs)
        elif not isinstance(word, str):
            yield word


def path_of(artifact, root):
    """`root` also holds the runtimes, in folders named cudart-RELEASE."""
    return root / "programs" / artifact.label / artifact.file
