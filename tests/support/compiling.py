"""Builds small fixtures while a test runs."""

import functools
import os
import shlex
import subprocess
from pathlib import Path

from .paths import ROOT

CC = shlex.split(os.environ.get("CC", "cc"))


def compile_c(source, output, *flags):
    """Builds the program `output` and returns its path.

    `source` is a Path, or C as a string. Flags follow the source, so they may name libraries.
    """
    output = Path(output)
    output.parent.mkdir(parents=True, exist_ok=True)
    text = None if isinstance(source, Path) else source
    inputs = [source] if text is None else ["-xc", "-", "-xnone"]
    command = [str(word) for word in (*CC, "-D_GNU_SOURCE", "-g", "-o", output, *inputs, *flags)]
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{' '.join(command)}\n{done.stderr}"
    return output


def compile_library(source, output, *flags):
    """Builds a shared library whose soname is its file name, unless a flag gives another."""
    return compile_c(source, output, "-shared", "-fPIC", f"-Wl,-soname,{Path(output).name}", *flags)


@functools.cache
def nvcc(release="13.0"):
    """The path of that release's nvcc. ptxas and fatbinary lie beside it."""
    return Path(subprocess.check_output([ROOT / "scripts/find-nvcc", release], text=True).strip())
