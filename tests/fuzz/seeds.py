"""Writes sound inputs for each fuzz target to start from. usage: python3 -m fuzz.seeds FOLDER"""

import bz2
import gzip
import json
import lzma
import struct
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from support import compile_library, nvcc
from support.gpu_files import fatbin, host_file, tarred, zipped
from support.images import HardLink, Link, configuration, layer, oci_files
from support.logs import finding, lines, machine

SMALL = ["-nostdlib", "-s", "-Wl,-z,noseparate-code,-z,max-page-size=16,-z,norelro"]


def gpu_code(folder):
    """Real PTX, a cubin, and fatbins of both in each compression."""
    (folder / "k.cu").write_text('extern "C" __global__ void fill(int *out) { *out = 1; }')
    tools = nvcc().parent
    images = ["--image3=kind=elf,sm=90,file=k.cubin", "--image3=kind=ptx,sm=90,file=k.ptx"]
    for command in ([nvcc(), "-arch=sm_90", "-ptx", "k.cu"],
                    [tools / "ptxas", "-arch=sm_90", "k.ptx", "-o", "k.cubin"],
                    [tools / "fatbinary", "--create=k.zstd", "--compress-all", *images],
                    [tools / "fatbinary", "--create=k.lz4", "--compress-all", "--compress-mode=speed", *images],
                    [tools / "fatbinary", "--create=k.jit", images[1]]):
        subprocess.run(command, cwd=folder, check=True)
    return [(folder / f"k.{kind}").read_bytes() for kind in ("ptx", "cubin", "zstd", "lz4", "jit")] + [
        fatbin("sm_35 compute_70"), fatbin("sm_90a sm_100f lto_80 compute_100f", version="9.0"), fatbin("sm_52", kernel="")]


def host_code(folder, fatbins):
    """An object and libraries, with fatbins, a wrapper, a RUNPATH and symbol versions."""
    runtime = compile_library("void cudaFree(void) {}", folder / "libcudart.so.12", "-Wl,--default-symver", *SMALL)
    wrapper = folder / "wrapper.c"
    wrapper.write_text('extern char __start_code[]; void cudaFree(void); void use(void) { cudaFree(); }\n'
                       '__attribute__((section("code"))) char bytes[8];\n'
                       '__attribute__((section(".nvFatBinSegment"))) struct { int magic, version; void *at, *parts; }'
                       ' wrapper = {0x466243b1, 2, __start_code};')
    flags = [wrapper, runtime, "-Wl,-rpath,$ORIGIN/../lib,--default-symver", *SMALL]
    files = [runtime, host_file(folder / "k.o", fatbins[0]),
             host_file(folder / "libk.so", *fatbins[:2], data=fatbins[2], flags=flags)]
    subprocess.run(["ar", "rcD", "libk.a", "k.o"], cwd=folder, check=True)
    return [file.read_bytes() for file in [*files, folder / "libk.a"]]


def loader_cache():
    names = b"libcudart.so.12\0/usr/lib/libcudart.so.12\0"
    start = 48 + 24
    return (b"glibc-ld.so.cache1.1" + struct.pack("<IIB3xI12x", 1, len(names), 2, 0) +
            struct.pack("<iIIIQ", 0x303, start, start + 16, 0, 0) + names)


def archives(library, small):
    lower = {"lib/k.fatbin": small, "lib/libk.so": library, "etc/ld.so.conf": b"/lib\n", "lib64": Link("lib"), "k": HardLink("lib/libk.so")}
    layers = {"a/layer.tar": layer(lower), "b/layer.tar": tarred({"lib64/.wh.k.fatbin": b""}, "gz")}
    # Without digests, a changed layer is still read.
    settings = configuration([], {"LD_LIBRARY_PATH": "/lib64", "NVIDIA_REQUIRE_CUDA": "cuda>=12.4 brand=tesla,driver>=535,driver<536"})
    docker = json.dumps([{"Config": "config.json", "Layers": list(layers)}]).encode()
    stored = zipped({"lib/libk.so": library, "k.sm_35.fatbin": small, "k.sm_70.fatbin": small}, zipfile.ZIP_STORED)
    return [stored, b"#!/bin/sh\n" + stored, zipped({"inner.jar": zipped({"k.fatbin": small})}), gzip.compress(small),
            bz2.compress(small), lzma.compress(small, preset=0),
            tarred({**layers, "manifest.json": docker, "config.json": settings}), tarred(oci_files(layer({"k": small})))]


WORDS = ["C:/k.cu:55: void a::f<int>(int) [with T = int]: block: [1,0,0], thread: [3,0,0] Assertion `i < 5` failed.",
         "void cutlass::Kernel2<cutlass_80_gemm>(cutlass_80_gemm::Params)",
         "12.4", "535.104.05", "9.1.0.70", "sm_90a", "compute_100f", "8.6", "GTX 1070", "NVIDIA A100-SXM4-80GB",
         "cudnn=8.9.7,nccl=2.18", "CUDA = 12080; cuDNN=90100", "0,1", "-1", "1, 0 2,x", "GPU-3f2a,MIG-GPU-3f9c/1/0",
         "libcublas.so.12", "libcudnn_ops.so.9", "libcufft.so.10 libnccl.so.2", "libtorch_cuda.so",
         "/.javacpp/cache/tensorflow-core-api-0.4.2-linux-x86_64-gpu.jar/libtensorflow_cc.so.2", "it's \x1b[2J é \u202e",
         "RuntimeError: CUDA error: no kernel image is available for execution on the device", "error 803", "bad-launch",
         "CUDNN_STATUS_NOT_INITIALIZED (code=1001)", "_ZN7filters12_GLOBAL__N_15scaleIfEEvPT_", "_ZL5saxpyfPKfPf",
         "[ 4.5] NVRM: Xid (PCI:0000:3b:00 GPU-I:01): 31, pid=42, name=a b, Ch 00000008, faulted @ 0x7f_e000. ACCESS_TYPE_READ",
         "NVRM: GPU 0000:3b:00.0: GPU has fallen off the bus.", "XID: 79, xid48"]

# The files of fuzz_machine.c, in its order.
MACHINE = ["CUDA_VISIBLE_DEVICES=0 1\0LD_LIBRARY_PATH=/opt/lib:$ORIGIN/x\0SPARK_USER=etl\0SLURM_PROCID=1\0",
           "java\0CoarseGrainedExecutorBackend\0--executor-id\0007\0", "PPid:\tself\nSeccomp:\t2\n", "5.15-microsoft-WSL2\n",
           "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  580.65.06\n",
           "Model: \t NVIDIA H100\nGPU UUID: \t GPU-3f2a\nDevice Minor: \t 0\n", "0x10de\n", "0x2330\n", "0x030200\n",
           "4,9,5000000,-;NVRM: Xid (PCI:0000:01:00): 48, pid=7, name=a, Ch 00000008\n SUBSYSTEM=pci\n", "60.5 9.0\n",
           'ID=debian\nPRETTY_NAME="Debian 12"\n', "include ld.so.c*\n# a comment\n/opt/lib\n",
           "#define CUDNN_MAJOR 9\n#define CUDNN_MINOR 1\n#define CUDNN_PATCHLEVEL 0\n"]


def logs():
    mixed = [machine(rank) for rank in range(3)] + [finding(rank, gpu="Tesla T4") for rank in range(3, 6)]
    sizes = [finding(rank, "out-of-memory", f"{rank} GiB in /tmp/a1234567{rank}.so", facts={"asked_bytes": 2**64 - 1})
             for rank in range(2)]
    causes = [finding(0, cause="no-kernel-image/libgpu.so/sm_75"), finding(1),
              finding(2, "library-missing", "app needs CUDA 12", facts={"missing": ["/a/b.so, c.so (needed by d.so)"]}),
              finding(3, "driver-too-old", "the driver is too old to unpack the GPU code of part of k", facts={"sm": 90})]
    return [text.encode() for text in (lines(*mixed), lines(*sizes), lines(*causes),
                                       "3: " + lines(finding(0))[:70] + lines(finding(1)),
                                       "cudawhy: error[bad-launch]: text\r\n" + lines(machine(0)))]


def inspections():
    """Three ranks that wait in, or have not made, a collective; and the same in a set-up."""
    def rank(number, made, **end):
        wait = {"for": "ranks", "lateness": "long", "call": "ncclGroupEnd", "at": "at a.py:1", "milliseconds": 12000}
        run = {"first": 1, "times": made, "name": "all-reduce", "count": 8 + number // 2, "type": "int8", "at": "at a.py:2"}
        return [{"kind": "process", "pid": number, "host": "a", "job": {"id": "1", "rank": number, "size": 4, "hosts": 1},
                 "waits": [wait] if made > 1 else [], "kernels": {"count": 1, "lines": ["k"], "suspect": "k"}},
                {"kind": "communicator", "pid": number, "id": "f", "rank": number, "size": 4, "made": made, "quiet": 9000,
                 "is_set_up": True, "is_counted": True, "collectives": [run], **end}]

    jobs = [[*rank(0, 2), *rank(1, 1), *rank(2, 2)], [*rank(0, 2, size=2), *rank(1, 1, size=2)],
            [*rank(0, 2, is_set_up=False), *rank(1, 2, is_set_up=False, colour=1)]]
    last = {"kind": "inspection", "view": "v", "covers_the_host": True}
    return [lines(*({"schema": 1, "inspection": "i", **record} for record in [*job, {**last, "records": len(job)}])).encode()
            for job in jobs]


def line_tables(folder):
    """Libraries in each version of DWARF, and cubins whose line tables start at the address that fuzz_lines.c tries."""
    code = ("static inline DEVICE void put(volatile int *p, int n) { while (n--) p[n] = n; }\n"
            "static __attribute__((always_inline)) inline DEVICE void both(int *p) { put(p, *p); put(p + 9, p[1]); }\n"
            "KERNEL void fill(int *p) { both(p); if (*p) both(p + 1); }\n")
    files = [compile_library(code, folder / f"lines{index}.so", "-DDEVICE=", "-DKERNEL=", "-O2", *flags.split(),
                             *(flag for flag in SMALL if flag != "-s"))
             for index, flags in enumerate(["-gdwarf-2", "-gdwarf-4", "-gdwarf-5 -ffunction-sections", "-gdwarf64",
                                            "-flto", "-Wl,--compress-debug-sections=zstd"])]
    (folder / "lines.cu").write_text(code.replace("DEVICE", "__device__").replace("KERNEL", "__global__"))
    for flag in ("-lineinfo", "-G"):
        files.append(folder / f"lines{flag}.cubin")
        subprocess.run([nvcc(), "-arch=sm_90", "-cubin", flag, folder / "lines.cu", "-o", files[-1]], check=True)
    set_address = b"\x00\x09\x02"
    return [file.read_bytes().replace(set_address + bytes(8), set_address + struct.pack("<Q", 0x10000)) for file in files]


def dumps():
    """Dumps of one GPU whose one warp has failed an assert, made a bad access, trapped, or exited."""
    def elf(kind, sections):
        body, headers = b"", bytes(64)
        for section_type, address, link, entry_size, contents in sections:
            headers += struct.pack("<IIQQQQIIQQ", 0, section_type, 6, address, 64 + len(body), len(contents), link, 0, 0,
                                   entry_size)
            body += contents
        return struct.pack("<16sHHI16xQ10xHH2x", b"\x7fELF\2\1\1", kind, 190, 1, 64 + len(body), 64,
                           len(sections) + 1) + body + headers

    def dump(exception, error_pc, kept):
        code = 0x7000
        symbols = struct.pack("<IBBHQQIBBHQQ", 0, 0x12, 0x10, 1, code, 64, 2, 2, 0, 1, 32, 32)
        cubin = elf(2, [(1, code, 0, 0, struct.pack("<H14x", 0x343) * 4), (2, 0, 3, 24, symbols),
                        (3, 0, 0, 0, b"k\0$k$__assert_fail\0")])
        tables = [(9, 0, struct.pack("<64xI4x", 16)), (10, 1, bytes(40)), (16, 2, bytes(8)), (7, 3, cubin),
                  (11, 1, struct.pack("<8xIIQ", exception, error_pc, code + 16)),
                  (12, 1, struct.pack("<Q16xQ40x6I", 7, code, 8, 1, 1, 128, 1, 1)), (18, 6, bytes(8)),
                  (13, 5, struct.pack("<Q4I", 7, 5, 0, 0, 0)),
                  (14, 8, struct.pack("<Q6I", code + 16, 0, 1, 1, not exception, error_pc, 0)),
                  (15, 9, struct.pack("<QQ8I", code + 48, 48, 0, 64, 0, 0, exception, 1, 0, 0)),
                  (8, 10, struct.pack("<QQ8x", 16, code + 16))]
        return elf(4, [(0x80000000 + kind, 0, link, len(entry), entry) for kind, link, entry in tables[:kept]])

    return [dump(12, False, 11), dump(14, True, 11), dump(0, False, 11), dump(14, True, 5)]


def seeds(folder):
    gpu = gpu_code(folder)
    host = host_code(folder, gpu[4:])
    return {"formats": [*gpu, *host, loader_cache(), b"version https://git-lfs.github.com/spec/v1\n"],
            "dump": dumps(),
            "words": [word.encode() for word in WORDS],
            "machine": [b"\n--\n".join([*(text.encode() for text in texts), loader_cache(), host[0], host[2]])
                        for texts in (MACHINE, [*MACHINE[:3], "6.8.0\n", *MACHINE[4:]], [""] * len(MACHINE))],
            "lines": line_tables(folder),
            "logs": [*logs(), *inspections()],
            "record": [b"", bytes([5, 8, 0, 9]), bytes([6, 112, 0, 3, 6, 8, 0, 2, 8, 30, 0, 27]), bytes([5, 45, 0, 0, 6, 45, 0, 0])],
            "check": [*gpu, *host, *archives(host[2], gpu[5])]}


def main(output):
    with tempfile.TemporaryDirectory() as scratch:
        for target, inputs in seeds(Path(scratch)).items():
            (output / target).mkdir(parents=True, exist_ok=True)
            for index, contents in enumerate(inputs):
                (output / target / f"seed-{index:02}").write_bytes(contents)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
