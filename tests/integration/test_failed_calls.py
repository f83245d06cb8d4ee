"""Broken captures, left-over errors, bad pointers and missing features, on the simulated driver."""

import pytest
from support import SIMULATOR, run, simulated
from support.crashing import driver_program
from support.fake_cuda import library, unchanged

HOST = "char host[8192]; void *pinned; CUgraph captured; CUmemGenericAllocationHandle handle; CUmemAllocationProp kind;"
RUNTIME = SIMULATOR / "cudart-13.0/libcudart.so.13"
BEGIN = "cuStreamBeginCapture(one, CU_STREAM_CAPTURE_MODE_GLOBAL);"
ECHOES = "launch(work, one); launch(other, one); cuStreamEndCapture(one, &captured);"


@pytest.fixture
def app(tmp_path):
    """Line 1 starts CUDA and allocates 1000 bytes; the given lines follow."""
    def build(*lines, before="", flags=(), **machine):
        built = driver_program(tmp_path, "start(); cuMemAlloc(&memory, 1000);", *lines, flags=["-g", "-w", RUNTIME, *flags],
                               before=f"const char *cudaGetErrorString(int);{HOST}{before}")
        return unchanged([built], env=simulated(**machine), cwd=tmp_path)

    return build


def test_the_call_that_broke_a_capture_is_named_and_its_echoes_are_not(app):
    finding = app(BEGIN, "cuStreamSynchronize(one);", ECHOES).only("capture-broken")
    assert finding.summary.startswith("cuStreamSynchronize broke") and finding.cause == "capture-broken/cuStreamSynchronize/900"
    assert "at app.c:3," in finding.facts["called"] and "at app.c:2," in finding.facts["began"]


def test_another_thread_can_break_a_capture(app):
    pin = "void *pin(void *unused) { cuCtxSetCurrent(context); cuMemHostAlloc(&pinned, 64, 0); return 0; }"
    finding = app(BEGIN, "pthread_t thread; pthread_create(&thread, 0, pin, 0); pthread_join(thread, 0);", ECHOES,
                  before=pin).only("capture-broken")
    assert "cuMemHostAlloc, on another thread" in finding.summary and "ThreadLocal" in finding.fixes[0]
    assert finding.facts["called"].split(",")[0] != finding.facts["began"].split(",")[0]


def test_each_broken_capture_gets_its_own_culprit(app):
    result = app(BEGIN + "cuStreamSynchronize(one);" + ECHOES, BEGIN + ECHOES, BEGIN + "cuStreamQuery(one);" + ECHOES)
    assert [finding.facts["called"].split(", ")[1] for finding in result.findings] == ["at app.c:2", "at app.c:4"]


def test_a_capture_that_an_unwatched_call_broke_says_so(app):
    finding = app(BEGIN, '((int (*)(void *))dlsym(RTLD_DEFAULT, "cuStreamQuery"))(one);', ECHOES).only("capture-broken")
    assert "did not see" in finding.summary and "at app.c:2," in finding.facts["began"]


def test_a_program_that_does_the_work_without_the_graph_is_well(app):
    assert app(BEGIN, "cuStreamSynchronize(one);", ECHOES, "launch(work, one);").log == ""


def test_the_default_stream_cannot_be_captured(app):
    assert "default stream" in app("return cuStreamBeginCapture(0, 0) != 0;").only("capture-broken").summary


@pytest.mark.parametrize("lines, cause, phrases", [
    (["cuMemFree(memory);", "cuMemFree(memory)"], "cuMemFree_v2/freed", ["already freed at app.c:2", "made at app.c:1"]),
    (["cudaFree((void *)memory);", "cudaMemcpy(host, (void *)memory, 8, 2)"], "cudaMemcpy/freed", ["the source of"]),
    (["cuMemFree(memory + 16)"], "cuMemFree_v2/interior", ["16 bytes into", "made at app.c:1"]),
    (["cudaFree(host)"], "cudaFree/host", ["free or delete"]),
    (["cuMemHostAlloc(&pinned, 64, 0);", "cudaFree(pinned)"], "cudaFree/kind", ["cudaFreeHost"]),
    (["cuMemFreeHost((void *)memory)"], "cuMemFreeHost/kind", ["with cudaFree"]),
    (["cuMemcpyHtoD(memory + 900, host, 101)"], "cuMemcpyHtoD_v2/overrun", ["too short by 1 byte", "made at app.c:1"]),
    (["cuMemcpyHtoD(memory, host, -8)"], "cuMemcpyHtoD_v2/overrun", ["negative"]),
    (["cuMemcpyHtoD(0, host, 8)"], "cuMemcpyHtoD_v2/null", ["destination"]),
    (["cudaMemsetAsync((void *)memory, 0, 4000, 0)"], "cudaMemsetAsync/overrun", ["too short by 3000 bytes"]),
    (["cuMemsetD8Async((CUdeviceptr)host, 0, 8, 0)"], "cuMemsetD8Async/host", ["ordinary host memory"]),
    (["cuMemHostRegister(host, 4096, 0);", "cuMemHostRegister(host, 4096, 0)"], "cuMemHostRegister_v2/registered",
     ["was already registered at app.c:2"]),
    (["cuMemHostRegister(host + 4096, 64, 0);", "cudaHostRegister(host, 8192, 0)"], "cudaHostRegister/registered", ["overlaps"]),
    (["cuMemHostRegister(host, 64, 0); cuMemHostUnregister(host);", "cuMemHostUnregister(host)"],
     "cuMemHostUnregister/freed", ["already unregistered at app.c:2"]),
    (["cuMemHostUnregister(host)"], "cuMemHostUnregister/unregistered", ["not registered"]),
    (["cudaSetDevice(1);", "cudaMemsetAsync((void *)memory, 0, 8, 0)"], "cudaMemsetAsync/other-gpu", ["cudaSetDevice(0)"]),
])
def test_a_bad_pointer_is_told_for_what_it_is(app, lines, cause, phrases):
    finding = app(*lines[:-1], f"return {lines[-1]} != 0;", gpus=["H100,90,81559"] * 2).only("bad-pointer")
    assert finding.cause == f"bad-pointer/{cause}" and finding.at.startswith(f"app.c:{len(lines) + 1},")
    assert [phrase for phrase in phrases if phrase not in finding.text] == [], finding.text


def test_an_overrun_is_measured_even_when_the_record_has_dropped_its_allocation(app):
    finding = app("for (int i = 0; i < 20000; i++) cuMemAlloc(&memory, 2000);", "cuMemAlloc(&memory, 10);",
                  "cuMemcpyHtoD(memory, host, 12);").only("bad-pointer")
    assert "too short by 2 bytes" in finding.summary


@pytest.mark.parametrize("failure", ["cuMemFree(memory + 16);", "cuCtxSetLimit(0, 1);", "cuMemCreate(&handle, 1, &kind, 0);"])
@pytest.mark.parametrize("afterwards, is_said", [
    ("return 0;", False), ("return 1;", True), ("launch(work, one); return 1;", False),
    ("cuMemAlloc(&memory, 8); return 1;", False), ("launch(work, one); fail(); return 1;", True),
], ids=["ends well", "fails", "launches and fails", "allocates and fails", "fails in the same way again"])
def test_a_failure_that_may_be_a_probe_is_said_only_if_the_program_gets_no_further(app, failure, afterwards, is_said):
    assert len(app("fail();", afterwards, before=f"void fail(void) {{ {failure} }}").findings) == is_said


def test_another_threads_work_does_not_hide_a_failure_whose_text_is_read(app):
    busy = "void *busy(void *unused) { cuCtxSetCurrent(context); launch(work, two); return 0; }"
    app("cuMemFree(memory + 16); pthread_t thread; pthread_create(&thread, 0, busy, 0); pthread_join(thread, 0);",
        "cudaGetErrorString(1);", before=busy).only("bad-pointer")


TWICE = "cudaHostRegister(host, 64, 0);", "cudaHostRegister(host, 64, 0);"


def test_a_left_over_error_names_the_call_that_was_ignored(app):
    finding = app(*TWICE, "cudaDeviceSynchronize();", "puts(cudaGetErrorString(cudaGetLastError()));").only("leftover-error")
    assert finding.facts["earlier"].startswith("cudaHostRegister failed at app.c:3,") and finding.at.startswith("app.c:5,")
    assert "already registered at app.c:2" in finding.facts["because"]


@pytest.mark.parametrize("ending, codes", [
    ("puts(cudaGetErrorString(cudaGetLastError()));", ["bad-pointer"]),
    ("cudaGetLastError(); cudaDeviceSynchronize(); return cudaGetLastError();", []),
    ("cudaDeviceSynchronize(); cudaGetLastError(); launch(work, one); return 1;", []),
], ids=["read at once", "cleared at once", "cleared later"])
def test_an_error_that_is_dealt_with_is_not_left_over(app, ending, codes):
    assert app(*TWICE, ending).codes == codes


def test_a_missing_feature_gets_its_attribute_and_the_frameworks_switch(app, tmp_path):
    torch = library(tmp_path / "libc10_cuda.so", "int grow(void *kind) { long h; return cuMemCreate(&h, 1, kind, 0) != 0; }",
                    "-w", SIMULATOR / "libcuda.so.1")
    finding = app("int grow(void *); return grow(&kind);", flags=[torch, f"-Wl,-rpath,{tmp_path}"]).only("feature-missing")
    assert "VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED is 0" in finding.text and "expandable_segments" in finding.fixes[0]


def test_a_feature_that_the_driver_predates_asks_for_a_newer_one(app):
    finding = app("kind.requestedHandleTypes = CU_MEM_HANDLE_TYPE_FABRIC; return cuMemCreate(&handle, 1, &kind, 0) != 0;",
                  driver=12020).only("feature-missing")
    assert "too old for fabric handles" in finding.summary and "CUDA 12.3" in finding.fixes[0]


@pytest.mark.parametrize("peer, phrase", [(1, "GPU 0 has no peer access to GPU 1"), (0, "its own peer")])
def test_peer_access(app, peer, phrase):
    result = app(f"cuDevicePrimaryCtxRetain(&context, {peer}); return cuCtxEnablePeerAccess(context, 0) != 0;",
                 gpus=["GeForce RTX 4090,89,24000"] * 2)
    assert phrase in result.only("feature-missing").summary


@pytest.mark.parametrize("driver, words", [(13000, ["No limit can be changed"]), (12040, None)])
def test_any_call_of_the_driver_is_remarked_on_with_its_words_if_it_has_a_log(app, driver, words):
    finding = app("return cuCtxSetLimit(0, 1);", driver=driver).only("unexplained")
    assert finding.facts.get("driver") == words and ("cannot tell why" in finding.summary) == (not words)


def test_the_drivers_words_are_not_lent_to_a_later_failure(app):
    finding = app("cuCtxSetLimit(0, 1); launch(work, one);", "return cuMemAlloc(&memory, 0);").only("unexplained")
    assert finding.call["function"] == "cuMemAlloc_v2" and "driver" not in finding.facts


def test_an_unexplained_failure_takes_at_most_six_lines(tmp_path):
    built = driver_program(tmp_path, "start();", "return cuCtxSetLimit(0, 1);", flags=["-g"])
    text = run([built], env={**simulated(), "CUDAWHY_FORMAT": "text", "RANK": 1, "WORLD_SIZE": 2}, cwd=tmp_path).log
    assert len(text.splitlines()) <= 6 and "app.c:2" in text and "No limit can be changed" in text, text
