"""`cudawhy run`: its options, and what it reports. test_run_like_the_program.py covers the rest."""

import json
import os
import shutil
import signal
import sys
from pathlib import Path

import pytest
from support import CLI, SHIM, compile_c, compile_library, cudawhy, run
from support.libraries import nvidia_library

MAIN = "int main(void) { return 0; }"


def variables(*options, command=CLI, **env):
    result = run([command, "run", *options, "env"], shim=False, env=env)
    assert result.returncode == 0 and "cannot be preloaded" not in result.stderr, result
    return dict(line.split("=", 1) for line in result.stdout.splitlines() if "=" in line)


def test_each_flag_sets_its_variable(tmp_path):
    seen = variables("--log", tmp_path / "%p.log", "--json", "--level=error", "--fallback", "OFF", "--annotate",
                     "--expect", "cudnn=9.1", "--expect", "nccl=2", "--ignore", "ptx-jit", "--")
    expected = {"LOG": f"{tmp_path}/%p.log", "FORMAT": "json", "LEVEL": "error", "FALLBACK": "OFF", "ANNOTATE": "1",
                "EXPECT": "cudnn=9.1,nccl=2", "IGNORE": "ptx-jit"}
    assert {name: seen[f"CUDAWHY_{name}"] for name in expected} == expected


def test_existing_preload_is_kept_and_the_shim_added_once(tmp_path):
    other = compile_library("int unused;", tmp_path / "libother.so")
    assert variables(LD_PRELOAD=other)["LD_PRELOAD"] == f"{other}:{SHIM}"
    assert variables(CLI, "run")["LD_PRELOAD"] == str(SHIM)


@pytest.mark.parametrize("prefix, folder", [("usr", "lib"), ("usr", "lib64/cudawhy"), ("my tools", "bin")])
def test_installed_shim_is_found(tmp_path, prefix, folder):
    for file, place in ((CLI, "bin"), (SHIM, folder)):
        (tmp_path / prefix / place).mkdir(parents=True, exist_ok=True)
        shutil.copy(file, tmp_path / prefix / place)
    result = run([tmp_path / prefix / "bin/cudawhy", "run", "cat", "/proc/self/maps"], shim=False)
    assert f"{tmp_path}/{prefix}/{folder}/libcudawhy.so" in result.stdout, result


def test_missing_shim_is_named(tmp_path):
    result = run([shutil.copy(CLI, tmp_path), "run", "true"], shim=False)
    assert result.returncode == 2 and "libcudawhy.so is neither in" in result.stderr


@pytest.mark.parametrize("arguments, status, phrase", [
    ([], 2, "needs a command"), (["--level", "loud", "true"], 2, "set CUDAWHY_LEVEL to off, error"),
    (["--expect", "cudnn=x", "true"], 2, "'x' is not a version"), (["--ignore", "ptx-jot", "true"], 2, "ptx-jit"),
    (["--lod", "true"], 2, "--lod is not an option"), (["-xy", "true"], 2, "-x is not an option"),
    (["--log"], 2, "--log needs a value"), (["no-such-program"], 127, "no such program"),
    (["python train.py --rate=1"], 127, "without quotes"),
    (["A=1", "true"], 127, "set variables before"), (["/"], 126, "Permission denied")])
def test_bad_input_is_refused_with_its_cause(arguments, status, phrase):
    result = cudawhy("run", *arguments)
    assert result.returncode == status and phrase in result.stderr, result


def test_streams_arguments_and_status_pass_through():
    result = cudawhy("run", "sh", "-c", 'cat; echo "$1" >&2; exit 127', "sh", "--level", stdin="typed")
    assert (result.stdout, result.stderr, result.returncode) == ("typed", "--level\n", 127)
    assert cudawhy("run", "sh", "-c", "kill -TERM $$").returncode == -signal.SIGTERM


def test_program_that_the_loader_refuses_is_explained(tmp_path):
    runtime = nvidia_library(tmp_path / "cuda/lib64", "libcudart.so.7.5")
    app = compile_c(MAIN, tmp_path / "app", "-Wl,--no-as-needed", runtime)
    env = {"CUDA_HOME": tmp_path / "cuda"}
    result = cudawhy("run", app, env=env)
    assert result.returncode == 127 and "error[library-off-path]: app needs libcudart.so.7.5" in result.stderr
    cudawhy("run", "--json", "--log", "found.log", app, env=env, cwd=tmp_path)
    assert json.loads((tmp_path / "found.log").read_text())["code"] == "library-off-path"
    assert "library-off-path" in run(["sh", "-c", '"$0" run "$1" <&- >&-', CLI, app], shim=False, env=env).stderr
    assert "cudawhy" not in cudawhy("run", "--ignore", "library-off-path", app, env=env).stderr.replace(str(tmp_path), "")


def test_library_in_a_folder_that_only_the_real_loader_knows_is_not_called_missing(tmp_path):
    library = nvidia_library(tmp_path / "lib/glibc-hwcaps/x86-64-v2", "libcudart.so.7.5")
    app = compile_c(MAIN, tmp_path / "app", "-Wl,--no-as-needed", library, f"-Wl,-rpath,{tmp_path}/lib")
    if run([app], shim=False).returncode:
        pytest.skip("this loader does not search glibc-hwcaps/x86-64-v2")
    result = cudawhy("run", app)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("binding, called, status", [("lazy", False, 0), ("lazy", True, 127), ("now", False, 127)])
def test_missing_function_is_explained_only_if_the_loader_misses_it(tmp_path, binding, called, status):
    new = nvidia_library(tmp_path / "new", "libcublas.so.7.5", source="void cublasNewer(void) {}")
    nvidia_library(tmp_path / "old", "libcublas.so.7.5")
    app = compile_c("void cublasNewer(void); int main(int count, char **words) { if (count > 1) cublasNewer(); }",
                    tmp_path / "app", new, f"-Wl,-z,{binding}")
    result = cudawhy("run", app, *["call"] * called, env={"LD_LIBRARY_PATH": tmp_path / "old"})
    assert (result.returncode, result.stderr.count("cudawhy: error[")) == (status, status // 127), result


def test_library_that_is_preloaded_is_not_blamed_for_the_programs_own_status(tmp_path):
    runtime = nvidia_library(tmp_path / "away", "libcudart.so.7.5")
    app = compile_c("int main(void) { return 127; }", tmp_path / "app", "-Wl,--no-as-needed", runtime)
    result = cudawhy("run", app, env={"LD_PRELOAD": runtime})
    assert (result.returncode, result.stderr) == (127, "")


def test_program_for_another_processor_is_explained(tmp_path):
    app = compile_c(MAIN, tmp_path / "app")
    contents = bytearray(app.read_bytes())
    contents[18:20] = b"\xff\x7f"
    app.write_bytes(contents)
    result = cudawhy("run", app)
    assert result.returncode == 126 and "error[host-abi]" in result.stderr


@pytest.mark.parametrize("text, status, phrase", [("#!/bin/sh\r\ntrue\r\n", 127, "Windows line endings"),
                                                  ("#! /no/python -u\n", 127, "/no/python, does not exist"),
                                                  ("echo plain >&2\n", 0, "plain")])
def test_scripts(tmp_path, text, status, phrase):
    script = tmp_path / "start"
    script.write_bytes(text.encode())
    script.chmod(0o755)
    result = cudawhy("run", script)
    assert result.returncode == status and phrase in result.stderr, result


def test_what_was_held_is_shown_after_a_crash(tmp_path):
    opener = compile_c(Path(__file__).parent / "fixtures/open_libraries.c", tmp_path / "opener")
    crash = cudawhy("run", opener, "libcudart.so.7.5", "crash", cwd=tmp_path)
    assert crash.returncode == -signal.SIGSEGV and crash.stderr.count("opener needs libcudart.so.7.5") == 1, crash
    other = nvidia_library(tmp_path, "libcudart.so.8.0")
    assert cudawhy("run", opener, "libcudart.so.7.5", other, "crash", cwd=tmp_path).stderr == ""


def test_what_was_held_is_shown_after_the_crash_of_what_a_script_became(tmp_path):
    opener = compile_c(Path(__file__).parent / "fixtures/open_libraries.c", tmp_path / "opener")
    crash = cudawhy("run", "sh", "-c", 'exec "$0" libcudart.so.7.5 crash', opener, cwd=tmp_path)
    assert crash.stderr.count("opener needs libcudart.so.7.5") == 1, crash


@pytest.mark.parametrize("end", ["os.kill(os.getpid(), 15)", "os.kill(os.getpid(), 9)",
                                 "os.execlp('sh', 'sh', '-c', 'kill -SEGV $$')",
                                 "os.fork() or os.kill(os.getpid(), 11); os.wait(); os._exit(0)"],
                         ids=["terminated", "killed", "another-program-crashes", "a-child-crashes"])
def test_what_was_held_is_not_shown_after_any_other_end(end, tmp_path):
    script = f"import ctypes, os\ntry: ctypes.CDLL('libcudart.so.7.5')\nexcept OSError: {end}"
    assert cudawhy("run", sys.executable, "-c", script, cwd=tmp_path).stderr == ""


@pytest.mark.parametrize("linkage", ["-static", "-static-pie"])
def test_static_program_runs_with_a_warning(tmp_path, linkage):
    result = cudawhy("run", compile_c(MAIN, tmp_path / "app", linkage))
    assert result.returncode == 0 and "linked statically" in result.stderr


def test_set_uid_program_runs_with_a_warning(tmp_path):
    if os.getuid() != 0 or os.statvfs(tmp_path).f_flag & os.ST_NOSUID:
        pytest.skip("making a set-uid program of another user needs root, and a mount that allows them")
    app = compile_c(MAIN, tmp_path / "app")
    os.chown(app, 65534, 65534)
    app.chmod(0o4755)
    assert "is set-uid" in cudawhy("run", app).stderr
