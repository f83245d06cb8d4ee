"""Releases are built for glibc 2.17. This finds a newer function without building one."""

import re
import subprocess

from support import BUILD, SHIM

# Newer headers send older functions to the first of these. The last is called by a newer compiler's own unwinder.
RENAMED = re.compile(r"[fl]?stat(at)?(64)?$|__isoc23_|_dl_find_object$")


def symbols(*arguments):
    listing = subprocess.check_output(["nm", "--portability", *arguments], text=True)
    return [line.split()[0] for line in listing.splitlines() if line]


def test_only_functions_of_glibc_2_17_are_called():
    libc = subprocess.check_output(["cc", "-print-file-name=libc.so.6"], text=True).strip()
    versions = re.findall(r"(\w+)@+GLIBC_2\.(\d+)", " ".join(symbols("--dynamic", "--defined-only", libc)))
    too_new = {name for name, _ in versions} - {name for name, minor in versions if int(minor) <= 17}
    called = {name.split("@")[0] for name in symbols("--undefined-only", SHIM, BUILD / "core/libcore.a",
                                                     BUILD / "cli/libcommands.a")}
    assert "memfd_create" in too_new and "dlvsym" in called
    assert {name for name in called & too_new if not RENAMED.match(name)} == set()
