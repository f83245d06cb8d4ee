"""What `cudawhy inspect` and an interrupted `cudawhy run` say of one process's waits."""

import os
import re
import signal
import struct
import sys
import time
from pathlib import Path

import pytest
from support import CLI, SHIM, SIMULATOR, compile_library, cudawhy
from support.crashing import driver_program
from support.hanging import BLOCKING, on_simulator
from support.jobs import await_ready, inspect, inspect_until, records_of, started
from support.machines import refusal_to_unshare

HANG = ("start(); launch(other, one); cuStreamSynchronize(one);", "launch(work, one); block(); ready();")
WAIT = "cuStreamSynchronize(one);"


@pytest.fixture
def running(tmp_path):
    def start(*lines, before="", through=(), shim=True, **env):
        app = driver_program(tmp_path, *lines, before=BLOCKING + before)
        return started([([*through, app], {**on_simulator(), **env})], tmp_path, shim)

    return start


def long_wait(process):
    await_ready(process)
    return inspect_until(lambda seen: seen.codes, "--after", 1, process)


@pytest.mark.parametrize("wait, call", [
    (WAIT, "cuStreamSynchronize"),
    ("cuCtxSynchronize();", "cuCtxSynchronize"),
    ("cuMemAlloc(&memory, 8); cuMemcpyDtoH(pair, memory, 8);", "cuMemcpyDtoH_v2"),
    ("while (cuStreamQuery(one)) usleep(100);", "cuStreamQuery"),
])
def test_a_wait_is_named_with_its_line_and_its_kernel(running, wait, call):
    with running(*HANG, wait) as [process]:
        result = long_wait(process)
        assert process.poll() is None
    finding = result.only("long-wait")
    assert re.fullmatch(rf"{call} at app.c:3 has waited [\d.]+ s for work", finding.summary) and result.returncode == 1
    [kernel] = finding.facts["kernels"]
    assert kernel.startswith("work at ") and "app.c:2" in kernel


def test_a_launch_that_blocks_on_a_full_queue_is_timed(running):
    with running(*HANG, "for (;;) launch(work, one);") as [process]:
        assert long_wait(process).only("long-wait").summary.startswith("a launch after the one at app.c:3 has waited at least 1.")


def test_a_wait_outlasts_hundreds_of_later_threads(running):
    threads = """void *once(void *none) { cuCtxSetCurrent(context); cuMemAlloc(&memory, 8); return none; }
                 void *many(void *none) { usleep(100000); pthread_t thread;
                     for (int i = 0; i < 1200; i++) { pthread_create(&thread, 0, once, 0); pthread_join(thread, 0); }
                     ready(); return none; }"""
    with running("start(); launch(work, one); block();", "pthread_t thread; pthread_create(&thread, 0, many, 0);", WAIT,
                 before=threads) as [process]:
        assert "at app.c:3" in long_wait(process).only("long-wait").summary


def test_python_lines_and_threads_are_named(tmp_path):
    (tmp_path / "job.py").write_text(f"""import ctypes, threading
cuda = ctypes.CDLL("{SIMULATOR}/libcuda.so.1"); context = ctypes.c_void_p(); flag = ctypes.c_uint()
cuda.cuInit(0); cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
def fetch():
    cuda.cuCtxSetCurrent(context); cuda.cuStreamWaitValue32_v2(None, ctypes.byref(flag), 1, 0); print("ready", flush=True)
    cuda.cuCtxSynchronize()
threading.Thread(target=fetch).start()
""")
    with started([([sys.executable, tmp_path / "job.py"], on_simulator())]) as [process]:
        finding = long_wait(process).only("long-wait")
    assert re.search(r"in cuCtxSynchronize, on thread \S+, at \S+/job.py:6, cuda.cuCtxSynchronize\(\)$", finding.facts["waiting"])


@pytest.mark.parametrize("lines, before", [
    ([*HANG, "pause();"], ""),
    ([*HANG, "cuStreamQuery(one); pause();"], ""),
    ([*HANG, "for (;;) { cuStreamQuery(one); usleep(20000); launch(other, two); }"], ""),
    ([*HANG, "pthread_t thread; pthread_create(&thread, 0, await, 0); usleep(50000); pthread_cancel(thread); pause();"],
     "void *await(void *none) { cuCtxSetCurrent(context); cuCtxSynchronize(); return none; }"),
], ids=["idle", "asked-once", "busy-stream", "cancelled"])
def test_a_process_that_waits_for_nothing_gets_no_finding(running, lines, before):
    with running(*lines, before=before) as [process]:
        await_ready(process)
        time.sleep(1.3)
        result = inspect("--after", 1, process)
    assert (result.codes, result.returncode) == ([], 0), result


def test_a_stopped_process_is_described_and_not_called_stuck(running):
    with running(*HANG, WAIT) as [process]:
        long_wait(process)
        os.kill(process.pid, signal.SIGSTOP)
        assert inspect_until(lambda seen: not seen.codes, "--after", 1, process).codes == []
        assert "stopped, by a signal" in cudawhy("inspect", process.pid).stdout


def record_of(process):
    return next(link for link in Path(f"/proc/{process.pid}/fd").iterdir() if "cudawhy record" in os.readlink(link))


def age_the_wait(process, seconds, longest_before=0):
    """Rewrites the first thread's slot, so that the test need not wait."""
    with open(record_of(process), "r+b", buffering=0) as record:
        record.seek(128 + 16)
        record.write(struct.pack("<Q", int((time.monotonic() - seconds) * 1000)))
        record.seek(128 + 36)
        record.write(struct.pack("<I", longest_before * 1000))


@pytest.mark.skipif(time.monotonic() < 100, reason="the machine has only just started")
@pytest.mark.parametrize("seconds, longest_before, severities", [(5, 0, []), (15, 0, ["warning"]), (70, 0, ["error"]),
                                                                 (70, 50, []), (70, 20, ["error"])])
def test_a_wait_is_judged_by_its_length_and_by_the_earlier_ones(running, seconds, longest_before, severities):
    with running(*HANG, WAIT) as [process]:
        long_wait(process)
        age_the_wait(process, seconds, longest_before)
        result = inspect(process)
        assert re.search(rf"waiting:  for {seconds // 10 or ''}\d s in cuStreamSynchronize", cudawhy("inspect", process.pid).stdout)
    assert [finding.severity for finding in result.findings] == severities and result.returncode == (severities == ["error"])


def test_the_longest_earlier_wait_at_a_line_is_remembered(running):
    releases = "void *release(void *none) { usleep(1200000); unblocked = 1; return none; }"
    with running("start(); pthread_t thread; pthread_create(&thread, 0, release, 0);",
                 f"for (int i = 0; i < 2; i++) {{ unblocked = 0; block(); if (i) ready(); {WAIT} }}", before=releases) as [process]:
        [wait] = records_of(long_wait(process), "process")[0]["waits"]
    assert 1000 <= wait["longest_before"] < 10000


def test_a_long_compilation_is_not_a_hang(tmp_path):
    slow = compile_library("#include <unistd.h>\nint cuModuleLoadData(void *out, void *image) { return pause(); }",
                           tmp_path / "libslow.so")
    app = driver_program(tmp_path, "ready(); start();", before=BLOCKING)
    with started([([app], {**on_simulator(), "LD_PRELOAD": f"{SHIM} {slow}"})]) as [process]:
        result = long_wait(process)
    finding = result.only("ptx-jit")
    assert (finding.severity, result.returncode) == ("note", 0) and finding.summary.endswith("which is not a hang")


def test_a_held_finding_is_shown_until_it_lapses(running):
    with running("start(); cuMemAlloc(&memory, 8); cuMemFree(memory);", "cuMemFree(memory); ready(); getchar();",
                 "launch(work, one); ready(); pause();") as [process]:
        await_ready(process)
        result, screen = inspect(process), cudawhy("inspect", process.pid)
        [held] = records_of(result, "held")
        assert "[bad-pointer]" in held["message"] and (result.codes, result.returncode) == ([], 0)
        assert re.search(r"held: .*\n +\w+\[bad-pointer\]: .*already freed", screen.stdout)
        process.stdin.write("\n")
        process.stdin.flush()
        await_ready(process)
        assert records_of(inspect(process), "held") == []


LOOK_FOR_CUDNN = 'dlopen("libcudnn.so.77", RTLD_NOW); dlerror();'


def test_a_finding_that_is_held_before_cuda_starts_is_shown(running):
    with running(LOOK_FOR_CUDNN, "ready(); pause();") as [process]:
        await_ready(process)
        assert "libcudnn.so.77" in records_of(inspect(process), "held")[0]["message"]


def test_a_child_that_starts_cuda_after_its_parent_held_a_finding_has_a_record(running):
    with running(LOOK_FOR_CUDNN, 'int child = fork(); if (child) { printf("%d\\n", child); fflush(stdout); pause(); }',
                 f"start(); block(); {WAIT}") as [process]:
        assert inspect_until(lambda seen: seen.codes, "--after", 1, process.stdout.readline()).codes == ["long-wait"]


@pytest.mark.parametrize("offset, word, complaint", [(0, 7, "is damaged"), (16, 99, "is from a newer cudawhy"),
                                                     (16, 1, "is from an older cudawhy"), (20, 5, "is damaged"),
                                                     (128 + 52, 200, "is damaged"), (None, 0, "is damaged")])
def test_a_record_that_cannot_be_read_is_named_and_the_rest_is_shown(running, offset, word, complaint):
    with running(*HANG, "pause();") as [process]:
        await_ready(process)
        with open(record_of(process), "r+b", buffering=0) as record:
            if offset is None:
                record.truncate(5000)
            else:
                record.seek(offset)
                record.write(struct.pack("<I", word))
        result = cudawhy("inspect", process.pid)
    assert result.returncode == 2 and f"process {process.pid} are unknown: its record {complaint}" in result.stderr
    assert "libcuda.so.1" in result.stdout and "Nothing wrong" not in result.stdout


def test_inspecting_changes_nothing_in_the_record(running):
    with running(*HANG, WAIT) as [process]:
        await_ready(process)
        time.sleep(0.3)
        before = record_of(process).read_bytes(), record_of(process).stat().st_blocks
        assert records_of(inspect(process), "process")[0]["waits"]
        assert (record_of(process).read_bytes(), record_of(process).stat().st_blocks) == before


@pytest.mark.parametrize("options", [["--mount", "--pid", "--fork", "--mount-proc"], ["--time", "--monotonic=90000", "--fork"]],
                         ids=["own-files-and-pids", "own-clock"])
def test_a_process_in_a_container_is_read_from_the_host(running, tmp_path, options):
    options = ["--map-root-user", *options]
    if refusal := refusal_to_unshare(*options):
        pytest.skip(refusal)
    # Only the container has the program and its source.
    inside = tmp_path / "inside"
    inside.mkdir()
    script = f'mount -t tmpfs none {inside} && cp "$0" {inside} && exec {inside}/app' if "--mount" in options else 'exec "$0"'
    with running(*HANG, WAIT, through=["unshare", *options, "sh", "-c", script]) as [parent]:
        await_ready(parent)
        pid = Path(f"/proc/{parent.pid}/task/{parent.pid}/children").read_text()
        finding = inspect_until(lambda seen: seen.codes, "--after", 1, pid).only("long-wait")
    assert re.fullmatch(r"cuStreamSynchronize at app.c:3 has waited [\d.]+ s for work", finding.summary)


def interrupted(process, seconds, number, whole_group):
    await_ready(process)
    time.sleep(seconds)
    (os.killpg if whole_group else os.kill)(process.pid, number)


@pytest.mark.parametrize("number, whole_group, through", [
    (signal.SIGINT, True, []), (signal.SIGTERM, False, []), (signal.SIGKILL, False, []),
    (signal.SIGINT, True, ["sh", "-c", '"$0"; exit'])], ids=["ctrl-c", "kill", "kill-9", "under-a-script"])
def test_an_interrupted_run_says_what_the_wait_was_for(running, number, whole_group, through):
    with running(*HANG, WAIT, through=[CLI, "run", *through], shim=False) as [process]:
        interrupted(process, 3.4, number, whole_group)
        said = process.stderr.read()
        assert process.wait() == -number
    assert len(re.findall(r"warning\[long-wait\]: cuStreamSynchronize at app.c:3 has waited \d+ s for work\n", said)) == 1, said


def test_a_program_that_survives_the_interrupt_is_explained_once(running):
    with running("signal(SIGINT, SIG_IGN); " + HANG[0], HANG[1], WAIT, through=[CLI, "run", "--json"], shim=False) as [process]:
        interrupted(process, 3.4, signal.SIGINT, True)
        assert f'"pid":{process.pid},' in next(line for line in process.stderr if "long-wait" in line)
        os.killpg(process.pid, signal.SIGINT)
        process.terminate()
        assert "long-wait" not in process.stderr.read()


@pytest.mark.parametrize("last, seconds, options", [(WAIT, 0.5, []), ("pause();", 3.4, []), (WAIT, 3.4, ["--ignore", "long-wait"])],
                         ids=["short-wait", "no-wait", "ignored"])
def test_an_interrupted_run_is_otherwise_silent(running, last, seconds, options):
    with running(*HANG, last, through=[CLI, "run", *options], shim=False) as [process]:
        interrupted(process, seconds, signal.SIGINT, True)
        assert "cudawhy" not in process.stderr.read()


def test_a_program_that_ends_well_while_a_thread_waits_is_silent(running):
    waiter = "void *await(void *none) { cuCtxSetCurrent(context); cuCtxSynchronize(); return none; }"
    with running(*HANG, "pthread_t thread; pthread_create(&thread, 0, await, 0); usleep(3500000);", before=waiter,
                 through=[CLI, "run"], shim=False) as [process]:
        assert "cudawhy" not in process.stderr.read() and process.wait() == 0
