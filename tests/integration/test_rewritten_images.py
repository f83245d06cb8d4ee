"""What the fallback hands to the driver, as NVIDIA's own tools read it. The simulator saves each image it is given."""

import re
import subprocess

import pytest
from scenarios.artifacts import built_files, path_of
from scenarios.building import build
from scenarios.cases.fallback import NEWER_GPU, TOO_NEW, relocatable, several_units
from scenarios.cases.modules import load
from scenarios.cases.programs import module, saxpy
from scenarios.checking import Stage
from support import SIMULATOR, fetch, nvcc, simulated

COMMANDS = {
    "runtime-13": several_units,
    "runtime-11.8": lambda targets: [saxpy(*targets, runtime="11.8"), "saxpy"],
    "rdc": relocatable,
    "fatbin": lambda targets: load(module("fatbin", *targets), "cuModuleLoadData"),
    "ptx": lambda targets: load(module("ptx", *targets)),
}


def cuobjdump(*arguments):
    return subprocess.check_output([fetch("cuobjdump-13.2") / "bin/cuobjdump", *arguments], text=True)


def ptx_in(path):
    """Each piece of PTX in a file, from its .version line on."""
    text = path.read_text() if path.suffix == ".ptx" else cuobjdump("-all", "-ptx", path)
    pieces = re.split(r"^Fatbin \w+ code:$", text, flags=re.MULTILINE)
    return [piece[piece.index(".version"):].strip() for piece in pieces if ".version" in piece]


def body(ptx):
    return ptx[ptx.index(".address_size"):]


def images_given_to_the_driver(command, tmp_path, *, shim, fallback=None):
    build(built_files(command), SIMULATOR)
    dump = tmp_path / ("shimmed" if shim else "bare")
    dump.mkdir()
    result = Stage(SIMULATOR, simulated(dump=dump), tmp_path).run(command, {"CUDAWHY_FALLBACK": fallback}, shim=shim)
    assert result.returncode == 0, result
    return sorted(dump.iterdir())


def ptxas_accepts(ptx, tmp_path):
    """ptxas 13.0 is the compiler that a driver for CUDA 13.0 holds."""
    source = tmp_path / "checked.ptx"
    source.write_text(ptx)
    command = [nvcc("13.0").with_name("ptxas"), "-arch=sm_90", "-c", source, "-o", tmp_path / "checked.o"]
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


@pytest.mark.parametrize("targets, fallback, target", [(TOO_NEW, "auto", 80), (NEWER_GPU, "retarget", 90)],
                         ids=["too-new", "newer-gpu"])
@pytest.mark.parametrize("kind", COMMANDS)
def test_rewritten_ptx_compiles_and_keeps_its_code(kind, targets, fallback, target, tmp_path):
    command = COMMANDS[kind](targets)
    images = images_given_to_the_driver(command, tmp_path, shim=True, fallback=fallback)
    file = path_of(list(built_files(command))[-1], SIMULATOR)
    originals = ptx_in(file)
    assert originals and not any(ptxas_accepts(ptx, tmp_path) for ptx in originals)

    rewritten = {ptx: image for image in images for ptx in ptx_in(image) if ptx not in originals}
    assert {body(ptx) for ptx in rewritten} == {body(ptx) for ptx in originals}
    for ptx, image in rewritten.items():
        assert re.match(rf"\.version 9\.0\s+\.target sm_{target}\s", ptx), ptx
        assert ptxas_accepts(ptx, tmp_path), ptx
        if image.suffix == ".fatbin":
            # The driver chooses by the entry's header, so that must agree with the text.
            assert f"arch = sm_{target}\ncode version = [9,0]" in cuobjdump("-ptx", image)


@pytest.mark.parametrize("targets", ["sm_90", "compute_75", "sm_80 compute_80"])
def test_an_image_that_the_driver_accepts_reaches_it_unchanged(targets, tmp_path):
    command = [saxpy(targets), "saxpy"]
    bare = images_given_to_the_driver(command, tmp_path, shim=False)
    shimmed = images_given_to_the_driver(command, tmp_path, shim=True, fallback="retarget")
    assert bare and [image.read_bytes() for image in shimmed] == [image.read_bytes() for image in bare]


@pytest.mark.parametrize("kind", COMMANDS)
def test_a_rescued_file_is_unchanged_on_disk(kind, tmp_path):
    command = COMMANDS[kind](TOO_NEW)
    build(built_files(command), SIMULATOR)
    file = path_of(list(built_files(command))[-1], SIMULATOR)
    before = file.read_bytes()
    images_given_to_the_driver(command, tmp_path, shim=True, fallback="auto")
    assert file.read_bytes() == before
