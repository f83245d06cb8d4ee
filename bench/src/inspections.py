"""usage: inspections.py SAMPLE RANKS

Prints what `cudawhy inspect --json` would on a cluster with eight ranks a host, of which the last is behind. SAMPLE is its
output for such a job on one host. A training job has more to report than that one, so each rank is given six kernels, two
communicators, and twelve different collectives in the first; and each host twenty libraries.
"""

import json
import sys
from pathlib import Path
from typing import Any

Record = dict[str, Any]
RANKS_A_HOST = 8
BUCKETS = 12
RUNS_A_RECORD = 8


def sealed(record: Record) -> str:
    """With the right length and a wrong hash, which takes as long to check."""
    text = json.dumps({key: value for key, value in record.items() if key != "seal"}, separators=(",", ":"))[:-1]
    return f'{text},"seal":"{len(text):06x}00000000"}}'


def records_of_rank(process: Record, end: Record, rank: int, size: int) -> list[Record]:
    kernels = [f"vectorized_elementwise_kernel (PyTorch's) at train.py:{line}, loss = model(batch).mean()" for line in range(6)]
    buckets = [{**end["collectives"][0], "first": number, "times": 1, "count": 1000 * number}
               for number in range(end["made"] - BUCKETS + 1, end["made"] + 1)]
    whole = {**end, "pid": rank, "rank": rank, "size": size}
    return [{**process, "pid": rank, "rank": f"MPI rank {rank}", "kernels": {"count": 6, "lines": kernels, "is_whole": True},
             "job": {**process["job"], "rank": rank, "size": size, "hosts": size // RANKS_A_HOST}},
            *({**whole, "collectives": buckets[first:first + RUNS_A_RECORD]} for first in range(0, BUCKETS, RUNS_A_RECORD)),
            {**whole, "id": f"{rank // RANKS_A_HOST + 1:x}", "rank": rank % RANKS_A_HOST, "size": RANKS_A_HOST, "made": 41,
             "finished": 41, "collectives": []}]


def main(sample: Path, size: int) -> None:
    records = [json.loads(line) for line in sample.read_text().splitlines()]

    def first(kind: str, pid: int | None = None) -> Record:
        return next(record for record in records if record.get("kind") == kind and pid in (None, record.get("pid")))

    pids = {record["job"]["rank"]: record["pid"] for record in records if record.get("kind") == "process"}
    waiter, laggard = ((first("process", pids[rank]), first("communicator", pids[rank])) for rank in (0, max(pids)))
    for start in range(0, size, RANKS_A_HOST):
        host = f"node{start // RANKS_A_HOST}"
        own = [record for rank in range(start, start + RANKS_A_HOST)
               for record in records_of_rank(*(laggard if rank == size - 1 else waiter), rank, size)]
        for record in [*own, *[first("loaded")] * 20, {**first("inspection"), "view": host, "records": len(own)}]:
            print(sealed({**record, "inspection": host, "host": host}))


main(Path(sys.argv[1]), int(sys.argv[2]))
