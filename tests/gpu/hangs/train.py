"""usage: train.py MISTAKE. One rank of a PyTorch job, of which the last makes the mistake.

The comments mark the lines that tests look for.
"""

import itertools
import os
import sys
import time

import torch
import torch.distributed as dist

MISTAKE = sys.argv[1]
RANK, SIZE = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])


def errs(name):
    return name == MISTAKE and RANK == SIZE - 1


def load():
    return torch.ones(64, 256).cuda()  # load


def spin():
    items = load()
    items.sum().item()
    print("ready", flush=True)
    torch.cuda._sleep(1 << 50)  # launch
    items.cpu()  # wait


def replay():
    items = load()
    dist.all_reduce(items)
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, capture_error_mode="thread_local"):
        dist.all_reduce(items)  # captured
    print("ready", flush=True)
    for step in itertools.count():
        if step == 5 and errs("graph"):
            time.sleep(600)
        graph.replay()
        torch.cuda.synchronize()


def report(loss):
    if errs("asleep"):
        load()
        time.sleep(600)
    if errs("dead"):
        os._exit(1)
    if errs("kind"):
        dist.all_gather_into_tensor(torch.empty(SIZE, device="cuda"), loss)  # gather
    else:
        dist.all_reduce(loss.repeat(1 << 22) if errs("size") else loss)  # reduce
    loss.item()  # finish


def train():
    layers = [layer for _ in range(4) for layer in (torch.nn.Linear(256, 256), torch.nn.ReLU())]
    model = torch.nn.Sequential(*layers).cuda()
    if errs("late"):
        time.sleep(600)
    model = torch.nn.parallel.DistributedDataParallel(model)  # join
    optimizer = torch.optim.Adam(model.parameters())
    for step, batch in enumerate(torch.utils.data.DataLoader(Batches(), None, num_workers=2)):
        loss = model(batch.cuda()).square().mean()
        loss.backward()  # backward
        optimizer.step()
        if step == 5:
            torch.cuda.synchronize()
            print("ready", flush=True)
        if step == 7 and errs("backward"):
            time.sleep(600)
        if step >= 5:
            report(loss.detach().reshape(1))


class Batches(torch.utils.data.IterableDataset):
    def __iter__(self):
        return itertools.repeat(torch.ones(64, 256))


if MISTAKE == "spin":
    spin()
dist.init_process_group("nccl", f"file://{os.path.abspath('store')}", rank=RANK, world_size=SIZE)
replay() if MISTAKE == "graph" else train()
