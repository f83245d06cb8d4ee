"""Runs a program, bare or under the shim, and collects what the shim logged."""

import json
import os
import shlex
import signal
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from .paths import CLI, LATECOMER, SHIM

# A qemu-user command, when the shim and CC are for another processor.
EMULATOR = shlex.split(os.environ.get("CUDAWHY_EMULATOR", ""))

# How the shim gets in. With "own", the command loads it itself.
ROUTES = {"preloaded": {"LD_PRELOAD": SHIM}, "late": {"LD_PRELOAD": LATECOMER, "LATECOMER_OPENS": SHIM}, "own": {}}
USUAL_ROUTE = os.environ.get("CUDAWHY_ROUTE", "preloaded")


class Finding(dict):
    """One JSON finding. Its keys can be read as attributes: finding.code, finding.facts["file"]."""

    def __getattr__(self, key):
        try:
            return self[key]
        except KeyError as missing:
            raise AttributeError(key) from missing

    @property
    def text(self):
        """The summary, the facts and the fixes, a line each: what the finding claims and advises."""
        lines = [self["summary"]]
        for label, value in self.get("facts", {}).items():
            lines += [f"{label}: {item}" for item in (value if isinstance(value, list) else [value])]
        return "\n".join(lines + [f"fix: {fix}" for fix in self.get("fixes", [])])


@dataclass(repr=False)
class Run:
    """A finished process. It prints as a transcript, so it makes a good assertion message."""

    command: list
    returncode: int
    stdout: str
    stderr: str
    log: str = ""
    records: list = field(default_factory=list)

    @property
    def findings(self):
        return [Finding(record) for record in self.records if "code" in record]

    @property
    def codes(self):
        return [finding.code for finding in self.findings]

    def only(self, code):
        """The finding, after asserting that there is exactly one and that it has this code."""
        assert self.codes == [code], str(self)
        return self.findings[0]

    def __repr__(self):
        streams = {"stdout": self.stdout, "stderr": self.stderr, "log": self.log}
        sections = [f"--- {name}\n{text.rstrip()}" for name, text in streams.items() if text]
        return "\n".join([f"$ {shlex.join(self.command)}", f"exit status {self.returncode}", *sections])


def environment(*layers):
    """The caller's environment without the settings that would steer cudawhy, then each layer. None unsets."""
    merged = {name: value for name, value in os.environ.items() if not name.startswith("CUDAWHY_")}
    merged.pop("LD_PRELOAD", None)
    for layer in layers:
        merged.update(layer)
    return {name: str(value) for name, value in merged.items() if value is not None}


def _execute(command, variables, cwd, stdin, timeout):
    """Runs in a process group of its own, so that a hang is ended together with its children."""
    pipe = subprocess.PIPE
    with subprocess.Popen(command, env=variables, cwd=cwd, stdin=pipe, stdout=pipe, stderr=pipe, text=True,
                          errors="backslashreplace", start_new_session=True) as process:
        try:
            stdout, stderr = process.communicate(stdin, timeout)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            stdout, stderr = process.communicate()
            hung = Run(command, process.returncode, stdout, stderr)
            raise AssertionError(f"still running after {timeout} s:\n{hung}") from None
    return Run(command, process.returncode, stdout, stderr)


def run(command, *, shim=True, env=None, cwd=None, stdin="", timeout=120):
    """Runs `command` (a list of strings and paths) with `env` added to the environment.

    Under the shim, findings go to a JSON log and come back parsed. To see the text form, pass CUDAWHY_FORMAT=text and
    read `log`; to see standard error used, also pass CUDAWHY_LOG=None. `shim` may also name one of ROUTES.
    """
    with tempfile.TemporaryDirectory(prefix="cudawhy-") as folder:
        log = Path(folder) / "log"
        logging = {"CUDAWHY_LOG": log, "CUDAWHY_FORMAT": "json"}
        if shim:
            assert SHIM.exists(), f"{SHIM} is not built; set CUDAWHY_BUILD to the build folder"
        route = USUAL_ROUTE if shim is True else shim
        variables = environment({**ROUTES[route], **logging} if shim else {}, env or {})
        if EMULATOR and "LD_PRELOAD" in variables:
            variables["QEMU_SET_ENV"] = f"LD_PRELOAD={variables.pop('LD_PRELOAD')}"
        result = _execute([*EMULATOR, *map(str, command)], variables, cwd, stdin, timeout)
        result.log = log.read_text(errors="backslashreplace") if log.exists() else ""
    if variables.get("CUDAWHY_FORMAT") == "json":
        result.records = [json.loads(line) for line in result.log.split("\n") if line]
    return result


def cudawhy(*arguments, **options):
    """Runs the command line. Takes the options of run()."""
    return run([CLI, *arguments], shim=False, **options)
