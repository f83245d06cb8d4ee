"""Puts findings into the IPython cell that caused them."""

from __future__ import annotations

import ctypes
import linecache
import os
import re
import sys
import time
import traceback
from typing import Any

# A notebook fails all the time for other reasons, and then held findings would be noise.
_ABOUT_THE_GPU = re.compile(r"cuda|gpu|nvidia|cu(dnn|blas|fft|rand|solver|sparse)|nccl|nvrtc", re.IGNORECASE)
_FOLDERS = re.compile(r"\S*/")
_LINE_OF_A_CELL = re.compile(r"(\b\d+\.py|<ipython-input-[\w-]+>):(\d+)")
_SECONDS_TO_PASS_ON = 0.2


class _Follower:
    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self.last_error = getattr(sys, "last_value", None)
        self.last_failure = ("", "")
        self.its_findings = ""

    def end_cell(self, result: Any) -> None:
        # %run shows a script's exception, and does not raise it.
        shown = getattr(sys, "last_value", None)
        error = getattr(result, "error_in_exec", None) or (None if shown is self.last_error else shown)
        self.last_error = shown
        findings = _take_findings(error is not None, _is_about_the_gpu(error))
        if findings and _reaches_the_cell_by_itself():
            # A thread of ipykernel's copies what libraries print, and must do so before the cell is closed.
            time.sleep(_SECONDS_TO_PASS_ON)
        else:
            findings = findings or self.findings_of_same_failure(result, error)
            sys.stderr.write(findings)
        if findings:
            sys.stderr.write(self.places_in_cells(findings))
            sys.stderr.flush()
        if findings and error is not None:
            self.last_failure, self.its_findings = (result.info.raw_cell, repr(error)), findings

    def findings_of_same_failure(self, result: Any, error: BaseException | None) -> str:
        """A held finding is said once, but running its cell again erases it."""
        return self.its_findings if error is not None and (result.info.raw_cell, repr(error)) == self.last_failure else ""

    def places_in_cells(self, findings: str) -> str:
        """The shim knows a cell only by the name of a file that does not exist."""
        lines = ""
        for name, number in dict.fromkeys(_LINE_OF_A_CELL.findall(findings)):
            for file in [file for file in list(linecache.cache) if os.path.basename(file) == name][:1]:
                label = getattr(self.shell.compile, "format_code_name", lambda _: None)(file)
                statement = linecache.getline(file, int(number)).strip()
                lines += f"cudawhy: {name}:{number} is line {number} of {label[1] if label else 'a cell'}: {statement}\n"
        return lines


_follower: _Follower | None = None


def follow_cells() -> None:
    """Does nothing outside IPython, or the second time."""
    global _follower
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell and not _follower:
        _follower = _Follower(shell)
        shell.events.register("post_run_cell", _follower.end_cell)
        # The rest of this cell may never end.
        _follower.end_cell(None)


def _is_about_the_gpu(error: BaseException | None) -> bool:
    texts = []
    seen = set()
    while error is not None and not isinstance(error, (NameError, SyntaxError, KeyboardInterrupt)) and id(error) not in seen:
        seen.add(id(error))
        # An OSError's own words never speak of CUDA, though the name of a data file may.
        if not (isinstance(error, OSError) and error.filename):
            texts += traceback.format_exception_only(type(error), error)
        if isinstance(error, AssertionError):
            texts += [frame.line or "" for frame in traceback.extract_tb(error.__traceback__)[-1:]]
        error = error.__cause__ or error.__context__
    return bool(_ABOUT_THE_GPU.search(_FOLDERS.sub("", " ".join(texts))))


def _take_findings(has_failed: bool, is_about_the_gpu: bool) -> str:
    process = ctypes.CDLL(None)
    process.cudawhy_shim_cell_ends.restype = ctypes.c_void_p
    text = ctypes.c_char_p(process.cudawhy_shim_cell_ends(has_failed, is_about_the_gpu))
    findings = (text.value or b"").decode(errors="replace")
    process.free(text)
    return findings


def _reaches_the_cell_by_itself() -> bool:
    is_on_stderr = os.environ.get("CUDAWHY_LOG", "").strip().lower() in ("", "stderr", "/dev/stderr")
    return is_on_stderr and (sys.stderr is sys.__stderr__ or hasattr(sys.stderr, "watch_fd_thread"))
