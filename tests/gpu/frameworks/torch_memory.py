"""PyTorch close to the end of the GPU's memory. Each argument names what it does there."""

import os
import signal
import sys

import torch
import torchvision

GIB = 1 << 30


def block(size):
    return torch.empty(size, dtype=torch.uint8, device="cuda")


def free_bytes():
    return torch.cuda.mem_get_info()[0]


def resnet():
    """cuDNN tries every algorithm, with as much workspace as there is."""
    torch.backends.cudnn.benchmark = True
    model = torchvision.models.resnet50().cuda()
    model(torch.randn(32, 3, 224, 224, device="cuda")).sum().backward()


def crowded_convolution():
    """There is room for the result, and not for the workspace that cuDNN would like."""
    torch.backends.cudnn.benchmark = True
    images, weights = torch.randn(256, 64, 112, 112, device="cuda"), torch.randn(64, 64, 3, 3, device="cuda")
    torch.nn.functional.conv2d(images[:1], weights)
    ballast = block(free_bytes() - images.nbytes - GIB // 4)
    for benchmark in (False, True):
        torch.backends.cudnn.benchmark = benchmark
        torch.nn.functional.conv2d(images[benchmark:], weights, padding=1)
    del ballast


def full_cache():
    """The cache fills the GPU with blocks that are too small for the next request."""
    size = free_bytes() // 5
    blocks = [block(size) for _ in range(4)]
    del blocks[::2]
    other_stream = torch.cuda.Stream()
    with torch.cuda.stream(other_stream):
        block(size * 2).fill_(1)


def autotuned():
    """PyTorch cannot keep CUDA graphs in the pools of cudaMallocAsync."""
    mode = "max-autotune" if torch.cuda.get_allocator_backend() == "native" else "max-autotune-no-cudagraphs"
    left, right = (torch.randn(256, 256, device="cuda", dtype=torch.float16) for _ in range(2))
    product = torch.compile(lambda a, b: torch.relu(a @ b), mode=mode)
    for _ in range(3):
        torch.testing.assert_close(product(left, right), torch.relu(left @ right), atol=0.1, rtol=0.01)


def mark_log():
    with open(os.environ["CUDAWHY_LOG"], "a") as log:
        print('{"kind": "mark"}', file=log)


def serve():
    """Catches a real shortage, as a server does."""
    model = block(free_bytes() * 2 // 3)
    try:
        block(len(model))
    except torch.OutOfMemoryError:
        print("refused", flush=True)
    os.kill(os.getpid(), signal.SIGKILL)


for name in sys.argv[1:]:
    globals()[name]()
    torch.cuda.synchronize()
    torch.cuda.empty_cache()
    print(name, "done", flush=True)
