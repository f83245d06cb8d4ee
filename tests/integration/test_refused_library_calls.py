"""Failed calls of cuBLAS, cuDNN, cuFFT, cuSOLVER and NCCL, with stand-ins that fail as the real ones were seen to."""

import subprocess

import pytest
from support import SIMULATOR, run, simulated
from support.crashing import driver_program
from support.fake_cuda import unchanged
from support.libraries import nvidia_library


@pytest.fixture
def build(tmp_path):
    """The lines follow one that starts CUDA, and may call the stand-in's functions without declaring them."""
    def built(soname, source, *lines):
        stand_in = nvidia_library(tmp_path, soname, None, "-w", SIMULATOR / "libcuda.so.1",
                                  source=f"#include <stdio.h>\n#include <string.h>\n{source}")
        return driver_program(tmp_path, "start();", *lines, flags=["-g", "-w", stand_in, f"-Wl,--disable-new-dtags,-rpath,{tmp_path}"])

    return built


@pytest.fixture
def app(build, tmp_path):
    return lambda *source, env=(), **machine: unchanged([build(*source)], env={**simulated(**machine), **dict(env)}, cwd=tmp_path)


def cublas(app, call, result, *after, **machine):
    return app("libcublas.so.13", f"int {call.split('(')[0]}() {{ return {result}; }}", f"{call};", *after, **machine)


@pytest.mark.parametrize("call, result, phrase", [
    ("cublasSgemm_v2(0, 0, 0, 64, 32, 16, 0, 0, 16, 0, 16, 0, 0, 64)", 7, "lda=16, but it must be at least 64"),
    ("cublasSgemm_v2(0, 1, 1, 64, 32, 16, 0, 0, 16, 0, 16, 0, 0, 64)", 7, "ldb=16, but it must be at least 32"),
    ("cublasDgemmStridedBatched(0, 0, 0, 8, 8, 8, 0, 0, 8, 64L, 0, 8, 64L, 0, 0, 7, 64L, 2)", 7, "ldc=7"),
    ("cublasSgemm_v2_64(0, 0, 0, 1L << 33, 1L, 1L, 0, 0, 1L << 32, 0, 1L, 0, 0, 1L)", 7, "at least 8589934592"),
    ("cublasHgemm(0, 0, 0, -1, 8, 8, 0, 0, 8, 0, 8, 0, 0, 8)", 7, "m=-1"),
    ("cublasSgemm_v2(0, 'N', 0, 8, 8, 8, 0, 0, 8, 0, 8, 0, 0, 8)", 7, "transa=78"),
    ("cublasSgemv_v2(0, 1, 64, 8, 0, 0, 8, 0, 1, 0, 0, 1)", 7, "lda=8, but it must be at least 64"),
    ("cublasGemmEx(0, 0, 0, 7, 7, 7, 0, 0, 3, 7, 0, 3, 7, 0, 0, 10, 7, 72, -1)", 15, "multiple of 4"),
])
def test_a_broken_rule_of_cublas_is_named_at_once(app, call, result, phrase):
    finding = cublas(app, call, result).only("bad-argument")
    assert phrase in finding.summary and finding.at.startswith("app.c:2,")


MIXED_TYPES = "cublasGemmEx(0, 0, 1, 8, 8, 8, 0, 0, 2, 8, 0, 0, 8, 0, 0, 0, 8, 68, {})"


def test_a_product_that_breaks_no_rule_gets_its_shapes(app):
    given = cublas(app, MIXED_TYPES.format(-1), 15, "return 1;").only("library-refused").facts["given"][0]
    assert given.startswith("transa=N, transb=T, m=8, n=8, k=8, Atype=float16, lda=8, Btype=float32") and "computeType=32F" in given


@pytest.mark.parametrize("afterwards, codes", [("", []), ("launch(work, one); return 1;", []), ("return 1;", ["library-refused"])])
def test_a_try_of_an_algorithm_is_said_only_if_it_ends_the_program(app, afterwards, codes):
    assert cublas(app, MIXED_TYPES.format(3), 15, afterwards).codes == codes


def test_a_program_that_falls_back_on_another_type_is_well(app):
    assert cublas(app, MIXED_TYPES.format(-1), 15, "launch(work, one);").log == ""


def test_any_function_of_cublas_is_remarked_on(app):
    assert cublas(app, "cublasZtrsm_v2(0)", 13).only("unexplained").cause == "unexplained/cublasZtrsm_v2/13"


@pytest.mark.parametrize("call", ["cublasIsamax(4, 0, 1)", "cublasGetCudartVersion()", "cublasLtGetVersion()"])
def test_an_answer_is_not_taken_for_a_status(app, call):
    assert cublas(app, call, 7, "return 1;").log == ""


@pytest.mark.parametrize("soname, create", [("libcublas.so.13", "cublasCreate_v2"), ("libcusolver.so.12", "cusolverDnCreate"),
                                            ("libcusparse.so.12", "cusparseCreate")])
def test_a_handle_that_fails_after_a_crash_gets_the_crash(app, soname, create):
    result = app(soname, f"int {create}() {{ return 1; }}", "launch(crash, one);", f"{create}(0);", fault="crash:700")
    assert "app.c:2" in result.only("kernel-fault").text


@pytest.mark.parametrize("body", ["long memory; return cuMemAlloc_v2(&memory, 1L << 30) ? 2 : 0;", "return 2;"])
def test_a_plan_that_finds_the_gpu_full_is_out_of_memory(app, body):
    result = app("libcufft.so.12", f"int cufftPlan1d() {{ {body} }}", "return cufftPlan1d(0, 64, 0x29, 1);", used_mib=81500)
    assert "another process" in result.only("out-of-memory").text


def test_a_plan_gets_its_sizes(app):
    source = "int cufftPlanMany() { return 8; }"
    finding = app("libcufft.so.12", source, "cufftPlanMany(0, 2, (int[]){64, 0}, 0, 1, 0, 0, 1, 0, 0x6a, 5);").only("bad-argument")
    assert finding.facts["given"] == ["rank=2, n=[64, 0], transform=D2Z, batch=5"]


CUDNN = """static char reason[64];
int cudnnBackendFinalize(const char *why) { strcpy(reason, why); return 3000; }
void cudnnGetLastErrorString(char *out, long size) { snprintf(out, size, "%s", reason); *reason = 0; }
long cudnnGetErrorString() { return (long)"refused"; }"""


def test_cudnns_reason_is_shown_and_left_for_the_program(app):
    read = "cudnnGetLastErrorString(text, {}L); puts(text);"
    result = app("libcudnn.so.9", CUDNN, 'char text[64]; cudnnBackendFinalize("first"); cudnnGetErrorString(3000);',
                 'cudnnBackendFinalize("no engine\\nfits");', read.format(7), read.format(64), "return 1;")
    assert result.stdout == "no eng\n\n" and result.only("library-refused").facts["reason"] == "no engine; fits"


def test_cudnns_last_try_is_still_reported_after_many_that_did_not_matter(app):
    tries = 'for (int i = 0; i <= 200; i++) { launch(work, one); cudnnBackendFinalize(i < 200 ? "early" : "last"); }'
    assert app("libcudnn.so.9", CUDNN, tries, "return 1;").only("library-refused").facts["reason"] == "last"


def nccl(reason, result, function="ncclCommSplit"):
    source = f'int {function}() {{ return {result}; }} const char *ncclGetLastError() {{ return "{reason}"; }}'
    return "libnccl.so.2", source, f"return {function}(0, 2, (int[]){{0, 0}});"


DUPLICATE = "Duplicate GPU detected : rank 0 and rank 1 both on CUDA device 1000"


@pytest.mark.parametrize("reason, result, function, cause", [
    (DUPLICATE, 5, "ncclCommInitRankScalable", "nccl-shared-gpu"),
    ("", 5, "ncclCommInitAll", "nccl-shared-gpu/list"),
    ("Bootstrap : no socket interface found", 5, "ncclGetUniqueId", "nccl-network/interface"),
    ("socketPollConnect: connect to 192.0.2.1<1> returned No route to host", 6, "ncclCommSplit", "nccl-network/unreachable"),
    ("socketProgress: Connection closed by remote peer 192.0.2.1<1>", 6, "ncclGroupEnd", "nccl-network/closed"),
    ("Broadcast : invalid root 5", 4, "ncclBroadcast", "bad-argument/ncclBroadcast/nccl"),
    ("Cuda failure 2 'out of memory'", 1, "ncclAllReduce", "out-of-memory/full"),
    (DUPLICATE, 3, "ncclAllReduce", "unexplained/ncclAllReduce/3"),
    ("Something new", 2, "ncclSend", "unexplained/ncclSend/2"),
])
def test_nccls_reason_is_read_into_a_cause_if_its_result_agrees(app, reason, result, function, cause):
    [finding] = app(*nccl(reason, result, function)).findings
    assert finding.cause == cause and (finding.facts.get("reason", "") == reason or result == 1)


@pytest.mark.parametrize("gpus, ranks, fix", [(4, " 4\r", "choose its own GPU"), (2, "4", "at most 2 ranks"), (1, None, "at most 1 rank")])
def test_the_fix_for_a_shared_gpu_depends_on_whether_there_are_enough(app, gpus, ranks, fix):
    result = app(*nccl(DUPLICATE, 5), env={"LOCAL_WORLD_SIZE": ranks}, gpus=["H100,90,81559"] * gpus)
    assert fix in result.only("nccl-shared-gpu").fixes[0]


def test_the_answer_of_one_of_nccls_helpers_is_no_status(app):
    assert app(*nccl("", 4, "ncclLLA2ACalcSlots")).log == ""


@pytest.mark.parametrize("state, codes", [(0, []), (7, []), (6, ["nccl-network"])])
def test_a_communicator_that_fails_in_the_background(app, state, codes):
    source = f"""int ncclCommGetAsyncError(void *communicator, int *out) {{ *out = {state}; return 0; }}
        const char *ncclGetLastError() {{ return "Connection reset by peer"; }}"""
    assert app("libnccl.so.2", source, "say(ncclCommGetAsyncError(0, &count)); say(count);").codes == codes


@pytest.mark.parametrize("size, reason, code", [
    ("64m", "Error while creating shared memory segment /dev/shm/nccl-x (size 9), error: No space left on device (28)", "shm-too-small"),
    ("64m", "Error while creating shared memory segment /dev/shm/nccl-x (size 9)", "shm-too-small"),
    ("4g", "Error while creating shared memory segment /dev/shm/nccl-x (size 9)", "unexplained"),
    ("64m", "Error while creating shared memory segment /dev/shm/nccl-x (size 9), error: Permission denied (13)", "unexplained"),
    ("64m", "", "unexplained"),
])
def test_shared_memory_is_blamed_only_when_nccl_points_there(build, size, reason, code):
    with_shm = ["unshare", "--map-root-user", "--mount", "sh", "-c", f'mount -t tmpfs -o size={size} none /dev/shm && "$@"', "sh"]
    if subprocess.run([*with_shm, "true"], capture_output=True, check=False).returncode != 0:
        pytest.skip("a /dev/shm of the test's own needs user namespaces")
    run([*with_shm, build(*nccl(reason, 2))], env=simulated()).only(code)
