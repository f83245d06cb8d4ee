"""Starts programs that go on running, and inspects them."""

import contextlib
import json
import os
import re
import signal
import subprocess
import time

from .paths import SHIM
from .running import cudawhy, environment


@contextlib.contextmanager
def started(commands, cwd=None, shim=True):
    """`commands` is a list of (command, env). Each gets a process group of its own, which is killed at the end."""
    processes = []
    try:
        for command, env in commands:
            variables = environment({"LD_PRELOAD": SHIM} if shim else {}, env)
            # A shell has its background jobs ignore an interrupt.
            words = ["env", "--default-signal=INT", *map(str, command)]
            processes.append(subprocess.Popen(words, env=variables, cwd=cwd, text=True,
                                              stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                                              start_new_session=True))
        yield processes
    finally:
        for process in processes:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        for process in processes:
            with process:
                pass


def ranks_of(command, size, env, folder):
    """For `started`: the ranks of a job on one host, as torchrun describes them."""
    job = {"WORLD_SIZE": size, "LOCAL_WORLD_SIZE": size, "TORCHELASTIC_RUN_ID": folder}
    return [(command, {**job, "RANK": rank, "NCCL_HOSTID": f"host{rank}", **env}) for rank in range(size)]


def await_ready(*processes):
    for process in processes:
        line = process.stdout.readline()
        assert line == "ready\n", line + (process.stderr.read() if not line else "")


def inspect(*arguments, **options):
    """Runs `cudawhy inspect --json`. Processes stand for their ids."""
    result = cudawhy("inspect", "--json", *(getattr(word, "pid", word) for word in arguments), **options)
    result.records = [json.loads(line) for line in result.stdout.splitlines()]
    return result


def records_of(result, kind):
    return [record for record in result.records if record.get("kind") == kind]


def inspect_until(condition, *arguments, seconds=30, **options):
    """The first inspection that meets the condition, or else the last."""
    deadline = time.monotonic() + seconds
    while not condition(result := inspect(*arguments, **options)) and time.monotonic() < deadline:
        time.sleep(0.3)
    return result


def marked(source, text):
    """Puts FILE:LINE for each {mark}, by the comments that end lines of the source."""
    lines = source.read_text().split("\n")

    def line_of(mark):
        number = next(i for i, line in enumerate(lines, 1) if re.search(rf"(//|#|/\*) {mark[1]}( \*/)?$", line))
        return f"{source.name}:{number}"

    return re.sub(r"\{(\w+)\}", line_of, text)
