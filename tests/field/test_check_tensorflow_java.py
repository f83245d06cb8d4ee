"""`cudawhy check` on the released GPU jars of TensorFlow Java."""

import ctypes
import mmap
import os
import pty
import random
import re
import struct
import subprocess
import zipfile
from collections import Counter

import pytest
from support import CLI, ROOT, fetch, nvcc
from support.gpu_files import cells, check

VERSIONS = ["0.2.0", "0.3.0", "0.4.2", "1.0.0", "1.1.0"]
GPUS = "35,37,50,52,60,61,70,75,80,86,89,90,100,120"


def jar(version):
    [path] = fetch(f"tensorflow-java-{version}").glob("*.jar")
    return path


def kernels_library(result):
    [record] = [record for path, record in result.files.items() if path.endswith("/libtensorflow_cc.so.2")]
    return record


def fatbins_by_targets(record):
    return Counter((fatbin["role"], " ".join(sorted(fatbin["images"]))) for fatbin in record["inventory"])


def test_0_2_0_fails_on_a_gtx_1070_for_its_one_stripped_fatbin():
    result = check("--gpu", "gtx 1070,K80", "--verbose", jar("0.2.0"))
    assert fatbins_by_targets(kernels_library(result)) == {("whole", "compute_35 compute_70 sm_35 sm_70"): 240,
                                                           ("linked", "sm_35 sm_70"): 1}
    assert (list(cells(result).values()), result.returncode) == (["fails native"], 1)
    finding = result.only("no-kernel-image")
    assert finding.severity == "error" and "stripped" in finding.facts["why"]
    assert "TensorFlow Java 0.3.0" in finding.fixes[0]
    assert 'TF_CUDA_COMPUTE_CAPABILITIES="3.5,3.7,6.1,7.0"' in finding.text


def test_0_3_0_is_whole_and_has_machine_code_for_both():
    result = check("--gpu", "gtx 1070,K80", "--require", "native", jar("0.3.0"))
    library = kernels_library(result)
    assert library["targets"] == ["sm_35", "sm_50", "sm_60", "sm_70", "sm_75", "sm_80", "compute_80"]
    assert not library["stripped"]
    assert (list(cells(result).values()), result.findings, result.returncode) == (["native native"], [], 0)


@pytest.mark.parametrize("version", ["0.2.0", "0.3.0"])
def test_the_jar_gives_what_cuobjdump_finds_in_its_library(version, tmp_path):
    record = kernels_library(check("--gpu", "70", "--verbose", jar(version)))
    with zipfile.ZipFile(jar(version)) as archive:
        library = archive.extract(record["path"].split("!/")[1], tmp_path)
    listing = subprocess.check_output([fetch("cuobjdump-12.4") / "bin/cuobjdump", "-all", "-lelf", "-lptx", library])
    images = [image for fatbin in record["inventory"] if fatbin["role"] != "data" for image in fatbin["images"]]
    assert Counter(images) == Counter(("sm_" if kind == "cubin" else "compute_") + sm
                                      for sm, kind in re.findall(r"\.sm_(\d+)\.(cubin|ptx)", listing.decode()))


def test_long_work_shows_progress_on_a_terminal():
    ours, theirs = pty.openpty()
    subprocess.run([CLI, "check", "--gpu", "70", jar("0.3.0")], stdout=subprocess.DEVNULL, stderr=theirs, check=True)
    assert b"0 of 1 file checked, " in os.read(ours, 4096)


@pytest.fixture(scope="module", name="advice")
def releases_advised_for_each_gpu():
    """One at a time, since advice for several has to suit them all."""
    findings = [finding for gpu in GPUS.split(",") for finding in check("--gpu", gpu, jar("0.2.0")).findings]
    return {finding.facts["sm"]: dict(re.findall(r"(\d\.\d\.\d) \((.*?)\)", finding.fixes[0])) for finding in findings}


@pytest.mark.parametrize("version", ["0.3.0", "0.4.2", "1.0.0", "1.1.0"])
def test_an_advised_release_has_the_gpu(version, advice):
    promised = {sm: "jit" if "by JIT" in releases[version] else "native"
                for sm, releases in advice.items() if version in releases}
    result = check("--gpu", ",".join(map(str, promised)), "--require", "full", jar(version))
    library = kernels_library(result)
    assert {verdict["sm"]: verdict["verdict"] for verdict in library["verdicts"]} == promised
    assert result.returncode == 0 and all(f"CUDA {library['toolkit']}" in advice[sm][version] for sm in promised)


def ptx_in(library, offset):
    """For each PTX in the fatbin, the architecture in its header and its text."""
    end, offset = offset + 16 + struct.unpack_from("<Q", library, offset + 8)[0], offset + 16
    while offset < end:
        kind, header, size, packed, sm, flags, unpacked = struct.unpack_from("<H2xIQI8xI8xQ8xQ", library, offset)
        if kind == 1:
            text = library[offset + header:offset + header + (packed or size)]
            if flags & 0x2000:
                room = ctypes.create_string_buffer(unpacked)
                assert ctypes.CDLL("liblz4.so.1").LZ4_decompress_safe(text, room, packed, unpacked) == unpacked
                text = room.raw
            yield sm, text.split(b"\0")[0]
        offset += header + size


def compiles(text, sm):
    """The driver compiles for the very GPU, so it takes that one's `a` target too."""
    command = [nvcc().with_name("ptxas"), f"-arch=sm_{sm}{'a' * (sm >= 90)}", "-O0", "-c", "-o", "/dev/null", "/dev/stdin"]
    return subprocess.run(command, input=text, capture_output=True, check=False).returncode == 0


def sampled_ptx(library, fatbins, sm):
    """Of a few fatbins, what the driver would pick by the headers. Small ones keep ptxas quick."""
    picked = (max((each for each in ptx_in(library, fatbin["offset"]) if each[0] <= sm), default=None)
              for fatbin in random.Random(sm).sample(fatbins, min(len(fatbins), 20)))
    return sorted((each[1] for each in picked if each), key=len)[:6]


@pytest.mark.parametrize("version", VERSIONS)
def test_every_jit_verdict_agrees_with_ptxas(version, tmp_path):
    """Each kind of fatbin is sampled. ptxas compiles all that are counted as JIT, and none of the others."""
    result = check("--gpu", "75,86,89,90,100,120", "--verbose", jar(version))
    compared = 0
    for path, record in result.files.items():
        kinds = {}
        for fatbin in record["inventory"]:
            if fatbin["counts"] and fatbin["role"] in ("whole", "data"):
                kinds.setdefault((fatbin["role"], *sorted(fatbin["images"])), []).append(fatbin)
        with zipfile.ZipFile(jar(version)) as archive, open(archive.extract(path.split("!/")[1], tmp_path), "rb") as file:
            library = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
            os.unlink(file.name)
        for verdict in record["verdicts"]:
            sm, compiled = verdict["sm"], 0
            for kind, fatbins in kinds.items():
                if not any(f"sm_{built}" in kind for built in range(sm // 10 * 10, sm + 1)):
                    outcomes = {compiles(text, sm) for text in sampled_ptx(library, fatbins, sm)}
                    assert len(outcomes) <= 1, (path, kind, sm)
                    compiled += len(fatbins) * (outcomes == {True})
                    compared += len(outcomes)
            links = sum(fatbin["counts"] and fatbin["role"] == "linked" for fatbin in record["inventory"])
            assert compiled <= verdict["jit"] <= compiled + links, (path, verdict)
    assert compared >= 2


@pytest.mark.parametrize("version", ["1.0.0", "1.1.0"])
def test_text_for_sm_90a_fails_an_rtx_5090_and_is_not_advised_for_one(version, advice):
    result = check("--gpu", "RTX 5090", jar(version))
    assert result.returncode == 1 and "1149 of its" in result.only("no-kernel-image").facts["contains"]
    assert version not in advice[120]


@pytest.mark.parametrize("version", VERSIONS)
def test_the_manuals_table_is_right(version):
    lines = (ROOT / "docs/check.md").read_text().splitlines()
    heading, row = ([cell.strip() for cell in next(line for line in lines if line.startswith(f"| {start} |")).split("|")[1:-1]]
                    for start in ("Release", version))
    record = kernels_library(check("--gpu", ",".join(heading[4:]), "--require", "full", jar(version)))
    targets = [", ".join(name.split("_")[1] for name in record["targets"] if name.startswith(kind)) for kind in ("sm_", "compute_")]
    assert [record["toolkit"], *targets, *(verdict["verdict"] for verdict in record["verdicts"])] == [cell.lower() for cell in row[1:]]
