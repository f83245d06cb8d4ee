"""Processes that never use CUDA: the shim makes no system call as they end, leaks nothing, and idles under musl."""

import re
import subprocess

import pytest
from support import CLI, SHIM, run
from support.fake_cuda import PRELUDE, library, program, unchanged

ONLY_EXIT = """
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
void allow_only_exit(void) {
    struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_exit_group, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW), BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS)};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}))
        _exit(99);
}"""
USES_THE_LOADER = """dlopen("libabsent.so", RTLD_NOW); int misses = !!dlerror();
    void *plugin = dlopen(argv[1], RTLD_NOW); dlsym(plugin, "cursor"); misses += !!dlerror() + !!dlerror();"""


@pytest.fixture
def plugin(tmp_path):
    return library(tmp_path / "libplugin.so", "int answer = 42;")


@pytest.mark.parametrize("ending", ["_exit(3);", "exit(3);", "return 3;", "quick_exit(3);"])
@pytest.mark.parametrize("prefix", [[], [CLI, "run"]], ids=["preloaded", "run"])
def test_the_end_takes_no_system_call(ending, prefix, plugin, tmp_path):
    app = program(tmp_path / "app", f"{USES_THE_LOADER} allow_only_exit(); {ending}", before=ONLY_EXIT)
    assert run([*prefix, app, plugin], shim=not prefix).returncode == 3


def test_nor_does_the_end_of_a_forked_child(plugin, tmp_path):
    body = "int status; if (!fork()) { allow_only_exit(); exit(3); } wait(&status); return WEXITSTATUS(status);"
    assert unchanged([program(tmp_path / "app", USES_THE_LOADER + body, before=ONLY_EXIT), plugin]).returncode == 3


@pytest.mark.parametrize("early", ["", 'dlsym(RTLD_DEFAULT, "absent");'], ids=["plain", "error-left-by-a-constructor"])
def test_valgrind_finds_what_it_would_have(early, plugin, tmp_path):
    first = library(tmp_path / "libfirst.so", f"__attribute__((constructor)) static void start(void) {{ {early} }}")
    body = USES_THE_LOADER + 'dlopen("libm.so.6", RTLD_NOW | RTLD_DEEPBIND); dlopen(argv[2], RTLD_NOW); dlerror(); dlclose(plugin); if (!fork()) return 0; wait(NULL);'
    helper = library(tmp_path / "away/libhelper.so", "int helper;")
    broken = library(tmp_path / "libbroken.so", "int unused;", "-Wl,--no-as-needed", helper)
    command = ["valgrind", "--leak-check=full", "--show-leak-kinds=all", "--errors-for-leak-kinds=all", "--track-fds=yes",
               program(tmp_path / "app", body, "-Wl,--no-as-needed", first), plugin, broken]

    def verdict(shim):
        report = run(command, shim=shim, env={"LD_LIBRARY_PATH": tmp_path}).stderr
        return [re.sub(r"==\d+==|0x\w+", "", line) for line in report.splitlines()
                if not re.search(r"total heap usage|(at|by) 0x", line)]
    assert verdict(shim=True) == verdict(shim=False) and "ERROR SUMMARY" in verdict(shim=False)[-1]


def test_helgrind_finds_no_lock_held_under_run(tmp_path):
    assert run([CLI, "run", "valgrind", "--tool=helgrind", "--error-exitcode=9", "true"], shim=False).returncode == 0


def test_thread_sanitizer_finds_no_race_with_the_loader(plugin, tmp_path):
    helper = library(tmp_path / "away/libhelper.so", "int helper;")
    broken = [library(tmp_path / f"libbroken{i}.so", "int unused;", "-Wl,--no-as-needed", helper) for i in range(2)]
    before = "void *churn(void *path) { for (int i = 0; i < 300; i++) dlclose(dlopen(path, RTLD_NOW)); return NULL; }"
    body = """pthread_t thread; pthread_create(&thread, NULL, churn, argv[1]);
        for (int i = 2; i < argc; i++) { usleep(2000); dlopen(argv[i], RTLD_NOW); dlerror(); } pthread_join(thread, NULL);"""
    app = program(tmp_path / "app", body, "-fsanitize=thread", before=before)
    assert unchanged(["setarch", "-R", app, plugin, *broken]).returncode == 0


def test_the_c_library_may_be_preloaded_ahead_of_the_shim():
    assert run(["sh", "-c", "exit 5"], env={"LD_PRELOAD": f"libc.so.6:{SHIM}"}).returncode == 5


def test_an_error_that_a_constructor_left_is_still_there_for_main(tmp_path):
    first = library(tmp_path / "libfirst.so",
                    '__attribute__((constructor)) static void start(void) { dlopen("libabsent.so", RTLD_NOW); }')
    app = program(tmp_path / "app", 'puts(dlerror()); printf("%p", dlerror());', "-Wl,--no-as-needed", first)
    assert "libabsent.so" in unchanged([app]).stdout


def musl(output, source, *flags):
    subprocess.run(["musl-gcc", "-D_GNU_SOURCE", "-xc", "-", "-xnone", "-o", output, *flags], input=PRELUDE + source,
                   text=True, check=True)
    return output


@pytest.mark.parametrize("ending, status", [("return 5;", 5), ("_exit(127);", 127), ("abort();", -6), ("assert(!argc);", -6)])
def test_under_musl_the_shim_does_nothing(ending, status, tmp_path):
    cuda = musl(tmp_path / "libcudart.so", "int cudaMalloc(void **out, size_t size) { return 2; }", "-shared", "-fPIC")
    app = musl(tmp_path / "app", f"""#include <assert.h>
        int main(int argc, char **argv) {{ Dl_info info; printf("%p\\n", dlerror());
            dlopen("libcuda.so.1", RTLD_NOW); puts(dlerror());
            void *handle = dlopen(argv[1], RTLD_NOW); Malloc *allocate = dlsym(handle, "cudaMalloc"); dladdr(allocate, &info);
            printf("%d %s %d\\n", allocate(NULL, -8), info.dli_sname, dlclose(handle)); fflush(stdout); {ending} }}""")
    result = unchanged([app, cuda], env={"CUDAWHY_LEVEL": "debug"}, cwd=tmp_path)
    assert (result.returncode, result.log) == (status, "") and "2 cudaMalloc 0" in result.stdout
    through_run = run([CLI, "run", app, cuda], shim=False, cwd=tmp_path)
    assert (through_run.returncode, through_run.stdout, through_run.stderr) == (status, result.stdout, result.stderr)


def test_no_import_of_the_shim_can_stop_a_loader_that_lacks_it():
    imports = subprocess.check_output(["nm", "--dynamic", "--undefined-only", SHIM], text=True)
    assert {line.split()[0] for line in imports.splitlines()} <= {"w", "v"} and "dlvsym" in imports
