"""Checks that an installed cudawhy does its job, away from the checkout."""

from .compiling import compile_c
from .gpu_files import fatbin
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


def assert_it_works(prefix, folder):
    assert [pattern for pattern in FILES if not list(prefix.glob(pattern))] == []
    program = compile_c(LOAD_MODULE, folder / "load", f"-I{cuda_include()}", SIMULATOR / "libcuda.so.1")
    (folder / "old.fatbin").write_bytes(fatbin("sm_35"))
    for arguments, status in [(["run", program], 209), (["check", "--gpu", "H100"], 1)]:
        result = run([prefix / "bin/cudawhy", *arguments, "old.fatbin"], shim=False, env=simulated(), cwd=folder)
        said = result.stdout + result.stderr
        assert result.returncode == status and "error[no-kernel-image]: old.fatbin" in said, result
    explained = run([prefix / "bin/cudawhy", "explain", "209"], shim=False, cwd=folder)
    assert "no-kernel-image" in explained.stdout, explained
