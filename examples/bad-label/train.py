"""One label is too large for ten classes. PyTorch reports the crash at a later line than the one that caused it."""

import torch
from torch.nn import functional

model = torch.nn.Sequential(torch.nn.Linear(4096, 16384), torch.nn.ReLU(), torch.nn.Linear(16384, 10)).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
images = torch.randn(4096, 4096, device="cuda")
batches = torch.randint(10, (5, 4096), device="cuda")
batches[3, 17] = 10

for labels in batches:
    optimizer.zero_grad()
    loss = functional.cross_entropy(model(images), labels)
    loss.backward()
    optimizer.step()
    if not loss.isfinite():
        break
