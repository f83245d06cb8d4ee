"""`cudawhy check` on the released GPU jars of TensorFlow Java."""

import os
import pty
import re
import subprocess
import zipfile
from collections import Counter

import pytest
from support import CLI, fetch
from support.gpu_files import cells, check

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
