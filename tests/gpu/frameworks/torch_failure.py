"""PyTorch, with all its libraries loaded, fails in the way that the argument names. The time goes to standard error."""

import os
import sys
import time

if sys.argv[1] == "machine_code_forbidden":
    os.environ["CUDA_FORCE_PTX_JIT"] = "1"

import torch  # noqa: E402

items = torch.empty(8, device="cuda")
began = time.monotonic()
try:
    torch.empty(1 << 40, device="cuda") if sys.argv[1] == "memory" else items.fill_(1)
except RuntimeError as error:
    print(f"{1000 * (time.monotonic() - began):.1f} ms", file=sys.stderr)
    print("failed with", type(error).__name__)
