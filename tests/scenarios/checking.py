"""Runs a case on a machine, real or simulated, and checks what happened."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from support import run

from .artifacts import Written, path_of
from .case import FAILS, MAY_FAIL


@dataclass
class Stage:
    """Where a case runs: the folder of its programs, the machine's environment, and a folder for its own files."""

    root: Path
    env: dict
    scratch: Path

    def resolve(self, word):
        if isinstance(word, str):
            return word
        if not isinstance(word, Written):
            return path_of(word, self.root)
        path = self.scratch / word.file
        contents = word.contents(*(self.resolve(source).read_bytes() for source in word.inputs))
        if contents is not None:
            path.write_bytes(contents)
            path.chmod(0o755)
        return path

    def run(self, command, env, *, shim):
        """Bare runs have a JIT cache apart, so that neither kind of run is helped by the other."""
        cache = self.scratch / ("shim-cache" if shim else "bare-cache")
        settings = {**self.env, "CUDA_CACHE_PATH": cache, **env}
        return run([self.resolve(word) for word in command], shim=shim, env=settings, cwd=self.scratch)

    def without_folders(self, text):
        """Folder names describe their programs, and would satisfy a search for "sm_80" by themselves."""
        text = re.sub(re.escape(f"{self.root}/programs/") + r"[^/\s]+", "...", text)
        return text.replace(str(self.scratch), "...")


def error_code(result):
    """The code that the program ended on: 0 if it ended well, None if it died without printing one."""
    printed = re.findall(r"^\w+ returned (\d+)$", result.stdout, re.MULTILINE)
    if result.returncode == 0:
        return 0
    return int(printed[-1]) if printed else None


def record(title, sections):
    """Appends to the transcript, in one write, if CUDAWHY_TRANSCRIPTS names a folder for it."""
    folder = os.environ.get("CUDAWHY_TRANSCRIPTS")
    if folder:
        body = "".join(f"### {heading}\n{text}\n" for heading, text in sections.items())
        os.makedirs(folder, exist_ok=True)
        with open(Path(folder) / "transcript.txt", "ab", buffering=0) as transcript:
            transcript.write(f"======== {title}\n{body}\n".encode())


def check_bare(case, bare):
    code = error_code(bare)
    if case.gets == FAILS:
        assert code != 0, f"the bare program should fail\n{bare}"
    elif case.gets != MAY_FAIL:
        allowed = case.gets if isinstance(case.gets, tuple) else (case.gets,)
        assert code in allowed, f"the bare program should get {case.gets}, not {code}\n{bare}"


def check_findings(expected_findings, shimmed, stage):
    found = [(finding.severity, finding.code) for finding in shimmed.findings]
    assert found == [(expected.severity, expected.code) for expected in expected_findings], str(shimmed)
    for expected, finding in zip(expected_findings, shimmed.findings):
        # Digit grouping is a matter of style, so numbers are compared without it.
        text = re.sub(r"(?<=\d),(?=\d{3}\b)", "", stage.without_folders(finding.text))
        for wanted in expected.holds:
            choices = wanted if isinstance(wanted, tuple) else (wanted,)
            assert any(choice in text for choice in choices), f"{wanted!r} is missing from:\n{text}"
        for unwanted in expected.lacks:
            assert unwanted not in text, f"{unwanted!r} should not be in:\n{text}"


def check_output(case, bare, shimmed, stage):
    if not case.rescued:
        assert (shimmed.stdout, shimmed.returncode) == (bare.stdout, bare.returncode), f"{bare}\n{shimmed}"
        return
    native = stage.run(case.rescued, {}, shim=False)
    assert native.returncode == 0 and "checksum" in native.stdout, str(native)
    if case.then_fails:
        assert shimmed.stdout.startswith(native.stdout) and error_code(shimmed), f"{native}\n{shimmed}"
    else:
        assert (shimmed.stdout, shimmed.returncode) == (native.stdout, 0), f"{native}\n{shimmed}"


def check_case(case, stage):
    """Returns the run under the shim."""
    env = {**case.env, "CUDAWHY_FALLBACK": case.fallback}
    bare = stage.run(case.command, case.env, shim=False)
    shimmed = stage.run(case.command, env, shim=True)
    sections = {"bare": bare, "under the shim": shimmed}
    if shimmed.findings and "CUDAWHY_TRANSCRIPTS" in os.environ:
        sections["as text"] = stage.run(case.command, {**env, "CUDAWHY_FORMAT": "text"}, shim=True).log
    record(case.name, sections)

    check_bare(case, bare)
    check_output(case, bare, shimmed, stage)
    worked_anyway = case.gets == MAY_FAIL and bare.returncode == 0
    crashed_in_the_driver = bare.returncode < 0
    if not crashed_in_the_driver:
        check_findings([] if worked_anyway else case.findings, shimmed, stage)
    return shimmed
