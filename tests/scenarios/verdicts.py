"""Compares what `cudawhy check` says of a case's files with what happens when the case runs."""

import os

from support.gpu_files import cells, check

from .artifacts import Linked, Module
from .checking import error_code, record

# Findings that a reader of the files can foresee.
FORESEEABLE = {"no-kernel-image", "ptx-too-new", "jit-unavailable", "ptx-fallback", "driver-too-old"}
# What an old runtime returns for a stripped fatbin, whichever kernels are launched.
NO_CONTEXT = 200


def gpu_files(case):
    return [word for word in case.command if isinstance(word, (Linked, Module))]


def comparable(cases):
    """One case for each command and machine whose fate depends only on its GPU code."""
    chosen = {}
    for case in cases:
        foreseeable = all(finding.code in FORESEEABLE for finding in case.findings)
        one_gpu = len(case.simulate.get("gpus", [None])) == 1
        whole_driver = "no_jit_library" not in case.simulate
        if gpu_files(case) and one_gpu and whole_driver and foreseeable and (case.findings or case.gets == 0):
            chosen.setdefault(repr((case.command, case.env, case.simulate)), case)
    return list(chosen.values())


def compare_verdict(case, stage):
    """check takes the GPU and the driver from the machine. A partial file runs or not by which kernels are launched."""
    paths = [stage.resolve(file) for file in gpu_files(case)]
    checked = check(*paths, env={**stage.env, **case.env})
    ran = stage.run(case.command, case.env, shim=False)
    record(f"check and {case.name}", {"check": checked, "bare": ran})
    verdicts = set(cells(checked).values())
    assert len(cells(checked)) == len(set(map(os.path.realpath, paths))), str(checked)
    assert checked.returncode == bool(verdicts & {"fails", "fallback"}), str(checked)
    if checked.returncode:
        assert error_code(ran) != 0, f"{checked}\n{ran}"
    elif "partial" in verdicts:
        assert any(len(getattr(file, "units", ())) > 1 for file in gpu_files(case)), f"{checked}\n{ran}"
        if error_code(ran) == NO_CONTEXT:
            assert "warning" in [finding.severity for finding in checked.findings], f"{checked}\n{ran}"
    else:
        assert error_code(ran) == 0, f"{checked}\n{ran}"
    return verdicts
