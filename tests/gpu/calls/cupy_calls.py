"""usage: cupy_calls.py MISTAKE. The comments mark the lines that tests look for."""

import sys

import numpy
from cupy.cuda import cufft, runtime

host = numpy.zeros(1 << 16, numpy.uint8)
memory = runtime.malloc(1000)  # allocated
if sys.argv[1] == "double_free":
    runtime.free(memory)  # first_free
    runtime.free(memory)  # double_free
elif sys.argv[1] == "oversize":
    runtime.memcpy(memory, host.ctypes.data, 4000, runtime.memcpyHostToDevice)  # oversize
elif sys.argv[1] == "register_twice":
    runtime.hostRegister(host.ctypes.data, host.size, 0)  # first_registration
    runtime.hostRegister(host.ctypes.data, host.size, 0)  # register_twice
elif sys.argv[1] == "own_peer":
    runtime.deviceEnablePeerAccess(0)  # own_peer
elif sys.argv[1] == "share_pool":
    runtime.ipcGetMemHandle(runtime.mallocAsync(1000, 0))  # share_pool
elif sys.argv[1] == "fft":
    cufft.Plan1d(-4, cufft.CUFFT_C2C, 1)  # fft
