"""Modules that a program loads through the driver, with the fallback off."""

from .. import damage
from ..artifacts import LOAD_MODULE, Written
from ..case import FAILS, Case, error, warning
from .programs import module

FILE_CALLS = ("cuModuleLoad", "cuLibraryLoadFromFile")
CALLS = (*FILE_CALLS, "cuModuleLoadData", "cuModuleLoadDataEx", "cuModuleLoadFatBinary", "cuLibraryLoadData")

GOOD_CUBIN = module("cubin", "sm_90")
GOOD_FATBIN = module("fatbin", "sm_90")
GOOD_PTX = module("ptx", "compute_75")
PTX_FATBIN = module("fatbin", "compute_75")
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 4096\n"


def load(file, call="cuModuleLoad", *more):
    return [LOAD_MODULE, call, file, *more]


def with_syntax_error(ptx):
    return ptx.replace(b"ret;", b"frobnicate;")


def padded_with_functions(ptx):
    """Megabytes of PTX that still compiles in seconds, since nothing calls what is added."""
    body = b"add.s32 %r1, %r1, %r0;\n" * 40
    return ptx + b"".join(b".func unused_%d()\n{\n.reg .b32 %%r<2>;\n%sret;\n}\n" % (n, body) for n in range(9000))


def every_call():
    for call in CALLS:
        named = ["/saxpy.fatbin"] * (call in FILE_CALLS)
        yield Case(f"{call}-covered", load(GOOD_FATBIN, call))
        yield Case(f"{call}-uncovered", load(module("fatbin", "sm_80 sm_100"), call), 209,
                   [error("no-kernel-image", "sm_80", "sm_100", "sm_90", *named)])
        yield Case(f"{call}-ptx-too-new", load(module("fatbin", "compute_80", "13.2"), call), 222,
                   [error("ptx-too-new", "9.2", "9.0", *named)])
    for call in ("cuModuleLoad", "cuModuleLoadDataEx", "cuLibraryLoadData"):
        yield Case(f"{call}-cubin", load(GOOD_CUBIN, call))
        yield Case(f"{call}-ptx", load(Written("blank.ptx", lambda ptx: b"\n\n" + ptx, (GOOD_PTX,)), call))
        yield Case(f"{call}-cubin-uncovered", load(module("cubin", "sm_80"), call), 209,
                   [error("no-kernel-image", "sm_80", "sm_90")])
        yield Case(f"{call}-ptx-9.2", load(module("ptx", "compute_80", "13.2"), call), 222,
                   [error("ptx-too-new", "9.2", "9.0")])
        yield Case(f"{call}-ptx-syntax-error", load(Written("typo.ptx", with_syntax_error, (GOOD_PTX,)), call), 218,
                   [error("ptx-rejected", "frobnicate")])
        yield Case(f"{call}-unmangled-name", load(GOOD_CUBIN, call, "saxpy"), 500,
                   [error("kernel-not-found", "_Z5saxpyiPKiPi")])


def bad_files():
    def case(name, file, gets, *holds):
        # The fault is the file's, so the GPU's architecture has no place in the message.
        return Case(f"module-{name}", load(file), gets, [error("bad-module", file.file, *holds, lacks=["sm_90"])])

    yield case("missing", Written("absent.cubin", lambda: None), 301)
    yield case("empty", Written("nothing.cubin", lambda: b""), 200, "empty")
    yield case("plain-text", Written("notes.cubin", lambda: b"These are not the kernels.\n"), 200)
    yield case("lfs-pointer", Written("pointer.cubin", lambda: LFS_POINTER), 200, "LFS")
    yield case("host-object", Written("program.cubin", lambda program: program, (LOAD_MODULE,)), FAILS)
    yield Case("module-cut-cubin", load(Written("cut.cubin", damage.cut_in_half, (GOOD_CUBIN,))), 200,
               [error("bad-module", "cut.cubin")])
    mislabelled = Written("mislabelled.fatbin", damage.labelled_for_sm_80, (module("fatbin", "compute_120"),))
    for name, file in [("alone", mislabelled), ("beside-usable-ptx", Written("both.fatbin", damage.merged, (PTX_FATBIN, mislabelled)))]:
        yield Case(f"module-ptx-for-another-gpu-than-its-header-{name}", load(file), 218,
                   [error("no-kernel-image", "the text says .target sm_120")])
    yield Case("module-missing-relative", load("kernels/absent.cubin"), 301,
               [error("bad-module", "kernels/absent.cubin", "working directory")])
    yield Case("module-missing-library", load("absent.cubin", "cuLibraryLoadFromFile"), FAILS,
               [error("bad-module", "absent.cubin")])


def damaged():
    # A real driver is only given damage that leaves every size true: it trusts them, and may hang on the others.
    spoilers = {damage.scrambled_payload: None, damage.cut_in_half: "simulator", damage.entry_of_no_size: "simulator",
                damage.entry_past_the_end: "simulator", damage.container_past_the_end: "simulator",
                damage.unpacks_to_a_terabyte: "simulator"}
    for spoil, only in spoilers.items():
        for call in ("cuModuleLoad", "cuModuleLoadData"):
            if (spoil, call) != (damage.cut_in_half, "cuModuleLoadData"):  # Memory has no end to be cut short of.
                yield Case(f"damaged-{call}-{spoil.__name__}", load(Written("bad.fatbin", spoil, (PTX_FATBIN,)), call),
                           FAILS, [error("bad-module")], fallback="retarget", only=only)


CASES = [
    *every_call(),
    *bad_files(),
    *damaged(),
    Case("module-ptx-for-a-newer-gpu", load(module("ptx", "compute_120")), 218,
         [error("no-kernel-image", "/saxpy.ptx", "compute_120", "sm_90")]),
    Case("module-long-jit-with-the-cache-off", load(Written("large.ptx", padded_with_functions, (GOOD_PTX,))), 0,
         [warning("ptx-jit", "large.ptx", "CUDA_CACHE_DISABLE")], {"CUDA_CACHE_DISABLE": "1"},
         simulate={"ptxas": None}),
    Case("module-launched-without-a-context", load(GOOD_CUBIN, "cuModuleLoad", "_Z5saxpyiPKiPi", "other-thread"), 201,
         [error("no-context")]),
]
