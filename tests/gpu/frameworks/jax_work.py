"""Healthy JAX. The numbers are small integers, so results are exact whichever algorithm the autotuner picks."""

import jax
import jax.numpy as jnp

items = (jnp.arange(256 * 256) % 5).reshape(256, 256).astype(jnp.float32)
assert items.device.platform == "gpu"
print("matmul", jax.jit(lambda x: (x @ x).astype(jnp.int32).sum())(items))
filtered = jax.lax.conv(items.reshape(1, 16, 64, 64), jnp.ones((8, 16, 3, 3)), (1, 1), "SAME")
print("convolution", filtered.round().astype(jnp.int32).sum())
print("fft", jnp.fft.fft(items[0])[0].real.round())
print("sort", jnp.sort(items.ravel())[::10000])
