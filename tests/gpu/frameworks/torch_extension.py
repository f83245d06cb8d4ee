"""Loads the extension named by the argument into a working PyTorch, and hands it a tensor."""

import ctypes
import sys

import torch

items = torch.arange(256, dtype=torch.int32, device="cuda")
torch.ops.load_library(sys.argv[1])
result = ctypes.CDLL(sys.argv[1]).scale_tensor(ctypes.c_void_p(items.data_ptr()), len(items), 5)
print(f"scale_tensor returned {result}")
sys.exit(1 if result else 0)
