"""Programs that crash a kernel on the simulated driver, written a statement to a line so that tests can name lines."""

import subprocess

from .compiling import compile_c, nvcc
from .fake_cuda import PRELUDE
from .paths import cuda_include
from .simulator import SIMULATOR

HEADER = PRELUDE + r"""
#include <cuda.h>
#define ENTRY(name) ".visible .entry " #name "() { ret; }\n"
const char ptx[] = ".version 7.0\n.target sm_75\n.address_size 64\n" ENTRY(work) ENTRY(other)
                   ".visible .entry crash(.param .u32 count, .param .align 8 .b8 pair[16]) { ret; }\n";
CUcontext context; CUmodule module; CUfunction work, other, crash; CUstream one, two; CUevent event; CUdeviceptr memory;
CUgraph graph; CUgraphExec replay; int count = 7; long pair[2] = {8, 9}; void *values[] = {&count, pair};
void say(long value) { printf("%ld ", value); fflush(stdout); }
#define launch(kernel, stream) cuLaunchKernel(kernel, 2, 1, 1, 64, 1, 1, 0, stream, values, 0)
void start(void) {
    cuInit(0); cuDevicePrimaryCtxRetain(&context, 0); cuCtxSetCurrent(context); cuModuleLoadData(&module, ptx);
    cuModuleGetFunction(&work, module, "work"); cuModuleGetFunction(&other, module, "other");
    cuModuleGetFunction(&crash, module, "crash");
    cuStreamCreate(&one, 0); cuStreamCreate(&two, CU_STREAM_NON_BLOCKING); cuEventCreate(&event, 0);
}
void use(const char *path, const char *name, CUfunction *kernel) {
    cuModuleLoad(&module, path); cuModuleGetFunction(kernel, module, name);
}
"""
ASSERT_MESSAGE = "k.cu:55: {function}: block: [1,0,0], thread: [{thread},0,0] Assertion `{condition}` failed.\n"


def assert_message(thread=3, function="void a::crash(int)", condition="i < 5"):
    return ASSERT_MESSAGE.format(thread=thread, function=function, condition=condition)


def driver_program(folder, *lines, before="", flags=()):
    """Builds `folder`/app from app.c, whose line N is the Nth of `lines`."""
    (folder / "header.h").write_text(f"{HEADER}{before}\nint main(int argc, char **argv) {{\n")
    (folder / "app.c").write_text("\n".join(lines) + "\n}\n")
    return compile_c(folder / "app.c", folder / "app", "-include", folder / "header.h", f"-I{cuda_include()}", "-pthread",
                     SIMULATOR / "libcuda.so.1", *flags, f"-Wl,-rpath,{SIMULATOR}")


def cubin_of(source, text, *flags):
    source.write_text(text)
    subprocess.run([nvcc(), "-cubin", "-arch=sm_90", *flags, source.name], cwd=source.parent, check=True)
    return source.with_suffix(".cubin")
