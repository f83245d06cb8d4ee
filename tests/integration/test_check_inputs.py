"""`cudawhy check`: the kinds of input that it reads, and those that it must refuse."""

import gzip
import os
import random
import struct
import subprocess
import tarfile
import zipfile
from pathlib import Path

import pytest
from support import CLI, run
from support.gpu_files import cells, check, fatbin, host_file, ptx, tarred, zipped

pytestmark = pytest.mark.usefixtures("in_scratch_folder")


@pytest.fixture(scope="module", name="library")
def library_for_sm_80(tmp_path_factory):
    noise = random.Random(1).randbytes(300_000)
    return host_file(tmp_path_factory.mktemp("check") / "libk.so", fatbin("sm_80"), data=noise).read_bytes()


def check_bytes(contents, *arguments):
    """The name says nothing, so the input has to be recognised by its content."""
    Path("input").write_bytes(contents)
    return check("--gpu", "80,75", *arguments, "input")


def piped(command, contents):
    return subprocess.run(command, input=contents, capture_output=True, check=True).stdout


def for_aarch64(elf):
    return elf[:18] + struct.pack("<H", 183) + elf[20:]


def launchable(library):
    """As long a script as Spring Boot's."""
    return b"#!/bin/bash\n" + b"# a line\n" * 1100 + zipped({"lib": library})


def oldest_tar(library):
    Path("lib").write_bytes(library)
    return piped(["tar", "--format=v7", "--remove-files", "-c", "lib"], b"")


PACKINGS = {
    "bare": (lambda lib: lib, ""),
    "jar": (lambda lib: zipped({"a/": b"", "A.class": b"\xca\xfe\xba\xbe", "a/lib": lib}), "!/a/lib"),
    "nested jar": (lambda lib: zipped({"in.jar": zipped({"lib": lib})}, zipfile.ZIP_STORED), "!/in.jar!/lib"),
    "executable jar": (lambda lib: b"#!/bin/sh\nexit\n" + zipped({"lib": lib}), "!/lib"),
    "executable jar in a tar": (lambda lib: tarred({"app": launchable(lib)}), "!/app!/lib"),
    "jmod": (lambda lib: b"JM\1\0" + zipped({"lib": lib}), "!/lib"),
    "v7 tar": (oldest_tar, "!/lib"),
    "tar": (lambda lib: tarred({"./usr/lib": lib}), "!/usr/lib"),
    "tar.gz": (lambda lib: tarred({"lib": lib}, "gz"), "!/lib"),
    "tar.bz2": (lambda lib: tarred({"lib": lib}, "bz2"), "!/lib"),
    "tar.xz": (lambda lib: tarred({"lib": lib}, "xz"), "!/lib"),
    "conda": (lambda lib: zipped({"pkg.tar.zst": piped(["zstd"], tarred({"lib": lib}))}), "!/pkg.tar.zst!/lib"),
    "gz": (gzip.compress, ""),
    "wheel in a tarball": (lambda lib: tarred({"w.whl": zipped({"lib": lib})}, "gz"), "!/w.whl!/lib"),
}


@pytest.mark.parametrize("packing", PACKINGS)
def test_input_is_recognised_by_content(packing, library):
    pack, inside = PACKINGS[packing]
    result = check_bytes(pack(library))
    assert (cells(result), result.stderr) == ({f"input{inside}": "native fails"}, ""), result
    assert os.listdir() == ["input"]


@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize("kept", [0.001, 0.5, 0.9])
def test_input_that_is_cut_short_gets_no_verdict(packing, kept, library):
    whole = PACKINGS[packing][0](library)
    result = check_bytes(whole[:int(len(whole) * kept)])
    assert (result.returncode, cells(result)) == (2, {}) and "cudawhy: input" in result.stderr, result
    assert "no-gpu-code" not in result.stdout


def test_a_tar_cut_inside_a_file_of_no_interest_is_noticed(library):
    whole = tarred({"notes": b"text" * 200_000, "lib": library})
    assert check_bytes(whole[:500_000]).returncode == 2


def test_ptx_is_read_after_comments_and_with_windows_line_ends():
    text = b"\xef\xbb\xbf// licence\n" + b"// more\n" * 500 + ptx("sm_80")
    assert cells(check_bytes(text.replace(b"\n", b"\r\n"))) == {"input": "jit fails"}


def test_a_jar_with_a_huge_directory_is_read_to_its_end(library):
    classes = {f"{'package/' * 500}{number}.class": b"" for number in range(2200)}
    assert cells(check_bytes(zipped({**classes, "lib": library}))) == {"input!/lib": "native fails"}


def test_a_static_library_is_judged_as_one_file():
    objects = [host_file("both_gpus_with_a_long_name.o", fatbin("sm_75 sm_80")), host_file("one.o", fatbin("sm_80"))]
    subprocess.run(["ar", "rcs", "libk.a", *objects, host_file("cpu.o")], check=True)
    result = check("--gpu", "80,75", "--verbose", "libk.a", "one.o")
    assert cells(result) == {"libk.a": "native partial", "one.o": "native fails"}
    assert "of one.o" in result.findings[-1].text


def test_streaming_finds_fatbins_wherever_the_reads_divide_them():
    scatter = random.Random(2)
    data = b"".join(scatter.randbytes(scatter.randrange(400)) + fatbin(f"sm_{70 + n % 20}", padding=n % 300)
                    for n in range(9000))
    path = host_file("libk.so", fatbin("sm_80", padding=700_000), fatbin("sm_75"), data=data)

    def inventory(result):
        return sorted(next(iter(result.files.values()))["inventory"], key=lambda item: item["offset"])

    on_disk = inventory(check("--gpu", "80", "--verbose", path))
    assert len(on_disk) == 9002
    assert inventory(check_bytes(zipped({"lib": path.read_bytes()}), "--verbose")) == on_disk


def test_a_file_without_section_headers_is_searched_whole(library):
    bare = library[:40] + bytes(8) + library[48:60] + bytes(4) + library[64:]
    assert cells(check_bytes(bare)) == {"input": "native fails"}
    assert check_bytes(bare[:200_000]).returncode == 2


def test_links_and_hard_links_count_once(library):
    os.makedirs("venv/lib")
    Path("venv/lib/libk.so.1").write_bytes(library)
    os.symlink("libk.so.1", "venv/lib/libk.so")
    os.link("venv/lib/libk.so.1", "venv/lib/same.so")
    os.symlink("lib", "venv/a64")
    os.symlink("..", "venv/up")
    os.symlink("nowhere", "venv/dangling")
    Path("neighbour.so").write_bytes(library)
    result = check("--gpu", "80", "--require", "full", "venv", "venv/lib/libk.so")
    assert (cells(result), result.returncode) == ({"venv/lib/libk.so.1": "native"}, 0), result
    with tarfile.open("venv.tar", "w") as archive:
        archive.add("venv")
    assert list(cells(check("--gpu", "80", "venv.tar"))) == ["venv.tar!/venv/lib/libk.so.1"]


def test_other_platforms_in_a_jar_are_passed_over(library):
    windows = b"MZ".ljust(0x3C, b"\0") + struct.pack("<I", 0x40) + b"PE\0\0"
    Path("k.jar").write_bytes(zipped({"arm/libk.so": for_aarch64(library), "k.dll": windows,
                                      "aix/libk.so": bytes.fromhex("01f70004") + bytes(60),
                                      "mac/libk.so": bytes.fromhex("cafebabe00000002") + bytes(60),
                                      "K.class": bytes.fromhex("cafebabe00000034") + bytes(60)}))
    result = check("--gpu", "80", "k.jar")
    assert [record["kind"] for record in result.records][:5] == ["no-gpu-code"] + ["passed-over"] * 4
    assert (result.returncode, check("--gpu", "80", "--require", "full", "k.jar").returncode) == (0, 1)


def test_a_static_library_for_another_processor_is_one_file():
    os.mkdir("sysroot")
    for name in ("a.o", "b.o"):
        Path(name).write_bytes(for_aarch64(host_file(name, fatbin("sm_80")).read_bytes()))
    subprocess.run(["ar", "rcS", "sysroot/libk.a", "a.o", "b.o"], check=True)
    named = check("--gpu", "80", "sysroot/libk.a")
    assert named.returncode == 2 and "libk.a is for another processor" in named.stderr, named
    found = check("--gpu", "80", "sysroot")
    assert [record["path"] for record in found.records if record["kind"] == "passed-over"] == ["sysroot/libk.a"]


def test_a_device_link_object_is_not_judged_without_its_parts():
    Path("wrapper").write_bytes(struct.pack("<IIQQ", 0x466243B1, 2, 0, 0))
    link = host_file("build/cmake_device_link.o", fatbin("sm_80"))
    subprocess.run(["objcopy", "--add-section", ".nvFatBinSegment=wrapper", link], check=True)
    host_file("build/k.o", fatbin("sm_80 compute_80"))
    result = check("--gpu", "90", "build")
    assert (result.returncode, cells(result)) == (0, {"build/k.o": "jit"}), result
    assert "is a device link's object" in check("--gpu", "90", link).stderr


def encrypted(library):
    packed = bytearray(zipped({"lib": library}))
    packed[6] |= 1
    packed[packed.rindex(b"PK\1\2") + 8] |= 1
    return bytes(packed)


def nested(contents, depth):
    return nested(zipped({"z": contents}), depth - 1) if depth else contents


def spoilt(contents, marker, offset, replacement):
    at = contents.index(marker) + offset
    return contents[:at] + replacement + contents[at + len(replacement):]


def gigabytes_of_zeros(_):
    member = tarfile.TarInfo("zeros")
    member.size = 4 << 30
    return piped(["zstd"], member.tobuf()) + piped(["zstd"], bytes(64 << 20)) * 64


MAGIC = fatbin("")[:8]
BAD_INPUTS = {
    "is empty": lambda lib: b"",
    "is text, not ELF": lambda lib: b"hello\n",
    "is not ELF": lambda lib: bytes(range(256)),
    "Git LFS pointer": lambda lib: b"version https://git-lfs.github.com/spec/v1\n",
    "libk.so is not ELF": lambda lib: zipped({"libk.so": bytes(range(256))}),
    "is cut short": lambda lib: lib[:30],
    "another processor (aarch64)": for_aarch64,
    "impossible header": lambda lib: spoilt(lib, MAGIC, 20, bytes(12)),
    "a fatbin should start": lambda lib: spoilt(lib, MAGIC, 0, b"??"),
    "declares 1099511627792 bytes": lambda lib: spoilt(lib, MAGIC, 8, struct.pack("<Q", 1 << 40)),
    "CRC": lambda lib: spoilt(zipped({"lib": lib}, zipfile.ZIP_STORED), b"code", 0, b"edoc"),
    "is encrypted": encrypted,
    "nested more than 16 deep": lambda lib: nested(lib, 17),
    "unpacks to more than the limit": gigabytes_of_zeros,
    "blocks that close a tar": lambda lib: tarred({"notes": bytes(512), "lib": lib})[:1024],
    "lacks the layer a/layer.tar": lambda lib: tarred({"manifest.json": b'[{"Layers": ["a/layer.tar"]}]'}),
    "section table is blank": lambda lib: lib[:4096].ljust(len(lib), b"\0"),
    "lib is damaged": lambda lib: zipped({"lib": lib[:4096].ljust(len(lib), b"\0")}),
    "before a closing brace": lambda lib: ptx("sm_80")[:-4] + b"// }",
    "app!/lib is damaged or cut short": lambda lib: tarred({"app": launchable(lib)[:100_000]}),
    "k.whl is text": lambda lib: tarred({"k.whl": b"<html>404</html>"}),
    "k.conda is empty": lambda lib: tarred({"k.conda": b""}),
    "k is an RPM package": lambda lib: tarred({"k": bytes.fromhex("edabeedb0300")}),
    "more than 200000 fatbins": lambda lib: fatbin("sm_80") * 200_001,
}


@pytest.mark.parametrize("says", BAD_INPUTS)
def test_bad_input_is_named_and_the_rest_is_still_checked(says, library):
    Path("good").write_bytes(library)
    Path("bad").write_bytes(BAD_INPUTS[says](library))
    result = check("--gpu", "80", "bad", "good")
    assert (result.returncode, cells(result)) == (2, {"good": "native"}), result
    assert result.stderr.startswith("cudawhy: bad") and says in result.stderr and result.stderr.count("\n") == 1, result
    assert "no-gpu-code" not in result.stdout


def test_an_encrypted_zip_does_not_hide_the_rest_of_its_archive(library):
    result = check_bytes(tarred({"secret.zip": encrypted(library), "lib": library}))
    assert (result.returncode, cells(result)) == (2, {"input!/lib": "native fails"}), result
    assert result.stderr == "cudawhy: input!/secret.zip is encrypted, so lib cannot be read\n"


def test_an_empty_library_is_passed_over_aloud_and_a_linker_script_in_silence():
    result = check_bytes(tarred({"libcuda.so.1": b"", "libc.so": b"GROUP ( libc.so.6 )"}))
    passed_over = [record["path"] for record in result.records if record["kind"] == "passed-over"]
    assert (result.returncode, passed_over) == (0, ["input!/libcuda.so.1"]), result


def test_ptx_is_whole_in_spite_of_a_long_licence_and_braces_in_comments():
    text = b"// licence\n" * 2000 + ptx("sm_80") + b'// {\n/* { **/\n.file 1 "{.cu"\n'
    assert cells(check_bytes(tarred({"k.ptx": text}))) == {"input!/k.ptx": "jit fails"}


def test_nesting_up_to_the_limit_is_read(library):
    assert list(cells(check_bytes(nested(library, 16))).values()) == ["native fails"]


def test_a_fifo_or_a_missing_file_is_refused_without_waiting():
    os.mkfifo("pipe")
    result = check("--gpu", "80", "pipe", "absent", timeout=10)
    assert result.returncode == 2 and "pipe is a FIFO" in result.stderr, result
    assert "absent cannot be read: No such file" in result.stderr
    assert check("--gpu", "80", ".", timeout=10).returncode == 0


def test_unreadable_files_and_folders_are_named(library):
    os.makedirs("venv/closed", mode=0)
    Path("venv/libk.so").write_bytes(library)
    os.chmod("venv/libk.so", 0)
    without_privileges = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)
    result = run([*without_privileges, CLI, "check", "--gpu", "80", "venv"], shim=False)
    os.chmod("venv/closed", 0o700)
    assert (result.returncode, result.stderr.count("Permission denied")) == (2, 2), result
    assert result.stdout.endswith("sm_80: unknown, as something could not be read\n")
