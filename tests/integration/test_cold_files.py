"""What a diagnosis reads from disk. On a cluster, every failing rank reads it from the same file server."""

import os
import resource

import pytest
from support import SIMULATOR, cuda_include, run, simulated
from support.fake_cuda import library, program
from support.gpu_files import fatbin

FATBINS = 160
MANY_FATBINS = r"""__asm__(
    ".section .nvFatBinSegment,\"aw\"\n .balign 8\n .globl wrappers\n wrappers:\n"
    ".rept %d\n"
    ".section .nv_fatbin,\"a\"\n .balign 8\n 1: .incbin \"%s\"\n"
    ".section .nvFatBinSegment\n .long 0x466243b1, 1\n .quad 1b, 0\n"
    ".endr\n .text");"""
LOOK_UP_A_KERNEL = """
    CUcontext context; CUlibrary code; CUkernel kernel;
    cuInit(0); cuDevicePrimaryCtxRetain(&context, 0); cuCtxSetCurrent(context);
    cuLibraryLoadData(&code, dlsym(dlopen(argv[1], RTLD_NOW), "wrappers"), 0, 0, 0, 0, 0, 0);
    return cuLibraryGetKernel(&kernel, code, "saxpy") != 0;"""


def run_cold(command, file, **options):
    """Also gives the bytes that the command read from disk."""
    with file.open("rb") as opened:
        os.fsync(opened.fileno())
        os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_inblock
    result = run(command, **options)
    return result, 512 * (resource.getrusage(resource.RUSAGE_CHILDREN).ru_inblock - before)


def test_counting_a_files_fatbins_reads_little_but_their_headers(tmp_path):
    (tmp_path / "one.fatbin").write_bytes(fatbin("sm_60 sm_70 sm_75 sm_80", padding=128 << 10))
    large = library(tmp_path / "liblarge.so", MANY_FATBINS % (FATBINS, tmp_path / "one.fatbin"))
    host = program(tmp_path / "app", LOOK_UP_A_KERNEL, f"-I{cuda_include()}", SIMULATOR / "libcuda.so.1",
                   before="#include <cuda.h>")
    size = large.stat().st_size
    if run_cold(["cksum", large], large, shim=False)[1] < size:
        pytest.skip("this file system does not drop a file from its cache, or does not count reads")

    _, bare = run_cold([host, large], large, env=simulated(), shim=False)
    result, shimmed = run_cold([host, large], large, env=simulated())

    assert "liblarge.so has no GPU code" in result.only("no-kernel-image").text
    assert shimmed - bare < size / 4
