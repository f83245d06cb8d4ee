"""The shim, opened with dlopen by a running program. test_scenarios.py and test_interposition.py also run that way."""

import shutil
import subprocess

import pytest
from support import SHIM, SIMULATOR, compile_c, cuda_include, cudawhy, run, simulated
from support.crashing import driver_program
from support.fake_cuda import BINDINGS, library, program
from support.hanging import BLOCKING
from support.running import environment

TURN_ON = 'if (getenv("SHIM") && !dlopen(getenv("SHIM"), RTLD_NOW)) { puts(dlerror()); return 99; }'
CALL_BY_NAME = 'printf("%d\\n", ((Malloc *)dlsym(dlopen(argv[1], RTLD_NOW), "cudaMalloc"))(NULL, 1));'
# A held finding, which only a failing end prints.
PROBE = 'dlopen("libcudart.so.7.5", RTLD_NOW); dlerror();'


def late(command, env=None, **options):
    """Runs it without and with the dlopen, checks that the program could not tell, and returns the second run."""
    bare = run(command, shim=False, env=env, **options)
    result = run(command, shim="own", env={"SHIM": SHIM, **(env or {})}, **options)
    assert (result.stdout, result.stderr, result.returncode) == (bare.stdout, bare.stderr, bare.returncode), result
    return result


@pytest.mark.parametrize("used_before", ["", 'dlsym(dlopen(NULL, RTLD_NOW), "puts"); dlerror();'], ids=["unused", "used"])
@pytest.mark.parametrize("binding", BINDINGS)
def test_the_loaders_functions_are_taken_however_they_are_bound(binding, used_before, failing, tmp_path):
    app = program(tmp_path / "app", used_before + TURN_ON + CALL_BY_NAME, *BINDINGS[binding])
    late([app, failing]).only("out-of-memory")


@pytest.mark.parametrize("mode", ["RTLD_LAZY", "RTLD_NOW | RTLD_GLOBAL", "RTLD_NOW | RTLD_DEEPBIND"])
def test_the_shim_may_be_opened_in_any_mode(mode, failing, tmp_path):
    late([program(tmp_path / "app", TURN_ON.replace("RTLD_NOW", mode) + CALL_BY_NAME), failing]).only("out-of-memory")


@pytest.mark.parametrize("use", ["cudaMalloc(NULL, 1);", '((Malloc *)dlsym(dlopen("libfailing.so", RTLD_NOW), "cudaMalloc"))(NULL, 1);'])
def test_a_later_library_is_watched_from_its_constructor_on(use, failing, tmp_path):
    plugin = library(tmp_path / "libplugin.so", f"__attribute__((constructor)) static void start(void) {{ {use} }}",
                     "-Wl,--no-as-needed", failing, f"-Wl,-rpath,{tmp_path}")
    late([program(tmp_path / "app", TURN_ON + "return !dlopen(argv[1], RTLD_LAZY);"), plugin]).only("out-of-memory")


def test_an_earlier_library_is_watched_and_may_be_closed_and_opened_again(failing, tmp_path):
    plugin = library(tmp_path / "libplugin.so", "void use(long size) { cudaMalloc(NULL, size); }", failing,
                     f"-Wl,-rpath,{tmp_path}")
    app = program(tmp_path / "app", "void *plugin = dlopen(argv[1], RTLD_LAZY);" + TURN_ON + """
        ((void (*)(long))dlsym(plugin, "use"))(1); dlclose(plugin); printf("%p", dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD));
        ((void (*)(long))dlsym(dlopen(argv[1], RTLD_LAZY), "use"))(-8);""")
    result = late([app, plugin])
    assert result.codes == ["out-of-memory"] * 2 and result.stdout == "(nil)"


def test_a_thread_that_was_running_already_is_watched(failing, tmp_path):
    app = program(tmp_path / "app", "pthread_t other; pthread_mutex_lock(&gate); pthread_create(&other, NULL, work, NULL);"
                  + TURN_ON + "pthread_mutex_unlock(&gate); pthread_join(other, NULL);", failing,
                  before="pthread_mutex_t gate; void *work(void *_) { pthread_mutex_lock(&gate); cudaMalloc(NULL, 1); return _; }")
    late([app]).only("out-of-memory")


@pytest.mark.parametrize("binding", BINDINGS)
@pytest.mark.parametrize("ending", ["return 1;", "_exit(1);", "abort();", "assert(!argc);",
                                    "void (*volatile end)(void) = abort; end();"])
def test_every_failing_end_is_seen(ending, binding, tmp_path):
    app = program(tmp_path / "app", TURN_ON + PROBE + ending, *BINDINGS[binding], before="#include <assert.h>")
    assert [code[:8] for code in late([app], timeout=30).codes] == ["library-"]


def test_a_preloaded_hook_still_gets_its_calls(failing, tmp_path):
    hook = library(tmp_path / "libhook.so", """void *dlopen(const char *name, int flags) {
        if (strstr(name, "failing")) puts("hooked");
        return ((void *(*)(const char *, int))dlsym(RTLD_NEXT, "dlopen"))(name, flags); }""")
    result = run([program(tmp_path / "app", TURN_ON + CALL_BY_NAME), failing], shim="own", env={"SHIM": SHIM, "LD_PRELOAD": hook})
    assert result.only("out-of-memory") and result.stdout == "hooked\n2\n"


@pytest.mark.parametrize("first", ["preloaded", "late"])
@pytest.mark.parametrize("second", ["the same file", "a copy"])
def test_loading_it_again_and_closing_it_does_no_harm(first, second, failing, tmp_path):
    again = SHIM if second == "the same file" else shutil.copy(SHIM, tmp_path / "libcopy.so")
    app = program(tmp_path / "app", "if (dlclose(dlopen(argv[2], RTLD_NOW | RTLD_GLOBAL))) return 9;" + CALL_BY_NAME)
    result = run([app, failing, again], shim=first, env={"CUDAWHY_LEVEL": "note"})
    assert (result.codes, result.stdout, result.returncode) == (["out-of-memory"], "2\n", 0)
    assert [record.get("kind") for record in result.records].count("active") == 1


@pytest.mark.parametrize("title", ["", "memset(environ[0], 0, strlen(environ[0]));"], ids=["plain", "retitled"])
def test_the_library_path_is_the_one_that_the_process_began_with(title, tmp_path):
    cublas = library(tmp_path / "cuda/libcublas.so.9.0", "int cublasCreate_v2;")
    plugin = library(tmp_path / "libplugin.so", "extern int cublasCreate_v2; int *use = &cublasCreate_v2;", cublas)
    change = title or 'setenv("LD_LIBRARY_PATH", argv[2], 1);'
    app = program(tmp_path / "app", change + TURN_ON + "dlopen(argv[1], RTLD_NOW); return !!dlerror();")
    command, env = [app, plugin, cublas.parent], {"LD_LIBRARY_PATH": "/no/such/folder"}
    [finding], [preloaded] = late(command, env).findings, run(command, shim="preloaded", env=env).findings
    assert finding.text == preloaded.text and ("changed inside this process" in finding.text) == (not title)


def test_the_driver_is_not_asked_while_the_loader_is_locked(tmp_path):
    driver = library(tmp_path / "libcuda.so.1", """
        static void *load(void *_) { return dlopen("libm.so.6", RTLD_NOW); }
        int cuInit(unsigned flags) { return 0; }
        int cuDeviceGetCount(int *out) { pthread_t t; pthread_create(&t, NULL, load, NULL); pthread_join(t, NULL); return 3; }""")
    assert late([program(tmp_path / "app", TURN_ON, "-Wl,--no-as-needed", driver)], timeout=30).log == ""


def test_it_takes_little_of_the_room_that_later_libraries_need_for_thread_variables():
    [line] = [line for line in subprocess.check_output(["readelf", "-lW", SHIM], text=True).splitlines() if " TLS " in line]
    assert int(line.split()[5], 16) <= 384


def test_a_driver_that_is_loaded_but_not_started_is_left_so_and_nothing_is_missed(tmp_path):
    app = driver_program(tmp_path, TURN_ON, 'dlopen("libm.so.6", RTLD_NOW); say(cuDeviceGetCount(&count)); start();',
                         "launch(crash, one);", "return cuCtxSynchronize() != 0;")
    result = late([app], simulated(fault="crash:700"))
    assert result.stdout == "3 " and "app.c:3" in result.only("kernel-fault").text


@pytest.mark.parametrize("beginning", [f"start(); {TURN_ON}", f"{TURN_ON} dlopen(argv[0], RTLD_NOLOAD); init(0); start();"],
                         ids=["before", "by-a-kept-address"])
def test_once_cuda_has_started_it_says_so_and_accuses_no_kernel_that_it_happened_to_see(beginning, tmp_path):
    app = driver_program(tmp_path, 'void *driver = dlopen("libcuda.so.1", RTLD_NOW); int (*init)(int) = dlsym(driver, "cuInit");',
                         '__typeof__(cuLaunchKernel) *unseen = dlsym(driver, "cuLaunchKernel");', beginning,
                         "unseen(crash, 2, 1, 1, 64, 1, 1, 0, one, values, 0); launch(other, one);",
                         "return cuCtxSynchronize() != 0;")
    result = late([app], simulated(fault="crash:700", fault_late=1))
    assert result.codes == ["late-start", "kernel-fault"] and result.findings[0].severity == "warning"
    assert "which kernel crashed" in result.findings[0].text and "app.c:4" not in result.findings[1].text
    assert "turn cudawhy on first" in result.findings[1].fixes[0] and "exact" not in result.findings[1].text


@pytest.mark.parametrize("call, code", [("cudaMalloc(&memory, 1UL << 50)", "out-of-memory"), ("cudaSetDevice(7)", "bad-ordinal")])
def test_it_still_explains_the_calls_of_a_shared_runtime(call, code, tmp_path):
    app = compile_c("#include <cuda_runtime_api.h>\n#include <dlfcn.h>\n#include <stdio.h>\n#include <stdlib.h>\n"
                    f"int main(void) {{ void *memory; cudaMalloc(&memory, 8); {TURN_ON} return {call}; }}", tmp_path / "app",
                    f"-I{cuda_include()}", SIMULATOR / "cudart-13.0/libcudart.so.13")
    assert late([app], simulated()).codes == ["late-start", code]


def test_it_does_not_judge_variables_that_changed_after_the_driver_read_them(tmp_path):
    app = driver_program(tmp_path, 'start(); setenv("CUDA_VISIBLE_DEVICES", "0,5", 1);', TURN_ON, "start();")
    assert late([app], simulated()).codes == ["late-start"]


def test_inspect_says_why_it_knows_no_waits(tmp_path):
    app = driver_program(tmp_path, "start();", TURN_ON, "cuInit(0); ready(); pause();", before=BLOCKING)
    with subprocess.Popen([app], env=environment(simulated(), {"SHIM": SHIM}), stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            result = cudawhy("inspect", process.pid, env=simulated())
        finally:
            process.kill()
    assert result.returncode == 2 and "turned on after CUDA had started" in result.stderr, result


def test_a_thread_that_launches_during_the_dlopen_starts_no_partial_record(tmp_path):
    app = driver_program(
        tmp_path, '__typeof__(cuLaunchKernel) *unseen = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuLaunchKernel"); start();',
        "pthread_t other_thread; pthread_create(&other_thread, NULL, keep_busy, NULL); while (!laps) {}", TURN_ON,
        "stop = 1; pthread_join(other_thread, NULL); unseen(crash, 2, 1, 1, 64, 1, 1, 0, one, values, 0); launch(other, one);",
        "return cuCtxSynchronize() != 0;",
        before="volatile int laps, stop; void *keep_busy(void *_) { cuCtxSetCurrent(context); "
               "for (; !stop; laps++) { launch(work, two); cuStreamSynchronize(two); } return _; }")
    for _ in range(20):
        result = late([app], simulated(fault="crash:700", fault_late=1))
        assert result.codes == ["late-start", "kernel-fault"] and "launched" not in result.findings[1].facts, result


def test_a_worker_that_turns_it_on_learns_that_its_parent_had_started_cuda(tmp_path):
    app = driver_program(tmp_path, "start(); if (fork()) return wait(NULL) < 0;", TURN_ON, "return cuInit(0);")
    late([app], simulated()).only("fork-after-init")


@pytest.mark.parametrize("first", ["", "7"])
def test_it_doubts_a_variable_that_an_unseen_start_may_not_have_read(first, tmp_path):
    app = driver_program(tmp_path, 'cuInit(0); setenv("CUDA_VISIBLE_DEVICES", "7", 1);', TURN_ON, "return cuInit(0);")
    finding = late([app], {**simulated(), "CUDA_VISIBLE_DEVICES": first}).only("visible-devices")
    assert ("unless" in finding.facts) == (first != "7")


def test_it_owns_up_when_a_library_finds_no_room_for_its_thread_variables(tmp_path):
    greedy = library(tmp_path / "libgreedy.so", "__thread char room[1 << 16]; char *use(void) { return room; }", "-ftls-model=initial-exec")
    app = program(tmp_path / "app", TURN_ON + "dlopen(argv[1], RTLD_NOW); puts(dlerror());")
    assert "libgreedy.so" in late([app, greedy]).only("late-start").summary and run([app, greedy], shim="preloaded").log == ""
