"""Jobs that hang on the simulated driver and NCCL."""

from .compiling import compile_c
from .crashing import driver_program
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


RANK_HEADER = r"""
typedef struct { char path[128]; } Id;
int ncclCommInitRank(void **, int, Id, int), ncclCommSplit(void *, int, int, void **, void *), ncclCommDestroy(void *);
int ncclAllReduce(void *, void *, size_t, int, int, void *, CUstream);
int ncclBroadcast(void *, void *, size_t, int, int, void *, CUstream);
int rank; void *world, *part;
void *join(const char *name, int size, int own) { Id id = {0}; void *made; strcpy(id.path, name);
                                                  ncclCommInitRank(&made, size, id, own); return made; }
#define reduce(communicator, count) ncclAllReduce(0, 0, count, 7, 0, communicator, two)
#define finish() cuStreamSynchronize(two)
void set_up(void) { rank = atoi(getenv("RANK")); start(); world = join("world", atoi(getenv("WORLD_SIZE")), rank);
                    reduce(world, 8); finish(); }
"""


def rank_program(folder, *lines, before=""):
    """As driver_program, with the simulated NCCL. Its imports are bound lazily."""
    return driver_program(folder, *lines, before=BLOCKING + RANK_HEADER + before,
                          flags=[SIMULATOR / "nccl/libnccl.so.2", f"-Wl,-z,lazy,-rpath,{SIMULATOR}/nccl"])
