"""Healthy PyTorch. Each argument names work to do, and a digest of each result is printed."""

import hashlib
import sys
import tempfile

import torch
import torch.distributed
from torch.nn import functional


def random(*shape, dtype=torch.float32):
    return torch.randn(*shape).to("cuda", dtype)


def matmul():
    return random(512, 512) @ random(512, 512)


def convolution():
    return functional.conv2d(random(8, 16, 64, 64), random(32, 16, 3, 3))


def attention():
    return functional.scaled_dot_product_attention(*(random(2, 4, 128, 64, dtype=torch.float16) for _ in range(3)))


def fft():
    return torch.fft.rfft2(random(256, 256))


def graph():
    items, captured = random(1024), torch.cuda.CUDAGraph()
    with torch.cuda.graph(captured):
        items.mul_(2)
    captured.replay()
    return items


def compiled():
    return torch.compile(lambda x: torch.relu(x * 2 + 1))(random(4096))


def nccl():
    with tempfile.TemporaryDirectory() as folder:
        torch.distributed.init_process_group("nccl", init_method=f"file://{folder}/store", rank=0, world_size=1)
        items = random(1024)
        torch.distributed.all_reduce(items)
        torch.cuda.synchronize()
        torch.distributed.destroy_process_group()
    return items


def profiled():
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        items = random(1024).sin()
        torch.cuda.synchronize()
    print(sorted({event.name for event in profile.events() if "kernel" in event.name.lower()}))
    return items


def loaded():
    """The workers are forked after CUDA has started."""
    total = random(4)
    for batch in torch.utils.data.DataLoader(torch.arange(64.0), batch_size=4, num_workers=2, pin_memory=True):
        total += batch.cuda(non_blocking=True)
    return total


def autotuned():
    """cuDNN tries every algorithm, and cuSOLVER and the generator start."""
    with torch.backends.cudnn.flags(enabled=True, benchmark=True):
        functional.conv2d(torch.ones(8, 16, 64, 64, device="cuda"), torch.ones(32, 16, 3, 3, device="cuda"))
    return torch.linalg.solve(torch.eye(64, device="cuda"), torch.rand(64, device="cuda"))


torch.manual_seed(0)
torch.backends.cudnn.deterministic = True
for name in sys.argv[1:]:
    print(name, hashlib.sha256(globals()[name]().cpu().numpy().tobytes()).hexdigest())
