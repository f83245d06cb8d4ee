"""usage: inspecting.py BUILD

How long `cudawhy inspect` takes on a PyTorch process, and what inspecting it without a pause adds to its steps.
"""

import statistics
import subprocess
import sys
import threading
import time

from training import Worker, report

ROUNDS = 12
SECONDS_A_TURN = 0.5


def seconds_to_inspect(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def mean_step(worker: Worker, step: str) -> float:
    end = time.perf_counter() + SECONDS_A_TURN
    steps = []
    while time.perf_counter() < end:
        steps.append(worker.seconds(step, 1))
    return statistics.mean(steps)


def mean_step_while_inspected(worker: Worker, step: str, command: list[str], times: list[float]) -> float:
    done = threading.Event()

    def inspect() -> None:
        while not done.is_set():
            times.append(seconds_to_inspect(command))

    inspector = threading.Thread(target=inspect)
    inspector.start()
    mean = mean_step(worker, step)
    done.set()
    inspector.join()
    return mean


def main(build: str) -> None:
    worker = Worker(["env", f"LD_PRELOAD={build}/libcudawhy.so"])
    command = [f"{build}/cudawhy", "inspect", str(worker.process.pid)]
    for step in ("launch-bound", "GPU-bound"):
        worker.seconds(step, 20)
        print(f"the first inspection: {1e3 * seconds_to_inspect(command):.0f} ms")
        times: list[float] = []
        turns = [(mean_step(worker, step), mean_step_while_inspected(worker, step, command, times)) for _ in range(ROUNDS)]
        report(f"{step}, inspected all the time", [inspected for _, inspected in turns], [alone for alone, _ in turns])
        print(f"{len(times)} inspections: median {1e3 * statistics.median(times):.0f} ms, longest {1e3 * max(times):.0f} ms")
    worker.process.communicate()


main(sys.argv[1])
