"""The shim under load, and in processes where little works."""

import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from scenarios.artifacts import built_files, path_of
from scenarios.building import build
from scenarios.cases.fallback import TOO_NEW
from scenarios.cases.programs import saxpy
from support import BUILD, ROOT, SHIM, SIMULATOR, compile_c, compile_library, cuda_include, run, simulated
from support.fake_cuda import library, unchanged

HOSTS = Path(__file__).parent / "hosts"
DRIVER = SIMULATOR / "libcuda.so.1"
BOTH_FINDINGS = ["bad-module", "bad-launch"]
TO_STANDARD_ERROR = {**simulated(), "CUDAWHY_LOG": None}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("stress")


@pytest.fixture(scope="module")
def stress(folder):
    return compile_c(HOSTS / "stress.c", folder / "stress", f"-I{cuda_include()}", DRIVER, "-pthread")


@pytest.fixture(scope="module")
def plugin(folder):
    source = "int cuMemAlloc_v2(void *, size_t); int work(void) { void *out; return cuMemAlloc_v2(&out, 1L << 50); }"
    return library(folder / "libplugin.so", source, DRIVER)


def test_64_threads_fail_load_unload_and_fork_at_once(stress, plugin):
    result = unchanged([stress, "threads", plugin], env=simulated())
    assert result.returncode == 0
    assert Counter(result.codes) == {"bad-module": 20, "bad-launch": 1, "out-of-memory": 1}


def test_thread_sanitizer_finds_no_race_in_the_shim(plugin, folder):
    sanitized = BUILD / "thread-sanitized"
    subprocess.run([ROOT / "scripts/build", sanitized, "-DCUDAWHY_SANITIZE=thread", "shim"], check=True,
                   stdout=subprocess.DEVNULL)
    host = compile_c(HOSTS / "stress.c", folder / "stress-tsan", f"-I{cuda_include()}", DRIVER, "-fsanitize=thread")
    # It cannot see the loader's own locks, which order everything that the loader maps or allocates.
    (folder / "suppressions").write_text("race:ld-linux\nrace:_dl_\ncalled_from_lib:libcuda.so.1\n")
    options = f"suppressions={folder}/suppressions"
    result = run(["setarch", "-R", "env", f"LD_PRELOAD={sanitized}/libcudawhy.so", host, "threads", plugin, 2],
                 shim=False, env={**simulated(), "TSAN_OPTIONS": options}, timeout=300)
    assert result.returncode == 0 and "error[bad-launch]" in result.stderr, result.stderr[-6000:]


def test_a_thread_with_a_64_kb_stack_gets_its_findings(stress, plugin):
    assert set(unchanged([stress, "thread", plugin], env=simulated()).codes) == {*BOTH_FINDINGS, "out-of-memory"}


@pytest.mark.parametrize("mode, most_lines", [("same", 1), ("different", 23)])
def test_endless_failures_take_bounded_memory_and_log(mode, most_lines, stress):
    result = run([stress, mode], env=simulated())
    assert result.returncode == 0 and len(result.records) == most_lines and int(result.stdout) < 2048, str(result)


@pytest.mark.parametrize("mode", ["closed", "broken-pipe"])
def test_standard_error_may_be_unusable(mode, stress):
    assert unchanged([stress, mode], env=TO_STANDARD_ERROR).returncode == 0


def test_a_file_that_took_descriptor_2_is_not_written_to(stress, tmp_path):
    assert unchanged([stress, "reused"], env=TO_STANDARD_ERROR, cwd=tmp_path).returncode == 0
    assert (tmp_path / "data").read_text() == ""


@pytest.mark.parametrize("log, reason", [("/dev/full", "No space left"), ("/absent/log", "No such file"), ("/", "directory")])
def test_findings_go_to_standard_error_when_the_log_cannot_be_written(log, reason, stress):
    result = run([stress, "once"], env={**simulated(), "CUDAWHY_LOG": log})
    assert result.returncode == 0 and result.stderr.count(reason) == 1, str(result)
    assert all(code in result.stderr for code in BOTH_FINDINGS)


def test_a_file_size_limit_does_not_kill_the_host(stress):
    result = run(["sh", "-c", 'ulimit -f 0; exec "$@"', "sh", stress, "once"], env=simulated())
    assert result.returncode == 0 and "File too large" in result.stderr, str(result)


def test_a_failure_after_exit_is_explained(stress):
    unchanged([stress, "after-exit"], env=simulated()).only("bad-module")


def test_findings_need_no_proc(stress):
    hide = ["unshare", "--map-root-user", "--mount", "sh", "-c", 'mount -t tmpfs none /proc && exec "$@"', "sh"]
    if not shutil.which("unshare") or run([*hide, "true"], shim=False).returncode:
        pytest.skip("this machine allows no user namespace in which to hide /proc")
    assert unchanged([*hide, stress, "once"], env=simulated()).codes == BOTH_FINDINGS


@pytest.mark.parametrize("runtime", [None, "13.0", "11.0"], ids=["failures", "fallback", "unseen-fallback"])
def test_any_allocation_of_the_shim_may_fail(runtime, stress, folder):
    command, outcomes = [stress, "once"], set()
    if runtime:
        program = saxpy(*TOO_NEW, runtime=runtime)
        build(built_files([program]), SIMULATOR)
        command = [path_of(program, SIMULATOR), "saxpy"]
    allocator = compile_library(HOSTS / "failing_allocator.c", folder / "liballocator.so")
    bare, helped = (run(command, shim=shim, env=simulated()) for shim in (False, True))
    for first in [*range(0, 400, 3), 10 ** 6]:
        result = run(command, env={**simulated(), "LD_PRELOAD": f"{SHIM}:{allocator}", "FAIL_FROM": first})
        assert (result.returncode, result.stdout) in {(each.returncode, each.stdout) for each in (bare, helped)}, result
        outcomes.add(tuple(result.codes))
    assert {(), tuple(helped.codes)} <= outcomes
