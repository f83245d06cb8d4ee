"""CuPy's pool is refused twice before the garbage collector gives it room."""

import gc

import cupy

size = cupy.cuda.runtime.memGetInfo()[0] * 2 // 3
gc.disable()
cycle = [cupy.empty(size, cupy.uint8)]
cycle.append(cycle)
del cycle
print(cupy.empty(size, cupy.uint8).size == size, cupy.arange(4).sum())
