"""usage: torch_calls.py MISTAKE. The comments mark the lines that tests look for."""

import contextlib
import os
import resource
import sys
import threading

import torch


def ones(*shape, dtype=torch.float32):
    return torch.ones(*shape, device="cuda").to(dtype)


def pin():
    torch.empty(1 << 24, pin_memory=True)  # capture_pin


def capture(mistake):
    items = ones(8) * 2
    with torch.cuda.graph(torch.cuda.CUDAGraph()):  # began
        total = items.sum()
        if mistake == "capture_item":
            total.item()  # capture_item
        else:
            thread = threading.Thread(target=pin)
            thread.start()
            thread.join()
        total += 1


def leftover():
    buffer = torch.empty(1 << 20)
    for _ in range(2):
        torch.cuda.cudart().cudaHostRegister(buffer.data_ptr(), 4 << 20, 0)  # register_twice
    ones(8) + 1


def starved():
    import jax

    jax.numpy.ones(8).block_until_ready()
    torch.empty(torch.cuda.mem_get_info()[1] // 2, dtype=torch.uint8, device="cuda")  # starved


def shared_gpu():
    os.environ["NCCL_SOCKET_IFNAME"] = "lo"
    torch.distributed.init_process_group("nccl", f"file://{sys.argv[2]}", rank=int(sys.argv[3]), world_size=2)
    torch.distributed.all_reduce(ones(8))  # shared_gpu


def descriptors():
    items = ones(8)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
    with contextlib.suppress(OSError):
        while True:
            os.dup(0)
    items.untyped_storage()._share_cuda_()  # descriptors


def int8():
    torch._int_mm(ones(24, 17, dtype=torch.int8).t(), ones(24, 40, dtype=torch.int8))  # int8


def batch_norm():
    torch.cudnn_batch_norm(ones(900000, 4), ones(4), ones(4), ones(4), ones(4), False, 0.1, 1e-5)  # batch_norm


def fp8():
    items, scale = ones(32, 32, dtype=torch.float8_e4m3fn), ones(1).sum()
    torch._scaled_mm(items, items.t(), scale, scale, out_dtype=torch.float64)  # fp8


def after_crash():
    items = ones(8, 8)
    items[torch.tensor([99], device="cuda")]  # crash
    threading.Event().wait(1)
    items @ items


if sys.argv[1].startswith("capture"):
    capture(sys.argv[1])
else:
    globals()[sys.argv[1]]()
