"""Points a program at the simulated driver, runtime and cuDNN of tests/sim."""

from .paths import BUILD

SIMULATOR = BUILD / "sim"


def simulated(runtime="13.0", gpus=None, **settings):
    """The environment of a simulated machine: by default, one H100 and a driver for CUDA 13.0.

    `gpus` is a list of "NAME,SM,MEBIBYTES". Each other setting becomes a SIMULATED_* variable (docs/testing.md), as in
    driver=12040, cudnn="8.9.7" or used_mib=80000. `runtime` is the release that a program without an RPATH finds.
    """
    env = {f"SIMULATED_{name.upper()}": value for name, value in settings.items()}
    env["SIMULATED_GPUS"] = None if gpus is None else ";".join(gpus)
    return {"LD_LIBRARY_PATH": f"{SIMULATOR}:{SIMULATOR}/cudart-{runtime}", "CUDA_VISIBLE_DEVICES": None, **env}
