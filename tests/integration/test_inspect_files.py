"""What `cudawhy inspect` says of any process from its files, of a dump, and of arguments that it cannot use."""

import os
import re
import shutil
import subprocess

import pytest
from support import CLI, SIMULATOR, compile_c, compile_library, cudawhy, nvcc, run, simulated
from support.crashing import cubin_of, driver_program
from support.hanging import BLOCKING, on_simulator
from support.jobs import await_ready, inspect, records_of, started

LOADER = r"""
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>
int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) if (!dlopen(argv[i], RTLD_LAZY)) return puts(dlerror());
    puts("ready"); fflush(stdout); pause();
}
"""


@pytest.fixture(scope="module")
def loader(tmp_path_factory):
    return compile_c(LOADER, tmp_path_factory.mktemp("loader") / "loader")


def inspected(loader, *files, meanwhile=lambda: None, env=None):
    """Loads the files in a process without the shim. Returns its inspection, and the text of that."""
    with started([([loader, *files], env or {})], shim=False) as [process]:
        await_ready(process)
        meanwhile()
        return inspect(process, env=env), cudawhy("inspect", process.pid, env=env).stdout


def library(path, soname, source="int nothing;"):
    return compile_library(source, path, f"-Wl,-soname,{soname}")


def test_the_files_that_were_really_loaded_are_listed(loader, tmp_path):
    files = [library(tmp_path / "a b/libcudart.so.12.4.127", "libcudart.so.12"),
             library(tmp_path / "libnccl.so.2.21.5", "libnccl.so.2")]
    result, screen = inspected(loader, *files)
    assert {(one["product"], one["version"], one["path"]) for one in records_of(result, "loaded")} >= {("NCCL", "2.21.5", str(files[1]))}
    assert f"12.4.127, from {files[0]}" in screen and "start the program with cudawhy run" in screen
    assert (result.returncode, records_of(result, "process")[0]["uses_gpu"]) == (0, False)


def test_mixed_releases_of_cudnn(loader, tmp_path):
    result, _ = inspected(loader, library(tmp_path / "one/libcudnn_graph.so.9.1.0", "libcudnn_graph.so.9"),
                          library(tmp_path / "two/libcudnn_ops.so.9.8.0", "libcudnn_ops.so.9"))
    assert result.returncode == 1 and all(version in result.only("library-mixed").summary for version in ("9.1.0", "9.8.0"))


def test_the_stub(loader, tmp_path):
    result, screen = inspected(loader, library(tmp_path / "stubs/libcuda.so", "libcuda.so.1"))
    assert result.returncode == 1 and result.only("driver-stub").facts["file"] == str(tmp_path / "stubs/libcuda.so")
    assert "the driver's stub, from" in screen


@pytest.mark.parametrize("version, codes", [("580.65.06", ["driver-mismatch"]), ("570.86.10", [])], ids=["upgraded", "reinstalled"])
def test_a_driver_that_was_replaced_under_the_process(loader, tmp_path, version, codes):
    old = library(tmp_path / "libcuda.so.570.86.10", "libcuda.so.1")

    def upgrade():
        old.unlink()
        (tmp_path / "libcuda.so.1").symlink_to(library(tmp_path / f"libcuda.so.{version}", "libcuda.so.1").name)

    result, screen = inspected(loader, old, meanwhile=upgrade)
    assert result.codes == codes and "(deleted or replaced since)" in screen
    assert all("570.86.10" in finding.facts["loaded"] and version in finding.facts["now"] for finding in result.findings)


@pytest.mark.parametrize("targets, codes", [(["80"], ["no-kernel-image"]), (["80", "90"], [])], ids=["unfit", "fit"])
def test_a_loaded_file_with_no_code_for_the_gpu(loader, tmp_path, targets, codes):
    (tmp_path / "fill.cu").write_text("__global__ void fill(int *p) { *p = 1; }")
    subprocess.run([nvcc(), "-shared", "-Xcompiler=-fPIC", "-cudart=shared", "fill.cu", "-o", "libfill.so",
                    *(f"-gencode=arch=compute_{sm},code=sm_{sm}" for sm in targets)], cwd=tmp_path, check=True)
    result, screen = inspected(loader, SIMULATOR / "libcuda.so.1", tmp_path / "libfill.so", env=simulated())
    assert (result.codes, result.returncode) == (codes, 0) and "simulated H100 (sm_90)" in screen
    assert all(finding.severity == "warning" and finding.facts["file"] == str(tmp_path / "libfill.so") for finding in result.findings)


def test_without_an_argument_it_takes_the_processes_that_have_cuda(loader):
    with started([([loader, SIMULATOR / "libcuda.so.1"], {}), ([loader], {})], shim=False) as processes:
        await_ready(*processes)
        pids = [record["pid"] for record in records_of(inspect(), "process")]
        named = cudawhy("inspect", processes[1].pid)
    assert processes[0].pid in pids and processes[1].pid not in pids
    assert named.returncode == 0 and "no CUDA library is loaded" in named.stdout


def test_names_stay_text(loader, tmp_path):
    program = shutil.copy(loader, tmp_path / "a\x1b[2J) \"b")
    result, screen = inspected(program, library(tmp_path / "\x1b[1m/libnccl.so.2", "libnccl.so.2"))
    assert "\x1b" not in screen and records_of(result, "process")[0]["name"] == "a\x1b[2J) \"b"


def test_process_ids_as_people_paste_them(loader):
    with started([([loader], {})] * 2, shim=False) as processes:
        await_ready(*processes)
        one, other = (process.pid for process in processes)
        for words in ([f"{one},{other}"], [f" {one}\r\n{other}\r\n"], [one, other, one]):
            assert [record["pid"] for record in records_of(inspect(*words), "process")] == [one, other]


def test_a_process_that_has_gone_is_named_and_the_others_are_shown():
    with subprocess.Popen(["true"]) as zombie:
        os.waitid(os.P_PID, zombie.pid, os.WEXITED | os.WNOWAIT)
        assert f"process {zombie.pid} has exited" in cudawhy("inspect", zombie.pid).stderr
    result = cudawhy("inspect", zombie.pid, os.getpid())
    assert result.returncode == 2 and f"there is no process {zombie.pid}" in result.stderr and f"(pid {os.getpid()})" in result.stdout


def test_another_users_process_is_refused():
    """The command is opened first, as the other user may not be let into the build's folder."""
    as_nobody = ["sh", "-c", 'exec setpriv --reuid=65534 --regid=65534 --clear-groups /proc/self/fd/3 "$@" 3<"$0"']
    result = run([*(as_nobody if os.geteuid() == 0 else []), CLI, "inspect", os.getpid() if os.geteuid() == 0 else 1], shim=False)
    assert result.returncode == 2 and "belongs to root; run this command as that user" in result.stderr


@pytest.mark.parametrize("arguments, complaint", [
    (["train.py"], "'train.py' is neither a process id nor a file"), (["/"], "Is a directory"), ([""], "an argument is empty"),
    ([CLI], "it is not a GPU dump"), (["/dev/null"], "not a regular file"), (["99999999999999999999"], "is not a process id"),
    (["--after", "soon"], "--after takes whole seconds"), (["--after"], "--after needs a value"), (["--pid"], "is not an option")])
def test_a_bad_argument_is_named(arguments, complaint):
    result = cudawhy("inspect", *arguments)
    assert (result.returncode, result.stdout) == (2, "") and complaint in result.stderr


@pytest.fixture(scope="module")
def crash(tmp_path_factory):
    """The shim's finding with --crash keep, and the dump."""
    folder = tmp_path_factory.mktemp("dump")
    cubin = cubin_of(folder / "k.cu", "__global__ void poke(int *p) {\n    p[threadIdx.x] = 1;\n}\n", "-lineinfo")
    app = driver_program(folder, f'start(); use("{cubin}", "_Z4pokePi", &crash); values[0] = pair;',
                         "launch(crash, one); cuStreamSynchronize(one);", before=BLOCKING, flags=["-Wl,--no-as-needed", "-l:libstdc++.so.6"])
    result = run([app], env={**on_simulator(fault="poke:700"), "CUDAWHY_CRASH": "keep", "TMPDIR": folder})
    return result.only("kernel-fault"), next(folder.glob("cudawhy-*/gpu.dump"))


def test_a_dump_gets_the_finding_of_crash_exact(crash):
    exact, dump = crash
    result = inspect(dump)
    finding = result.only("kernel-fault")
    assert (result.returncode, finding.summary, finding.cause) == (1, exact.summary, exact.cause)
    assert all(finding.facts[label] == exact.facts[label] for label in ("source", "thread", "kernel")) and finding.fixes == exact.fixes
    assert "aborts" not in finding.text and "unseen" not in finding.facts


def test_a_dump_on_request_names_the_running_kernel_and_its_line(crash, tmp_path):
    """Such a dump is one of a crash without the marks of the exception."""
    contents = bytearray(crash[1].read_bytes())
    listing = subprocess.check_output(["readelf", "-SW", crash[1]], text=True, stderr=subprocess.DEVNULL)
    for table, start, end in [("smtbl", 8, 24), ("wptbl", 20, 28), ("lntbl", 32, 36)]:
        offset = int(re.search(rf"\.cudbg\.{table}\S* +\S+ +[0-9a-f]{{16}} ([0-9a-f]+)", listing)[1], 16)
        contents[offset + start:offset + end] = bytes(end - start)
    (tmp_path / "asked.dump").write_bytes(contents)
    finding = inspect(tmp_path / "asked.dump").only("long-wait")
    assert re.fullmatch(r"poke was running at k.cu:[23] when the dump was asked for", finding.summary)


def test_a_dump_that_is_cut_short_is_refused(crash, tmp_path):
    (tmp_path / "cut.dump").write_bytes(crash[1].read_bytes()[:-100])
    result = cudawhy("inspect", tmp_path / "cut.dump")
    assert result.returncode == 2 and "it is cut short" in result.stderr


@pytest.mark.parametrize("message", [
    "[rank2]:[E626 05:06:30 ProcessGroupNCCL.cpp:632] [Rank 2] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=12)",
    "[PG ID 0 Rank 7] ProcessGroupNCCL's watchdog got stuck for 480 seconds without making progress",
    "DistBackendError: [1] is setting up NCCL communicator and retrieving ncclUniqueId from [0] via c10d key-value store",
    "DistStoreError: Timed out after 601 seconds waiting for clients. 1/2 clients joined.", "NCCL timeout"])
def test_explain_sends_time_outs_to_inspect(message):
    result = cudawhy("explain", message)
    assert result.returncode == 0 and "While the job hangs, 'cudawhy inspect' finds out" in result.stdout
