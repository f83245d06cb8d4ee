"""Checks that an installed cudawhy does its job, away from the checkout."""

from .compiling import compile_c
from .packages import HEADLINE, write_old_fatbin
from .paths import cuda_include
from .running import run
from .simulator import SIMULATOR, simulated

LOAD_MODULE = """
#include <cuda.h>
int main(int argc, char **argv) {
    CUcontext context; CUmodule module;
    cuInit(0); cuDevicePrimaryCtxRetain(&context, 0); cuCtxSetCurrent(context);
    return cuModuleLoad(&module, argv[1]);
}
"""
FILES = ["bin/cudawhy", "include/cudawhy/cudawhy.h", "lib*/libcudawhy.so", "lib*/cmake/cudawhy/cudawhy-config.cmake",
         "share/man/man1/cudawhy.1*", "share/bash-completion/completions/cudawhy", "share/doc/cudawhy/LICENSE",
         "share/doc/cudawhy/installing.md"]


def output_of(*command, **options):
    result = run(command, shim=False, timeout=3600, **options)
    assert result.returncode == 0, result
    return result.stdout


def load_program(folder):
    """Its argument is a file of GPU code, such as the old.fatbin that this writes."""
    write_old_fatbin(folder)
    return compile_c(LOAD_MODULE, folder / "load", f"-I{cuda_include()}", SIMULATOR / "libcuda.so.1")


def assert_it_works(prefix, folder):
    assert [pattern for pattern in FILES if not list(prefix.glob(pattern))] == []
    assert_the_command_works(prefix / "bin/cudawhy", folder)


def assert_the_command_works(command, folder):
    program = load_program(folder)
    for arguments, status in [(["run", program], 209), (["check", "--gpu", "H100"], 1)]:
        result = run([command, *arguments, "old.fatbin"], shim=False, env=simulated(), cwd=folder)
        said = result.stdout + result.stderr
        assert result.returncode == status and HEADLINE in said, result
    explained = run([command, "explain", "209"], shim=False, cwd=folder)
    assert "no-kernel-image" in explained.stdout, explained
