"""Healthy CuPy: cuBLAS, cuFFT, Thrust, and kernels compiled while it runs."""

import cupy

items = (cupy.arange(256 * 256) % 5).reshape(256, 256).astype(cupy.float32)
print("matmul", (items @ items).astype(cupy.int64).sum())
print("fft", cupy.fft.fft(items[0])[0].real.round())
print("sort", cupy.sort(items.ravel())[::10000])
cupy.RawKernel('extern "C" __global__ void twice(float *x) { x[threadIdx.x] *= 2; }', "twice")((1,), (256,), (items,))
print("kernel", items[0].sum())
