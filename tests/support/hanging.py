"""Jobs that hang on the simulated driver and NCCL."""

from .compiling import compile_c
from .paths import ROOT, cuda_include
from .simulator import SIMULATOR, simulated

RANKS_SOURCE = ROOT / "tests/gpu/hangs/ranks.c"
# For driver_program: after `block()` no GPU work ends until `unblocked` is set.
BLOCKING = """
#include <signal.h>
#define block() cuStreamWaitValue32(0, (CUdeviceptr)&unblocked, 1, 0)
#define ready() (puts("ready"), fflush(stdout))
volatile unsigned unblocked;
"""


def ranks_program(folder):
    return compile_c(RANKS_SOURCE, folder / "ranks", f"-I{cuda_include()}", SIMULATOR / "libcuda.so.1",
                     SIMULATOR / "nccl/libnccl.so.2", f"-Wl,-rpath,{SIMULATOR}:{SIMULATOR}/nccl")


def on_simulator(**settings):
    return {**simulated(**settings), "RANK": None, "WORLD_SIZE": None, "NCCL_SOCKET_IFNAME": None}
