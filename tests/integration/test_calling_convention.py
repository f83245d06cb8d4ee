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


WIDE = """typedef struct { long first, second; } Pair;
typedef struct { long words[%d]; } Big;
int cublasSgemm_v2(int a, double b, long c, float d, long e, long f, long g, long h, Big big, double i, int j) BODY(
    printf("%%d %%g %%ld %%g %%ld %%ld %%ld %%ld %%g %%d", a, b, c, d, e, f, g, h, i, j);
    for (size_t k = 0; k < sizeof big / 8; k++) printf(" %%ld", big.words[k]);
    errno = 42;
    return a;)
double cublasDdot(double a) BODY(return a * 2;)
Pair cublasPair_v2(long a) BODY(return (Pair){a << 32, 9};)
"""
WIDE_CALLS = """void calls(void) {
    Big big;
    for (size_t i = 0; i < sizeof big / 8; i++) big.words[i] = 100 + i;
    for (int i = 0; i < 3; i++) {
        int result = cublasSgemm_v2(i == 2 ? 13 : 0, 1.5, 2, 3.5f, 4, 5, 6, 7, big, 8.5, 9);
        int error = errno;
        Pair pair = cublasPair_v2(i);
        printf(" = %d %d %g %ld %ld\\n", result, error, cublasDdot(i), pair.first, pair.second);
    }
}"""


@pytest.mark.parametrize("binding", ["lazy", "now"])
@pytest.mark.parametrize("file, words, codes", [("libcublas.so.13", 28, 1), ("libmine.so", 200, 0)])
def test_the_general_hook_passes_on_any_signature_and_leaves_other_makers_functions_alone(tmp_path, binding, file, words, codes):
    stand_in = library(tmp_path / file, "#define BODY(...) { __VA_ARGS__ }\n" + WIDE % words)
    app = program(tmp_path / "app", "calls();", stand_in, f"-Wl,-z,{binding}",
                  before="#define BODY(...) ;\n" + WIDE % words + WIDE_CALLS)
    result = unchanged([app])
    assert result.stdout.count(" = ") == 3 and len(result.findings) == codes


def test_the_general_hook_reads_nothing_past_the_top_of_a_coroutines_stack(tmp_path):
    stand_in = library(tmp_path / "libcublas.so.13", "int cublasSaxpy_v2(int a, int b, int c, int d, int e, int f, int g, "
                                                     'int h, int i) { printf("%d ", i); return a; }')
    app = program(tmp_path / "app", """ucontext_t back, fiber;
        char *stack = mmap(0, 2 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        mprotect(stack + (1 << 20), 1 << 20, PROT_NONE);
        getcontext(&fiber);
        fiber.uc_stack = (stack_t){stack, 0, 1 << 20};
        fiber.uc_link = &back;
        makecontext(&fiber, work, 0);
        swapcontext(&back, &fiber);""", stand_in, "-w", before="""#include <sys/mman.h>
        #include <ucontext.h>
        void work(void) { for (int i = 0; i < 3; i++) cublasSaxpy_v2(i / 2 * 13, 0, 0, 0, 0, 0, 0, 0, 7 + i); }""")
    result = unchanged([app])
    assert result.stdout == "7 8 9 " and result.codes == ["unexplained"]


@pytest.mark.parametrize("flags", [[], ["-fno-plt"]])
def test_only_nvidias_own_functions_get_another_address(tmp_path, flags):
    mine = library(tmp_path / "libnccl-net.so", "int cudaDeviceCount = 4, ncclNetPlugin_v8 = 5; void cudaFill(void) {} "
                                                "void *own(void) { return cudaFill; }", "-Wl,-Bsymbolic")
    cublas = library(tmp_path / "libcublas.so.13", "int cublasSaxpy_v2(void) { return 13; }")
    app = program(tmp_path / "app", """int *plugin = dlsym(dlopen(0, RTLD_NOW), "ncclNetPlugin_v8");
        printf("%d %d %d", cudaDeviceCount++, *plugin, own() == cudaFill);
        cublasSaxpy_v2();""", mine, cublas, "-fPIC", *flags,
                  before="extern int cudaDeviceCount; void cudaFill(void); void *own(void); int cublasSaxpy_v2(void);")
    result = unchanged([app])
    assert result.stdout == "4 5 1" and result.codes == ["unexplained"]


def test_a_function_that_another_of_nvidias_libraries_called_first_is_still_watched(tmp_path):
    cublas = library(tmp_path / "libcublas.so.13", "int cublasSaxpy_v2(int result) { return result; }")
    solver = library(tmp_path / "libcusolver.so.12", "int cublasSaxpy_v2(int); void solve(void) { cublasSaxpy_v2(7); }", cublas)
    app = program(tmp_path / "app", "solve(); cublasSaxpy_v2(13);", solver, cublas, "-w")
    assert unchanged([app], env={"LD_BIND_NOW": 1}).only("unexplained").call["result"] == 13
