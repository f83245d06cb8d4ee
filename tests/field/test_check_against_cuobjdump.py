"""The inventory of `cudawhy check` against cuobjdump's, image for image, on NVIDIA's own libraries."""

import re
import subprocess
import zipfile

import pytest
from support import fetch
from support.gpu_files import check, zipped

# cuobjdump 13 stops at the first image for sm_30 or sm_35.
CUOBJDUMP_FOR = {"cudatoolkit-10.1": "12.4", "cudatoolkit-11.8": "12.4", "cudnn-8.9.7": "12.4", "nvcc-13.2": "13.2",
                 "libcublas-13.1": "13.2", "libcufft-12.0": "13.2", "libcurand-10.4": "13.2",
                 "libcusolver-12.0": "13.2", "libcusparse-12.6": "13.2", "libnpp-13.0": "13.2"}


def libraries_in(package):
    found = [path for path in fetch(package).rglob("lib*") if re.search(r"\.(a|so[.\d]*)$", path.name)]
    return sorted(path for path in found if path.is_file() and not path.is_symlink())


def plain(image):
    """cuobjdump reads a suffix into some old cubins, and prints none for those of a family."""
    return re.sub(r"^(sm_[5-8]\d)a$|^(sm_\d+)f$", r"\1\2", image)


def listed_by_cuobjdump(release, library):
    command = [fetch(f"cuobjdump-{release}") / "bin/cuobjdump", "-all", "-lelf", "-lptx", library]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0 or "does not contain device code" in done.stderr, done.stderr
    images = re.findall(r"\.sm_(\w+)\.(cubin|ptx)$", done.stdout, re.MULTILINE)
    return [plain(f"sm_{arch}" if kind == "cubin" else f"compute_{arch}") for arch, kind in images]


def inventory_of(path):
    result = check("--verbose", "--gpu", "75", path)
    assert result.returncode in (0, 1), result.stderr
    return [fatbin for record in result.files.values() for fatbin in record["inventory"]]


@pytest.mark.parametrize("package", CUOBJDUMP_FOR)
def test_the_inventory_equals_cuobjdumps(package):
    """cuobjdump looks neither in data sections nor at LTO code."""
    compared = 0
    for library in libraries_in(package):
        fatbins = [fatbin for fatbin in inventory_of(library) if fatbin["role"] != "data"]
        images = [plain(image) for fatbin in fatbins for image in fatbin["images"] if not image.startswith("lto")]
        assert images == listed_by_cuobjdump(CUOBJDUMP_FOR[package], library), library
        compared += len(images)
    assert compared > 0
    print(f"{package}: {compared} images")


def test_cufft_is_judged_by_its_data_sections():
    result = check("--gpu", "90", fetch("libcufft-12.0"))
    [cufft] = [record for path, record in result.files.items() if "/libcufft.so" in path]
    assert result.returncode == 0 and cufft["data_searched"] and cufft["verdicts"][0]["native"] > 100, result


@pytest.mark.parametrize("package, name", [("libcufft-12.0", "libcufft.so"), ("libcublas-13.1", "libcublas.so"),
                                           ("cudatoolkit-10.1", "libcublasLt.so")])
def test_a_wheel_gives_the_inventory_of_the_library_in_it(package, name, tmp_path):
    [library] = [path for path in libraries_in(package) if path.name.startswith(name)]
    wheel = tmp_path / "nvidia.whl"
    wheel.write_bytes(zipped({name: library.read_bytes()}, zipfile.ZIP_STORED))

    def by_offset(path):
        return sorted(inventory_of(path), key=lambda fatbin: fatbin["offset"])

    assert by_offset(wheel) == by_offset(library) != []
