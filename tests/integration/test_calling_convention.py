"""Arguments pass through a thunk as they were, in registers and on the stack, before and after lazy binding."""

import pytest
from support import cuda_include
from support.fake_cuda import library, program, unchanged

DECLARATIONS = """
#include <cuda.h>
#include <vector_types.h>
typedef struct { char bytes[128]; } Id;
int ncclCommInitRank(void **out, int count, Id id, int rank);
int cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **values, size_t shared, void *stream);
"""
ECHO = DECLARATIONS + r"""
CUresult cuLaunchKernel(CUfunction kernel, unsigned a, unsigned b, unsigned c, unsigned d, unsigned e, unsigned f,
                        unsigned shared, CUstream stream, void **values, void **extra) {
    printf("%p %u %u %u %u %u %u %u %p %p %p\n", kernel, a, b, c, d, e, f, shared, stream, values, extra);
    return shared == 99 ? CUDA_ERROR_INVALID_HANDLE : CUDA_SUCCESS;
}
int cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **values, size_t shared, void *stream) {
    printf("%p %u %u %u %u %u %u %p %zu %p\n", kernel, grid.x, grid.y, grid.z, block.x, block.y, block.z, values, shared, stream);
    return 0;
}
int ncclCommInitRank(void **out, int count, Id id, int rank) { printf("%d %c%c %d\n", count, id.bytes[0], id.bytes[127], rank); return 0; }
"""
CALLS = """for (int round = 0; round < 3; round++) {
    cudaLaunchKernel((void *)1, (dim3){2, 3, 4}, (dim3){5, 6, 7}, (void *)8, 9, (void *)10);
    ncclCommInitRank(NULL, 2, (Id){{'a', [127] = 'z'}}, 1);
    cuLaunchKernel((void *)1, 2, 3, 4, 5, 6, 7, round == atoi(argv[1]) ? 99 : 8, (void *)9, (void *)10, (void *)11);
}"""


@pytest.mark.parametrize("failing_round", [0, 2])
@pytest.mark.parametrize("binding", ["-Wl,-z,lazy", "-Wl,-z,now"])
def test_every_argument_arrives_and_the_failing_call_is_seen(binding, failing_round, tmp_path):
    include = f"-I{cuda_include()}"
    echo = library(tmp_path / "libecho.so", ECHO, include)
    result = unchanged([program(tmp_path / "app", CALLS, echo, include, binding, before=DECLARATIONS), failing_round])
    rounds = [f"0x1 2 3 4 5 6 7 0x8 9 0xa\n2 az 1\n0x1 2 3 4 5 6 7 {99 if index == failing_round else 8} 0x9 0xa 0xb\n"
              for index in range(3)]
    assert result.stdout == "".join(rounds)
    assert result.only("unexplained").call["function"] == "cuLaunchKernel"


def test_a_lazy_import_is_bound_by_the_loader_at_its_first_call(tmp_path):
    """The program starts although nothing defines the function yet."""
    runtime = library(tmp_path / "libruntime.so", "int cudaMalloc(void **out, size_t size) { return size == 3 ? 2 : 0; }")
    plugin = library(tmp_path / "libplugin.so", "int work(size_t size) { return cudaMalloc(NULL, size); }", "-Wl,-z,lazy")
    body = """int (*work)(size_t) = dlsym(dlopen(argv[1], RTLD_LAZY), "work"); dlopen(argv[2], RTLD_NOW | RTLD_GLOBAL);
        for (size_t size = 1; size <= 3; size++) printf("%d", work(size));"""
    result = unchanged([program(tmp_path / "app", body), plugin, runtime])
    assert result.stdout == "002" and result.only("out-of-memory")
