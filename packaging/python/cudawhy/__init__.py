"""Says why a CUDA program fails, and what to do. Call enable() before anything asks for the GPU."""

from __future__ import annotations

import ctypes
import os
import warnings
from collections.abc import Iterable
from pathlib import Path

from . import _notebook

__all__ = ["enable"]

_SHIM = Path(__file__).resolve().with_name("libcudawhy.so")


def enable(
    *,
    log: str | os.PathLike[str] | None = None,
    format: str | None = None,
    level: str | None = None,
    fallback: str | bool | None = None,
    crash: str | None = None,
    expect: str | None = None,
    annotate: bool | None = None,
    ignore: str | Iterable[str] | None = None,
) -> bool:
    """Watches this process, and those that it starts from now on. Returns False, with a warning, if it cannot.

    Each argument sets the CUDAWHY_* variable of its name, and None leaves that as it is. Call it again to change them;
    crash cannot change once CUDA has started.

    log: a file to append findings to, in place of standard error; %p in it is the process id, and %h the host
    format: "text" or "json"
    level: "off", "error", "warning", "note" or "debug"
    fallback: "auto", "off" or "retarget": whether to make PTX run that the driver refuses
    crash: "auto", "exact" or "keep"; the last two name a crash's source line, but the driver then aborts the process
    expect: the versions that the program was compiled against, such as "cudnn=8.9.7,nccl=2.18"
    annotate: whether to add a finding's headline to the error texts that the program reads
    ignore: the codes of findings not to print
    """
    if log is not None and os.fspath(log).strip().lower() not in ("", "stderr"):
        # Workers may start in another folder.
        log = os.path.abspath(os.path.expanduser(os.fspath(log).strip()))
    if ignore is not None and not isinstance(ignore, str):
        ignore = ",".join(ignore)
    if isinstance(fallback, bool):
        fallback = "auto" if fallback else "off"
    settings = {"LOG": log, "FORMAT": format, "LEVEL": level, "FALLBACK": fallback, "CRASH": crash, "EXPECT": expect,
                "ANNOTATE": annotate, "IGNORE": ignore}
    os.environ.update({f"CUDAWHY_{name}": str(value) for name, value in settings.items() if value is not None})
    try:
        refused = _load()
    except OSError as error:
        warnings.warn(f"cudawhy is off: {error}", RuntimeWarning, stacklevel=2)
        return False
    # Every child process would repeat the warning.
    for variable in refused:
        os.environ.pop(variable, None)
    _preload_in_children()
    _notebook.follow_cells()
    return True


def load_ipython_extension(_shell: object) -> None:
    """%load_ext cudawhy"""
    enable()


def _load() -> list[str]:
    """Returns the variables whose values the shim has complained of."""
    process = ctypes.CDLL(None)
    # Every release exports this one, so it shows any copy that is at work already.
    if not hasattr(process, "cudawhy_shim_expect"):
        ctypes.CDLL(str(_SHIM))
    if hasattr(process, "cudawhy_shim_enable"):
        process.cudawhy_shim_enable.restype = ctypes.c_char_p
        refused: bytes | None = process.cudawhy_shim_enable()
        if refused is not None:
            return refused.decode().split()
    raise OSError("either LD_PRELOAD names an older release, which takes its place, or the C library is not glibc")


def _preload_in_children() -> None:
    def append(variable: str, item: object) -> None:
        os.environ[variable] = ":".join(filter(None, [os.environ.get(variable), str(item)]))

    preloaded = os.environ.get("LD_PRELOAD", "").replace(":", " ").split()
    if any(Path(library).name == _SHIM.name for library in preloaded):
        return
    if ":" in str(_SHIM):
        warnings.warn(f"cudawhy cannot watch new programs, as {_SHIM} has a colon in it", RuntimeWarning, stacklevel=3)
    elif " " in str(_SHIM):
        # A space would split LD_PRELOAD, but not LD_LIBRARY_PATH.
        append("LD_LIBRARY_PATH", _SHIM.parent)
        append("LD_PRELOAD", _SHIM.name)
    else:
        append("LD_PRELOAD", _SHIM)
