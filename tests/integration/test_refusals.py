"""A refused allocation is reported if, and as soon as, the program shows that it has not recovered."""

import signal

import pytest
from support import CLI, SIMULATOR, compile_c, compile_library, cuda_include, run, simulated
from support.fake_cuda import unchanged

# The simulated GPU has 79.6 GiB.
PRELUDE = """
#include <cuda_runtime_api.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#define GIB(count) ((size_t)((count) * (1ul << 30)))
static void *get(size_t size) { void *out = NULL; cudaMalloc(&out, size); cudaGetLastError(); return out; }
static void text(void) { puts(cudaGetErrorString(cudaErrorMemoryAllocation)); fflush(stdout); }
static void query(void) { size_t available, total; cudaMemGetInfo(&available, &total); }
static void *wait_for_gpu(void *unused) { cudaDeviceSynchronize(); return NULL; }
static void *be_refused(void *unused) { return get(GIB(51)); }
static void in_thread(void *(*work)(void *)) { pthread_t it; pthread_create(&it, NULL, work, NULL); pthread_join(it, NULL); }
"""
CUDA = [f"-I{cuda_include()}", SIMULATOR / "cudart-13.0/libcudart.so.13", "-pthread"]
KILLED = "raise(SIGKILL);"

RECOVERIES = {
    "frees-its-cache": "get(GIB(51)); cudaFree(cache); get(GIB(51));",
    "frees-in-steps": "void *more = get(GIB(9)); get(GIB(51)); cudaFree(more); query(); get(GIB(51)); cudaFree(cache); get(GIB(51));",
    "logs-the-error-first": "get(GIB(51)); text(); cudaFree(cache); get(GIB(51));",
    "asks-for-less-and-less": "for (size_t size = GIB(1024); !get(size); size /= 2);",
    "asks-for-what-is-free": "get(GIB(100)); query(); get(GIB(29));",
    "waits-for-the-gpu-first": "get(GIB(51)); cudaDeviceSynchronize(); cudaFree(cache); get(GIB(51));",
    "frees-slowly": "get(GIB(51)); for (int i = 0; i < 3; i++) { usleep(800000); cudaFree(NULL); } cudaFree(cache); get(GIB(51));",
    "asks-again-on-another-thread": "in_thread(be_refused); cudaFree(cache); get(GIB(51));",
    "while-another-thread-works": "get(GIB(51)); in_thread(wait_for_gpu); cudaFree(cache); get(GIB(51));",
    "at-every-step": "for (int i = 0; i < 300; i++) { get(GIB(51)); cudaFree(cache); cache = get(GIB(51)); }",
}
SURRENDERS = {
    "words-an-error-that-no-freeing-can-mend": "get(GIB(100)); text();",
    "words-an-error-after-a-second-try": "get(GIB(51)); get(GIB(51)); text();",
    "asks-twice-for-what-no-freeing-can-give": "get(GIB(100)); get(GIB(100));",
    "serves-a-small-request": "get(GIB(51)); get(4096);",
    "serves-a-request-later": "get(GIB(51)); usleep(2100000); get(GIB(20));",
    "serves-a-request-after-wording-the-error": "get(GIB(51)); text(); usleep(600000); get(GIB(4));",
    "gets-it-for-a-later-request": "get(GIB(51)); text(); cudaFree(cache); usleep(600000); get(GIB(51));",
    "asks-for-more": "get(GIB(51)); get(GIB(52));",
    "launches": "get(GIB(51)); cudaLaunchKernel(0, (dim3){1, 1, 1}, (dim3){1, 1, 1}, 0, 0, 0);",
    "another-thread-serves-later": "in_thread(be_refused); usleep(2100000); cudaDeviceSynchronize();",
    "after-many-recoveries": RECOVERIES["at-every-step"] + "get(GIB(51)); get(4096);",
}


def app(folder, body, *libraries, before=""):
    source = f"{PRELUDE}{before} int main(void) {{ void *cache = get(GIB(50)); {body} }}"
    return compile_c(source, folder / "app", *libraries, *CUDA, f"-Wl,-rpath,{folder}")


@pytest.mark.parametrize("recovery", RECOVERIES)
def test_a_program_that_recovers_is_healthy_even_if_it_fails_later(recovery, tmp_path):
    result = unchanged([app(tmp_path, RECOVERIES[recovery] + "get(4096); return 1;")], env=simulated())
    assert (result.returncode, result.log) == (1, "")


@pytest.mark.parametrize("surrender", SURRENDERS)
def test_a_server_that_gives_up_is_told_while_it_runs(surrender, tmp_path):
    result = run([app(tmp_path, SURRENDERS[surrender] + KILLED)], env=simulated())
    assert result.returncode == -signal.SIGKILL and result.codes[0] == "out-of-memory", result
    assert result.findings[0].call["function"] == "cudaMalloc" and "held" not in result.findings[0].facts


@pytest.mark.parametrize("end", ["return 0;", "return 1;", "_exit(0);", "abort();", "if (!fork()) exit(1); sleep(1);"])
def test_a_request_that_is_still_open_at_the_end_is_reported_once(end, tmp_path):
    finding = unchanged([app(tmp_path, "get(GIB(51));" + end)], env=simulated(), cwd=tmp_path).only("out-of-memory")
    assert finding.facts["asked_bytes"] == 51 << 30 and any("main" in frame for frame in finding.backtrace)


def test_run_reports_it_if_the_program_crashes_on_the_null_pointer(tmp_path):
    result = run([CLI, "run", app(tmp_path, "*(char *)get(GIB(51)) = 1;")], shim=False, env=simulated(), cwd=tmp_path)
    assert result.returncode == -signal.SIGSEGV and result.stderr.count("error[out-of-memory]") == 1


@pytest.mark.parametrize("then", [KILLED, "get(4096);"])
def test_run_tells_a_server_that_has_gone_idle_and_only_once(then, tmp_path):
    body = f'get(GIB(51)); text(); sleep(2); fputs("woken", stderr); {then}'
    errors = run([CLI, "run", app(tmp_path, body)], shim=False, env=simulated()).stderr
    assert errors.count("error[out-of-memory]") == 1 and errors.endswith("woken")


def test_the_errors_text_carries_the_headline_while_the_finding_is_held(tmp_path):
    result = run([app(tmp_path, RECOVERIES["logs-the-error-first"])], env={**simulated(), "CUDAWHY_ANNOTATE": 1})
    assert "no room for 51 GiB" in result.stdout and result.log == ""


def test_cupy_may_read_the_error_of_each_try_and_collect_garbage(tmp_path):
    cupy = compile_library(PRELUDE + "void try(size_t size) { if (!get(size)) text(); }",
                           tmp_path / "site-packages/cupy_backends/runtime.so", *CUDA)
    command = [app(tmp_path, "try(GIB(51)); try(GIB(51)); usleep(2100000); cudaFree(cache); try(GIB(51));", cupy,
                   f"-Wl,-rpath,{cupy.parent}", before="void try(size_t);")]
    assert unchanged(command, env=simulated()).log == ""


@pytest.fixture
def pytorch(tmp_path):
    """As measured: its allocator asks twice, and then asks what is free for its exception."""
    allocator = compile_library(PRELUDE + "void allocate(size_t size) { if (!get(size) && !get(size)) query(); }",
                                tmp_path / "libc10_cuda.so", *CUDA)
    callers = {"libtorch_cpu.so": ["tensor"], "libtorch_cuda.so": ["raw_cudnn_convolution_forward", "resize"]}
    users = [compile_library("void allocate(long);" + "".join(f"void {name}(long size) {{ allocate(size); }}" for name in names),
                             tmp_path / file, allocator, f"-Wl,-rpath,{tmp_path}") for file, names in callers.items()]
    before = "\n#define workspace raw_cudnn_convolution_forward\nvoid tensor(long), workspace(long), resize(long);"
    return lambda body: run([app(tmp_path, body, *users, before=before)], env=simulated())


@pytest.mark.parametrize("need", ["tensor", "resize"])
def test_pytorch_is_told_as_it_raises_its_exception(need, pytorch):
    assert "51 GiB" in pytorch(f"workspace(GIB(60)); {need}(GIB(51));" + KILLED).only("out-of-memory").summary


def test_pytorch_may_do_without_a_workspace(pytorch):
    assert pytorch("workspace(GIB(100)); workspace(GIB(40)); workspace(GIB(60)); tensor(4096); return 1;").log == ""
    assert pytorch("workspace(GIB(60)); return 0;").log == ""
    assert "held" in pytorch("workspace(GIB(60)); return 1;").only("out-of-memory").facts
