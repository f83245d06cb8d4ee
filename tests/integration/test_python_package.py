"""cudawhy.enable() and %load_ext cudawhy, on real interpreters and notebook kernels. test_routes.py installs the wheel."""

import shutil

import pytest
from support import ROOT, SHIM, compile_library, fetch, run, simulated
from support.packages import HEADLINE, LOAD_IN_PYTHON, run_cells, write_old_fatbin

ENABLE = "import cudawhy; cudawhy.enable()\n"
WORKERS = f"""
import multiprocessing, subprocess, sys

def work():
    exec({LOAD_IN_PYTHON!r}, {{}})

if __name__ == "__main__":
    import cudawhy
    cudawhy.enable(log="workers.log")
    if sys.argv[1] == "subprocess":
        subprocess.run([sys.executable, "-c", "import os; os.chdir('..');" + {LOAD_IN_PYTHON!r}], cwd="site")
    else:
        worker = multiprocessing.get_context(sys.argv[1]).Process(target=work)
        worker.start(), worker.join()
"""


def install(folder):
    shutil.copy(SHIM, shutil.copytree(ROOT / "packaging/python/cudawhy", folder / "cudawhy"))
    return {**simulated(), "PYTHONPATH": folder}


@pytest.fixture
def env(tmp_path):
    write_old_fatbin(tmp_path)
    return install(tmp_path / "site")


@pytest.fixture
def python(env, tmp_path):
    def python(source, *arguments, release="3.12", shim=False, **variables):
        (tmp_path / "app.py").write_text(source)
        command = [fetch(f"python-{release}") / "bin/python", "app.py", *arguments]
        return run(command, shim=shim, env={**env, **variables}, cwd=tmp_path)

    return python


@pytest.mark.parametrize("release", ["3.9", "3.14", "3.14t"])
def test_the_finding_is_that_of_a_preloaded_shim(python, release):
    late = python(ENABLE + LOAD_IN_PYTHON, release=release, shim="own").only("no-kernel-image")
    preloaded = python("\n" + LOAD_IN_PYTHON, release=release, shim="preloaded").only("no-kernel-image")
    assert (late.text, late.at) == (preloaded.text, preloaded.at) and "app.py:6" in late.at


def test_importing_it_does_nothing_and_enabling_it_prints_nothing(python):
    result = python("import cudawhy; print('libcudawhy' in open('/proc/self/maps').read(), cudawhy.enable())")
    assert (result.stdout, result.stderr) == ("False True\n", "")


@pytest.mark.parametrize("shim", [False, "preloaded"])
def test_a_second_call_changes_the_settings_and_loads_no_second_copy(python, shim, tmp_path):
    result = python("import cudawhy, os, pathlib\n"
                    "cudawhy.enable(level='off', ignore=['no-kernel-image', 'ptx-jit'])\n"
                    "cudawhy.enable(level=' Warning ', ignore=[], log=pathlib.Path('new.log'), format='text')\n"
                    "print(len({line.split()[-1] for line in open('/proc/self/maps') if 'libcudawhy' in line}),\n"
                    "      os.environ['LD_PRELOAD'].count('libcudawhy'))" + LOAD_IN_PYTHON, shim=shim)
    assert result.stdout == "1 1\n" and (tmp_path / "new.log").read_text().count(HEADLINE) == 1, result


def test_annotation_reaches_the_exception(python):
    result = python("import cudawhy; cudawhy.enable(annotate=True)" + LOAD_IN_PYTHON.replace(
        'raise RuntimeError(f"error {status}")',
        "text = ctypes.c_char_p(); driver.cuGetErrorString(status, ctypes.byref(text)); print(text.value)"))
    assert "old.fatbin has no GPU code" in result.stdout, result


def test_a_bad_value_gets_one_warning_and_the_default_and_reaches_no_child(python):
    result = python("import cudawhy, os; cudawhy.enable(level='loud', fallback=False); os.system('true')" + LOAD_IN_PYTHON, shim="own")
    assert result.codes == ["bad-setting", "no-kernel-image"] and "loud" in result.findings[0].summary


def test_it_says_when_it_is_too_late_for_exact_crashes(python):
    result = python(ENABLE + "import ctypes; ctypes.CDLL('libcuda.so.1').cuInit(0); cudawhy.enable(crash='exact')", shim="own")
    assert "cannot change once CUDA has started" in result.only("bad-setting").summary


def test_a_relative_log_stays_where_it_was(python, tmp_path):
    python("import cudawhy, os; os.chdir('site'); cudawhy.enable(); os.chdir('..')" + LOAD_IN_PYTHON, shim="preloaded",
           CUDAWHY_LOG="relative.log")
    assert "no-kernel-image" in (tmp_path / "relative.log").read_text()


def test_its_own_change_to_the_library_path_is_not_laid_to_the_program(python, tmp_path):
    result = python(ENABLE + "import ctypes; ctypes.CDLL('libcudart.so.7.5')", shim="own", **install(tmp_path / "my site"))
    assert "changed inside" not in result.findings[0].text


def test_a_library_that_cannot_be_loaded_does_not_stop_the_program(python, tmp_path):
    (tmp_path / "site/cudawhy/libcudawhy.so").write_text("damaged")
    result = python("import cudawhy, os; print(cudawhy.enable(), 'LD_PRELOAD' in os.environ)")
    assert result.stdout == "False False\n" and "app.py:1: RuntimeWarning: cudawhy is off: " in result.stderr, result


def test_an_older_release_that_is_preloaded_is_left_in_charge(python, tmp_path):
    older = compile_library("int cudawhy_shim_expect(const char *versions) { return 1; }", tmp_path / "libolder.so")
    result = python("import cudawhy; print(cudawhy.enable())", LD_PRELOAD=older)
    assert result.stdout == "False\n" and "an older release" in result.stderr, result


@pytest.mark.parametrize("folder", ["site", "my site"])
@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver", "subprocess"])
def test_later_workers_are_watched(python, method, folder, tmp_path):
    elsewhere = {} if folder == "site" else install(tmp_path / folder)
    result = python(WORKERS, method, **elsewhere)
    assert (tmp_path / "workers.log").read_text().count(HEADLINE) == 1 and "ld.so" not in result.stderr, result


KERNELS = {"6": ("6",), "7": ("7",), "without-capture": ("6", "--IPKernelApp.capture_fd_output=False")}


@pytest.fixture(params=KERNELS)
def notebook(request, env, tmp_path):
    release, *options = KERNELS[request.param]
    python = fetch(f"ipykernel-{release}") / "bin/python"
    return lambda *cells, **variables: run_cells(python, cells, *options, env={**env, **variables}, cwd=tmp_path)


def test_the_finding_is_in_each_cell_that_fails_and_in_no_other(notebook):
    shown = notebook("%load_ext cudawhy", LOAD_IN_PYTHON, "print(1)", "1 / 0", "%reload_ext cudawhy", LOAD_IN_PYTHON)
    assert [cell.count(HEADLINE) for cell in shown] == [0, 1, 0, 0, 0, 1], shown
    assert (shown[0], shown[2]) == ("", "1\n") and "RuntimeError: error 209" in shown[1]


def test_with_a_log_the_cell_shows_it_too(notebook, tmp_path):
    shown = notebook("import cudawhy; cudawhy.enable(log='cells.log')", LOAD_IN_PYTHON)
    assert shown[1].count(HEADLINE) == (tmp_path / "cells.log").read_text().count(HEADLINE) == 1, shown


def test_the_cell_and_the_statement_are_named(notebook):
    shown = notebook("%load_ext cudawhy", LOAD_IN_PYTHON, f"exec(compile({LOAD_IN_PYTHON!r}, 'other.py', 'exec'))")
    assert "is line 4 of In[2]: status = driver.cuModuleLoad(" in shown[1] and " is line " not in shown[2], shown


@pytest.mark.parametrize("failure", ["assert has_gpu", "raise SystemExit('no GPU')", "%run fails.py",
                                     "raise RuntimeError('no model') from RuntimeError('CUDA is absent')"])
def test_a_held_finding_waits_for_a_failure_that_is_about_the_gpu(failure, env, tmp_path):
    (tmp_path / "fails.py").write_text("raise RuntimeError('no GPU')")
    probe = "import ctypes\ntry: has_gpu = ctypes.CDLL('libcudart.so.7.5')\nexcept OSError: has_gpu = False"
    others = ["has_gpus", "gpus = 1 / 0", "open('/no/gpu01/cuda.csv')", "ctypes.CDLL('/opt/cuda/libcurl.so.99')"]
    shown = run_cells(fetch("ipykernel-7") / "bin/python", ["%load_ext cudawhy", probe, *others, failure, failure], env=env, cwd=tmp_path)
    assert [cell.count("[library-") for cell in shown] == [0] * 6 + [1, 1], shown


@pytest.mark.parametrize("release", ["6", "7"])
def test_a_finding_reaches_the_cell_that_kills_the_kernel(release, env, tmp_path):
    aborting = compile_library("void abort(void); void give_up(void) { abort(); }", tmp_path / "libaborting.so")
    cell = ENABLE + LOAD_IN_PYTHON.replace('raise RuntimeError(f"error {status}")', f"ctypes.CDLL('{aborting}').give_up()")
    [shown] = run_cells(fetch(f"ipykernel-{release}") / "bin/python", [cell], env=env, cwd=tmp_path)
    assert HEADLINE in shown


def test_a_failed_import_is_explained_each_time(notebook, tmp_path):
    cublas = compile_library("int cublasCreate_v2;", tmp_path / "libcublas.so.9.0")
    compile_library("extern int cublasCreate_v2; int *use = &cublasCreate_v2;", tmp_path / "site/extension.so", cublas)
    cublas.unlink()
    shown = notebook("%load_ext cudawhy", "import extension", "import extension")
    assert [cell.count("[library-") for cell in shown] == [0, 1, 1], shown


def test_the_cell_says_when_cuda_had_started(notebook):
    shown = notebook("import ctypes; ctypes.CDLL('libcuda.so.1').cuInit(0)", "%load_ext cudawhy", "pass")
    assert [cell.count("warning[late-start]") for cell in shown] == [0, 1, 0], shown


def test_ipython_in_a_terminal_shows_it_once(env, tmp_path):
    (tmp_path / "cells.ipy").write_text(LOAD_IN_PYTHON)
    result = run([fetch("ipykernel-7") / "bin/ipython", "--ext", "cudawhy", "cells.ipy"], shim=False, cwd=tmp_path,
                 env={**env, "IPYTHONDIR": tmp_path})
    assert (result.stdout + result.stderr).count(HEADLINE) == 1, result
