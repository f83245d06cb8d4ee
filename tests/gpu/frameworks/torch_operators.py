"""usage: torch_operators.py SHARD SHARDS

Runs a few samples of each operator in PyTorch's own database, forwards and backwards, and prints how many ran. It then
fails for a reason of its own, so that any finding that is still held would show.
"""

import importlib.util
import itertools
import sys
import types
import unittest
import warnings

import torch

# The database's module imports this only for a base class of tests.
if not importlib.util.find_spec("expecttest"):
    sys.modules["expecttest"] = types.SimpleNamespace(TestCase=unittest.TestCase)
operators = importlib.import_module("torch.testing._internal.common_methods_invocations").op_db

warnings.simplefilter("ignore")
count = 0
for operator in operators[int(sys.argv[1])::int(sys.argv[2])]:
    for dtype in {torch.float32, torch.bfloat16} & set(operator.supported_dtypes("cuda")):
        for sample in itertools.islice(operator.sample_inputs("cuda", dtype, operator.supports_autograd), 3):
            try:
                result = operator(sample.input, *sample.args, **sample.kwargs)
                if isinstance(result, torch.Tensor) and result.requires_grad and result.is_floating_point():
                    result.backward(torch.ones_like(result))
                count += 1
            except (RuntimeError, TypeError) as error:
                print(operator.name, dtype, str(error)[:100], file=sys.stderr)
(torch.ones(1, device="cuda") + 1).item()
print(count)
sys.exit(3)
