"""Mistakes in launches, memory and devices, by programs whose GPU code is fine."""

from ..artifacts import Unit, create_cudnn, linked
from ..case import Case, error
from .programs import LAUNCHES, MISTAKES

TEBIBYTE = 1 << 40
LAUNCH_STYLES = ("chevrons", "plain", "extended", "cooperative", "graph")


def launch_styles():
    too_many = [error("bad-launch", "add_one", "2048", "1024")]
    builds = {"": LAUNCHES, "-per-thread-stream": linked(Unit("launches", "sm_90", per_thread_stream=True)),
              "-static": linked(Unit("launches", "sm_90"), linkage="static")}
    for build, program in builds.items():
        yield Case(f"launch{build}-every-style", [program, *(f"{style}=256" for style in LAUNCH_STYLES)])
        for style in LAUNCH_STYLES:
            yield Case(f"launch{build}-{style}-2048-threads", [program, f"{style}=2048"], (1, 9), too_many)
    for style in LAUNCH_STYLES:
        yield Case(f"launch-{style}-uncovered", [linked(Unit("launches", "sm_80")), f"{style}=256"], (209, 400),
                   [error("no-kernel-image", "/launches", "sm_80", "sm_90")])
    yield Case("launch-error-ignored", [LAUNCHES, "unchecked=2048"], 0, too_many)
    yield Case("launch-error-repeated", [LAUNCHES, "repeated=2048"], 1, too_many)
    yield Case("launch-error-in-many-threads", [LAUNCHES, "threads=2048"], 1, too_many)
    yield Case("launch-uncovered-in-many-threads", [linked(Unit("launches", "sm_80")), "threads=256"], 209,
               [error("no-kernel-image", "/launches")])
    yield Case("launch-empty-block", [LAUNCHES, "chevrons=0"], 1, [error("bad-launch", "add_one")])


def mistake(name, steps, gets, *findings, **more):
    return Case(name, [MISTAKES, *steps.split()], gets, list(findings), **more)


def launch_limits():
    yield mistake("launch-empty-grid", "grid_x=0", 1, error("bad-launch", "do_nothing", "grid"))
    yield mistake("launch-grid-y", "grid_y=70000", 1, error("bad-launch", "do_nothing", "70000", "65535"))
    yield mistake("launch-block-z", "block_z=65", 1, error("bad-launch", "do_nothing", "65", "64"))
    yield mistake("launch-shared-memory", "shared_memory=102400", 1,
                  error("bad-launch", "do_nothing", "102400", "49152", "MaxDynamicSharedMemorySize"))
    yield mistake("launch-bounds", "bounded=256", 1,
                  error("bad-launch", "bounded_kernel", "256", "128", "launch_bounds"))
    yield mistake("launch-registers", "registers=1024", 701, error("bad-launch", "register_hog", "1024", "registers"))
    yield mistake("launch-host-function", "launch_host_function", 400, error("bad-launch", "kernel"))
    yield mistake("launch-at-the-limits", "grid_y=65535 block_z=64 bounded=128 registers=256 shared_memory=49152 "
                  "allow_shared_memory=102400 shared_memory=102400", 0)


def memory():
    too_much = error("out-of-memory", "1 TiB", "free")
    for step in ("allocate", "allocate_async", "allocate_pitched"):
        yield mistake(f"{step}-a-tebibyte", f"{step}={TEBIBYTE}", 2, too_much)
    # Asking a real GPU for more managed memory than it has can hang it.
    yield mistake("allocate_managed-a-tebibyte", f"allocate_managed={TEBIBYTE}", 2, too_much, only="simulator")
    yield mistake("allocate-a-negative-size", "allocate=-4096", 2, error("out-of-memory", "-4096", lacks=["batch"]))
    yield mistake("allocate-and-recover", f"allocate_what_fits={256 * TEBIBYTE}", 0)
    yield mistake("allocate-every-way", "allocate=4096 allocate_async=4096 allocate_managed=4096 "
                  "allocate_pitched=1048576", 0)
    yield Case("allocate-a-tebibyte-static", [linked(Unit("mistakes", "sm_90"), linkage="static"),
                                              f"allocate={TEBIBYTE}"], 2, [too_much])


CASES = [
    *launch_styles(),
    *launch_limits(),
    *memory(),
    mistake("fault-bad-pointer", "bad_pointer", 700, error("kernel-fault", "write_through"),
            simulate={"fault": "write_through:700"}),
    mistake("fault-failed-assert", "failed_assert", 710, error("kernel-fault", "insist", "assert"),
            simulate={"fault": "insist:710"}),
    mistake("fault-with-blocking-launches", "grid_y=1 bad_pointer", 700,
            error("kernel-fault", "write_through", "by the launch itself", lacks=["candidate", "do_nothing"]),
            env={"CUDA_LAUNCH_BLOCKING": "1"}, only="gpu"),
    mistake("device-ordinal", "device=3", 101, error("bad-ordinal", "3", "1")),
    mistake("device-ordinal-renumbered", "device=1", 101, error("bad-ordinal", "CUDA_VISIBLE_DEVICES"),
            env={"CUDA_VISIBLE_DEVICES": "0"}),
    mistake("fork-after-init", "allocate=1 fork allocate=1", 3, error("fork-after-init", "fork")),
    mistake("fork-before-init", "fork allocate=1", 0),
    mistake("free-a-wild-pointer", "free_bad_pointer", 1, error("bad-pointer", "cudaFree", "no allocation")),
    Case("cudnn-healthy", [create_cudnn(9)]),
    Case("cudnn-no-visible-gpu", [create_cudnn(9)], 1001, [error("visible-devices", "CUDA_VISIBLE_DEVICES")],
         {"CUDA_VISIBLE_DEVICES": "7"}),
]
