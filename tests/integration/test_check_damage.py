"""`cudawhy check` passes no archive whose damage its format can show."""

import gzip
import io
import json
import os
import random
import subprocess
import zipfile
from pathlib import Path

import pytest
from support.gpu_files import cells, check, fatbin, host_file, tarred, zipped
from support.images import docker_files, layer, oci_files

NOISE = random.Random(3).randbytes(6000)
FITS = fatbin("sm_75")

pytestmark = pytest.mark.usefixtures("in_scratch_folder")


@pytest.fixture(scope="module", name="unfit")
def library_for_another_gpu(tmp_path_factory):
    return host_file(tmp_path_factory.mktemp("damage") / "k", fatbin("sm_80"), flags=["-s"]).read_bytes()


def check_bytes(contents, *arguments):
    Path("input").write_bytes(contents)
    return check("--gpu", "75", *arguments, "input")


def around(unfit):
    """Its name promises nothing, so only its content can give it away."""
    return {"first": FITS, "notes": NOISE, "k": unfit, "last": NOISE[:700]}


def streamed_zip(entries):
    """As Java writes one, with the sizes after each entry."""
    class Pipe(io.BytesIO):
        def seek(self, *_):
            raise OSError

    packed = Pipe()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in entries.items():
            archive.writestr(name, contents)
    return packed.getvalue()


def piped(command, contents):
    return subprocess.run(command, input=contents, capture_output=True, check=True).stdout


def stack(files):
    return layer({"base": FITS, "notes": NOISE}), layer(files)


ARCHIVES = {
    "zip": zipped,
    "stored zip": lambda files: zipped(files, zipfile.ZIP_STORED),
    "streamed zip": streamed_zip,
    "executable jar": lambda files: b"#!/bin/sh\nexit\n" + zipped(files),
    "jar in a jar": lambda files: zipped({"in.jar": zipped(files), "other.jar": zipped({"x": FITS})}, zipfile.ZIP_STORED),
    "tar": tarred,
    "tar.gz": lambda files: tarred(files, "gz"),
    "tar.gz in two members": lambda files: gzip.compress(tarred(files)[:7680], 0) + gzip.compress(tarred(files)[7680:], 0),
    "tar.bz2": lambda files: tarred(files, "bz2"),
    "tar.xz": lambda files: tarred(files, "xz"),
    "tar.zst": lambda files: piped(["zstd"], tarred(files)),
    "docker": lambda files: tarred(docker_files(*stack(files))),
    "docker, gzipped": lambda files: tarred(docker_files(*stack(files)), "gz"),
    "oci": lambda files: tarred(oci_files(*stack(files))),
    "oci, not compressed": lambda files: tarred(oci_files(*stack(files), compressed=False)),
}


def damaged(whole, chance):
    at = chance.choice([chance.randrange(len(whole)), chance.randrange(0, len(whole), 512),
                        max(0, len(whole) - chance.randrange(1, 400))])
    length = chance.choice([1, 4, 30, 512, 1024, 4096])
    return chance.choice([
        whole[:at],
        whole[:at].ljust(len(whole), b"\0"),
        (whole[:at] + bytes(length) + whole[at + length:])[:len(whole)],
        (whole[:at] + chance.randbytes(length) + whole[at + length:])[:len(whole)],
        whole[:at] + bytes([whole[at] ^ 1 << chance.randrange(8)]) + whole[at + 1:],
        whole[:at] + whole[at + length:],
    ])


@pytest.mark.parametrize("kind", ARCHIVES)
@pytest.mark.parametrize("packed_afterwards", [False, True])
def test_damage_never_turns_a_failure_into_a_pass(kind, packed_afterwards, unfit):
    """A plain tar has no checksum of a file's bytes, so there the property holds only while those are intact."""
    whole = ARCHIVES[kind](around(unfit))
    chance = random.Random(f"{kind} {os.environ.get('CUDAWHY_SEEDS')}")
    copies = [whole] + [damaged(whole, chance) for _ in range(4 * int(os.environ.get("CUDAWHY_SEEDS", "25")))]
    names = [f"copy{number}" for number in range(len(copies))]
    for name, copy in zip(names, copies):
        Path(name).write_bytes(zipped({"inner.jar": copy}) if packed_afterwards else copy)
    result = check("--gpu", "75", *names)
    refused = {record["path"].split("!")[0] for record in result.records if record.get("kind") == "unread"}
    failed = {path.split("!")[0] for path, verdict in cells(result).items() if verdict == "fails"}
    assert "copy0" in failed - refused and len(refused) > len(copies) / 3
    passed = [name for name, copy in zip(names, copies) if name not in refused | failed
              and not (kind == "tar" and unfit not in copy and copy.startswith(whole[:whole.index(unfit)]))]
    assert passed == []


def without(files, part):
    return {name: contents for name, contents in files.items() if contents != part}


def with_layer_replaced(replacement):
    def make(unfit):
        layers = stack(around(unfit))
        return tarred({name: replacement if data == layers[1] else data for name, data in docker_files(*layers).items()})
    return make


def without_digests(*layers):
    names = [f"{number}/layer.tar" for number in range(len(layers))]
    return tarred({**dict(zip(names, layers)), "manifest.json": json.dumps([{"Layers": names}]).encode()})


def spoilt_checksum(packed):
    return packed[:-8] + bytes(4) + packed[-4:]


DAMAGE = {
    "layer.tar does not match its digest": with_layer_replaced(layer({"other": FITS})),
    "layer.tar is not a tar": with_layer_replaced(b""),
    "the layer 1/layer.tar is not a tar": lambda unfit: without_digests(layer({"k": FITS}), b"<html>502</html>"),
    "0/layer.tar is cut short": lambda unfit: without_digests(layer(around(unfit))[:1024]),
    "lacks the layer blobs/": lambda unfit: tarred(without(oci_files(layer({"a": FITS}), layer({"k": unfit}), compressed=False),
                                                           layer({"k": unfit}))),
    "lacks the list of images manifest.json": lambda unfit: tarred({"0/layer.tar": layer({"k": FITS})}),
    "lacks the list of images index.json": lambda unfit: tarred({"oci-layout": b"{}"}),
    "is not JSON": lambda unfit: tarred({"1.tar": layer({"k": FITS}), "manifest.json": bytes(40)}),
    "zeros where a tar header should be": lambda unfit: tarred({"a": FITS})[:2048] + tarred({"k": unfit}),
    "more zeros than a tar does": lambda unfit: tarred(around(unfit))[:1024].ljust(30720, b"\0"),
    "lacks the blocks that close a tar": lambda unfit: gzip.compress(tarred(around(unfit))[:1024]),
    "incorrect data check": lambda unfit: spoilt_checksum(tarred({"a": FITS}, "gz")),
    "the directory that closes a zip": lambda unfit: zipped({"a": FITS, "b": FITS})[:-40],
    "a.jar is damaged or cut short: the directory": lambda unfit: tarred({"a.jar": zipped({"a": FITS})[:-10]}),
}


@pytest.mark.parametrize("says", DAMAGE)
def test_damage_is_named_and_no_gpu_passes(says, unfit):
    result = check_bytes(DAMAGE[says](unfit))
    assert result.returncode == 2 and says in result.stderr and result.stderr.count("\n") == 1, result
    assert result.records[-1]["verdict"] == "unknown" and "no-gpu-code" not in result.stdout


def test_a_layer_cut_inside_a_file_that_is_later_deleted_is_still_cut(unfit):
    cut = layer({"notes": NOISE, "k": unfit})[:3000]
    assert check_bytes(without_digests(cut, layer({".wh.notes": b""}))).returncode == 2


def test_excluding_the_file_at_which_an_archive_ends_does_not_excuse_the_rest(unfit):
    assert check_bytes(tarred({"notes": NOISE, "k": unfit})[:3000], "--exclude", "notes").returncode == 2


@pytest.mark.parametrize("command", [
    "tar -c -b 1 k", "tar -c -b 128 k", "tar -c k | gzip; head -c 3000 /dev/zero", "zip -q - k | cat", "zip -q -fz z.zip k; cat z.zip",
    "zip -q z.zip k; echo words | zip -q -z z.zip; cat z.zip", "ln -s k link; mkdir d; zip -q -y -r z.zip k link d; cat z.zip",
    "zip -q z.zip k; echo '#!/bin/sh' | cat - z.zip > s.zip; zip -q -A s.zip; cat s.zip", "jar -c -f z.jar k; cat z.jar"])
@pytest.mark.parametrize("nested", [False, True])
def test_what_real_tools_write_is_whole(command, nested):
    Path("k").write_bytes(FITS)
    packed = subprocess.run(command, shell=True, capture_output=True, check=True).stdout
    result = check_bytes(tarred({"inner": packed}) if nested else packed)
    assert (result.returncode, list(cells(result).values())) == (0, ["native"]), result
