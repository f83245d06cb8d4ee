"""usage: training.py SHIM

What each way of finding a crash adds to a PyTorch training step. Steps differ more between processes than the shim
adds, so there are many processes of each kind. They stay alive and take turns on the same two cores.
"""

import math
import os
import random
import statistics
import subprocess
import sys
from pathlib import Path

# The launch-bound step varies far more, and the other needs 2 GB of the GPU in each process.
PROCESSES = {"launch-bound": 12, "GPU-bound": 4}
ROUNDS = {"launch-bound": 50, "GPU-bound": 10}
STEPS_A_TURN = 3
STANDARD_ERRORS = 2


class Worker:
    def __init__(self, prefix: list[str]) -> None:
        command = [*prefix, sys.executable, str(Path(__file__).with_name("training_step.py"))]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1)

    def ask(self, step: str, count: int) -> None:
        print(step, count, file=self.process.stdin)

    def answer(self) -> float:
        return next(float(line.split()[1]) for line in self.process.stdout or [] if line.startswith("seconds"))

    def seconds(self, step: str, count: int) -> float:
        self.ask(step, count)
        return self.answer()

    def confine(self, cores: list[int]) -> None:
        for thread in os.listdir(f"/proc/{self.process.pid}/task"):
            os.sched_setaffinity(int(thread), cores)


def report(title: str, times: list[float], bare: list[float]) -> None:
    base = statistics.mean(bare)
    variance = sum(statistics.variance(side) / len(side) for side in (times, bare) if len(side) > 1)
    margin = f" +/- {100 * STANDARD_ERRORS * math.sqrt(variance) / base:.2f}%" if len(times) > 1 else ""
    print(f"{title:40} bare {1e3 * base:6.3f} ms, {100 * (statistics.mean(times) / base - 1):+8.2f}%{margin}", flush=True)


def measure(step: str, groups: dict[str, list[Worker]], sanitized: Worker) -> None:
    workers = [worker for group in groups.values() for worker in group]
    for worker in [*workers, sanitized]:
        worker.ask(step, 1 if worker is sanitized else 5)
    for worker in [*workers, sanitized]:
        worker.answer()
    for worker in workers:
        worker.confine(sorted(os.sched_getaffinity(0))[-2:])
    turns: dict[Worker, list[float]] = {worker: [] for worker in workers}
    for _ in range(ROUNDS[step]):
        for worker in random.sample(workers, len(workers)):
            turns[worker].append(worker.seconds(step, STEPS_A_TURN))
    # Other work on the machine only ever adds time, so a process is judged by its first quartile.
    times = {way: [statistics.quantiles(turns[worker])[0] for worker in group] for way, group in groups.items()}
    times["compute-sanitizer"] = [sanitized.seconds(step, 1)]
    bare = times.pop("bare")
    for way, of_way in times.items():
        report(f"{step}, {way}", of_way, bare)


def main(shim: str) -> None:
    ways = {"bare": ["env"], "the shim": ["env", f"LD_PRELOAD={shim}"],
            "CUDAWHY_CRASH=exact": ["env", f"LD_PRELOAD={shim}", "CUDAWHY_CRASH=exact"]}
    groups = {way: [Worker(prefix) for _ in range(max(PROCESSES.values()))] for way, prefix in ways.items()}
    groups["CUDA_LAUNCH_BLOCKING=1"] = [Worker(["env", "CUDA_LAUNCH_BLOCKING=1"])]
    sanitized = Worker(["compute-sanitizer", "--report-api-errors", "no"])
    for step, count in PROCESSES.items():
        measure(step, {way: group[:count] for way, group in groups.items()}, sanitized)
    processes = [worker.process for group in [*groups.values(), [sanitized]] for worker in group]
    for process in processes:
        if process.stdin:
            process.stdin.close()
    for process in processes:
        process.wait()


if __name__ == "__main__":
    main(sys.argv[1])
