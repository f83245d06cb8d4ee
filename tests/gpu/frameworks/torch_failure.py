"""PyTorch, with all its libraries loaded, fails in the way that the argument names.

With --time it prints how long after the start of the failing operation each line of the shim's JSON log was written.
"""

import json
import os
import sys
import time
from datetime import datetime
from pathlib import Path

if sys.argv[1] == "machine_code_forbidden":
    os.environ["CUDA_FORCE_PTX_JIT"] = "1"

import torch

items = torch.empty(8, device="cuda")
began = time.time()
try:
    torch.empty(1 << 40, device="cuda") if sys.argv[1] == "memory" else items.fill_(1)
except RuntimeError as error:
    print("failed with", type(error).__name__)

if "--time" in sys.argv:
    for record in map(json.loads, Path(os.environ["CUDAWHY_LOG"]).read_text().splitlines()):
        delay = datetime.fromisoformat(record["time"]).timestamp() - began
        print(f"{1000 * delay:.0f} ms to {record.get('code') or record['kind']}", file=sys.stderr)
