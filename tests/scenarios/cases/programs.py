"""Programs that several groups of cases use."""

from ..artifacts import Module, Unit, linked

EAGER = {"CUDA_MODULE_LOADING": "EAGER"}
OLD_RUNTIMES = ("10.1", "11.0", "11.8")

# Objects from nvcc 12.1 also link with the older runtimes.
COVERED = Unit("saxpy", "sm_90", "12.1")
UNCOVERED = Unit("saxpy", "sm_70", "12.1")
UNCOVERED_SCALE = Unit("scale", "sm_70", "12.1")

NATIVE = linked(Unit("saxpy", "sm_90"))
LAUNCHES = linked(Unit("launches", "sm_90"))
MISTAKES = linked(Unit("mistakes", "sm_90"))
EXTENSION = linked(Unit("scale", "sm_80"), file="libextension.so")


def saxpy(targets, nvcc="13.0", **linking):
    older_runtime = nvcc.startswith("13") and not linking.get("runtime", nvcc).startswith("13")
    return linked(Unit("saxpy", targets, nvcc, legacy_launch=older_runtime), **linking)


def module(form, targets, nvcc="13.0", source="saxpy"):
    return Module(form, Unit(source, targets, nvcc))


def beside_saxpy(runtime, targets="sm_50 compute_50 sm_70 compute_70", stripped=True, first=COVERED, **linking):
    """A saxpy that runs, and a relocatable unit like the NCCL that TensorFlow embedded."""
    return linked(first, Unit("scale", targets, "12.1", rdc=True, stripped=stripped), runtime=runtime, **linking)


def like_tensorflow():
    """As in TensorFlow 2.3, all but the stripped unit runs from its PTX."""
    with_ptx = Unit("saxpy", "sm_50 compute_50", "12.1")
    return beside_saxpy("10.1", first=with_ptx, linkage="stubs", file="libtensorflow_cc.so.2")
