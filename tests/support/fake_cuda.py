"""The smallest libraries and programs that look like CUDA's to the loader, for tests of getting in."""

from .compiling import compile_c, compile_library
from .running import run

PRELUDE = "".join(f"#include <{header}.h>\n" for header in (
    "dlfcn", "errno", "link", "pthread", "stdio", "stdlib", "string", "sys/wait", "unistd"))
PRELUDE += "typedef int Malloc(void **, size_t);\nMalloc cudaMalloc;\n"
BINDINGS = {"lazy": ["-Wl,-z,lazy"], "relro": ["-Wl,-z,now,-z,relro"], "no-plt": ["-fno-plt", "-Wl,-z,now,-z,relro"],
            "no-pie": ["-no-pie", "-fno-pie"], "classic-hash": ["-Wl,--hash-style=sysv"]}


def library(path, source, *flags):
    return compile_library(PRELUDE + source, path, *flags)


def program(path, body, *flags, before=""):
    """`body` is that of main, which has argv."""
    return compile_c(f"{PRELUDE}{before}\nint main(int argc, char **argv) {{ {body} }}", path, "-pthread",
                     f"-Wl,-rpath,{path.parent}", *flags)


def runtime(path, result=2):
    """A cudaMalloc that returns `result`: by default, out of memory."""
    return library(path, f"int cudaMalloc(void **out, size_t size) {{ return {result}; }}")


def unchanged(command, **options):
    """Runs bare and under the shim, checks that the program could not tell, and returns the second run."""
    bare, shimmed = run(command, shim=False, **options), run(command, **options)
    assert (shimmed.stdout, shimmed.stderr, shimmed.returncode) == (bare.stdout, bare.stderr, bare.returncode), \
        f"{bare}\n{shimmed}"
    return shimmed
