"""A dlsym that fails because an old copy of the library was opened."""

import sys

import pytest
from support import compile_c, run
from support.libraries import nvidia_library

PROGRAM = r"""
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
    void *library = dlopen("libnccl.so.2", RTLD_NOW), *found = NULL;
    for (int i = 2; i < argc; i++) found = dlsym(library, argv[i]);
    puts(found ? "found" : "missed");
    return found && *argv[1] != '!' ? 0 : atoi(argv[1] + (*argv[1] == '!'));
}"""


@pytest.fixture
def shadowed(tmp_path):
    old = nvidia_library(tmp_path / "old", "libnccl.so.2", "2.12.7", source="int ncclOld;")
    nvidia_library(tmp_path / "new/lib", "libnccl.so.2", "2.21.5", source="int ncclOld, ncclCommRegister;")
    return {"LD_LIBRARY_PATH": old.parent, "NCCL_HOME": tmp_path / "new"}


@pytest.fixture
def app(tmp_path):
    return compile_c(PROGRAM, tmp_path / "app")


@pytest.mark.usefixtures("each_route")
@pytest.mark.parametrize("reads_the_error", [False, True])
def test_both_copies_are_named_and_the_fix_works(app, tmp_path, shadowed, reads_the_error):
    in_python = [sys.executable, "-c", "import ctypes; ctypes.CDLL('libnccl.so.2').ncclCommRegister"]
    command = in_python if reads_the_error else [app, "1", "ncclOld", "ncclCommRegister"]
    finding = run(command, env=shadowed).only("library-mixed")
    assert "ncclCommRegister" in finding.summary and f"{tmp_path}/old" in finding.text and f"{tmp_path}/new" in finding.text
    fixed = run(["sh", "-c", f'{finding.fixes[0].split(": ")[-1]}; exec "$@"', "sh", *command], env=shadowed)
    assert (fixed.returncode, fixed.log) == (0, ""), fixed


@pytest.mark.parametrize("arguments", [["0", "ncclCommRegister"], ["1", "ncclInNoCopy"], ["!1", "ncclCommRegister", "ncclOld"]],
                         ids=["ends-well", "no-copy-has-it", "went-on"])
def test_a_look_up_that_may_be_a_test_gets_nothing(app, shadowed, arguments):
    assert run([app, *arguments], env=shadowed).log == ""
