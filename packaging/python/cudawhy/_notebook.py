"""Puts findings into the IPython cell that caused them."""

from __future__ import annotations

import ctypes
import os
import re
import sys
import time
import traceback
from typing import Any

# A notebook fails all the time for other reasons, and then held findings would be noise.
_ABOUT_THE_GPU = re.compile(r"cuda|gpu|nvidia|cudnn|cublas|cufft|cusolver|cusparse|nccl|nvrtc|libcu", re.IGNORECASE)
_SECONDS_TO_PASS_ON = 0.2


def follow_cells() -> None:
    """Does nothing outside IPython, or the second time."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell:
        shell.events.register("post_run_cell", _end_cell)


def _is_about_the_gpu(error: BaseException | None) -> bool:
    if not isinstance(error, Exception) or isinstance(error, (NameError, SyntaxError)):
        return False
    lines = [frame.line for frame in traceback.extract_tb(error.__traceback__)[-1:]]
    words = [*traceback.format_exception_only(type(error), error), *filter(None, lines)]
    return any(map(_ABOUT_THE_GPU.search, words))


def _take_findings(in_failure: bool) -> str:
    process = ctypes.CDLL(None)
    process.cudawhy_shim_cell_ends.restype = ctypes.c_void_p
    text = ctypes.c_char_p(process.cudawhy_shim_cell_ends(in_failure))
    findings = (text.value or b"").decode(errors="replace")
    process.free(text)
    return findings


def _end_cell(result: Any) -> None:
    findings = _take_findings(_is_about_the_gpu(getattr(result, "error_in_exec", None)))
    if not findings:
        return
    is_logged_elsewhere = os.environ.get("CUDAWHY_LOG", "").strip().lower() not in ("", "stderr")
    is_passed_on = hasattr(sys.stderr, "watch_fd_thread")
    if is_logged_elsewhere or not (is_passed_on or sys.stderr is sys.__stderr__):
        sys.stderr.write(findings)
    elif is_passed_on:
        # That thread of ipykernel's copies what libraries print, and must do so before the cell is closed.
        time.sleep(_SECONDS_TO_PASS_ON)
    sys.stderr.flush()
