"""`cudawhy check` sees in an image the files that its container would."""

import gzip
import json
import os
import random
import subprocess
from pathlib import Path

import pytest
from support.gpu_files import cells, check, fatbin, tarred, zipped
from support.images import (
    FOLDER,
    HardLink,
    Link,
    add_blob,
    docker_files,
    layer,
    oci_files,
    write_folder,
    write_image,
)

OLD, NEW = fatbin("sm_35"), fatbin("sm_80")
NAMES = ["a", "b", "c"]

pytestmark = pytest.mark.usefixtures("in_scratch_folder")


def seen(path):
    result = check("--gpu", "80", path)
    assert result.stderr == "", result
    return {name.split("!/", 1)[1]: verdict for name, verdict in cells(result).items()}


FORMS = {
    "docker": lambda *layers: tarred(docker_files(*layers)),
    "docker, gzipped": lambda *layers: tarred(docker_files(*layers), "gz"),
    "oci": lambda *layers: tarred(oci_files(*layers)),
    "oci, not compressed": lambda *layers: tarred(oci_files(*layers, compressed=False)),
    "oci, in a folder of a tar": lambda *layers: tarred({f"saved/{name}": data for name, data in oci_files(*layers).items()}),
}


@pytest.mark.parametrize("form", [*FORMS, "oci folder", "docker folder"])
def test_an_image_is_judged_by_what_its_container_sees(form):
    lower = layer({"kept": NEW, "replaced": OLD, "deleted": OLD, "gone/k": OLD, "emptied/k": OLD, "now-text": OLD,
                   "cut": OLD[:-8], "old.jar": zipped({"k": OLD})})
    upper = layer({"replaced": NEW, ".wh.deleted": b"", ".wh.gone": b"", "emptied/n": NEW, "emptied/.wh..wh..opq": b"",
                   "now-text": b"text", ".wh.cut": b"", ".wh.old.jar": b""})
    layers = lower, bytes(1024), upper
    if form in FORMS:
        Path("image").write_bytes(FORMS[form](*layers))
    else:
        write_folder("image", (oci_files if "oci" in form else docker_files)(*layers))
    assert seen("image" + "/" * (form not in FORMS)) == dict.fromkeys(["kept", "replaced", "emptied/n"], "native")


def test_a_folder_entry_without_a_slash_hides_nothing():
    upper = bytearray(layer({"opt": FOLDER}))
    upper[3] = 0
    upper[148:156] = b"%06o\0 " % (sum(upper[:148]) + sum(upper[156:512]) + 8 * ord(" "))
    Path("image").write_bytes(tarred(docker_files(layer({"opt/k": OLD}), bytes(upper))))
    assert seen("image") == {"opt/k": "fails"}


def test_a_hard_link_outlives_its_first_name_and_goes_by_the_name_in_use():
    lower = {"conda/pkgs/k-1.0-0/k": OLD, "env/k": HardLink("conda/pkgs/k-1.0-0/k")}
    assert seen(write_image("image", lower)) == {"env/k": "fails"}
    assert seen(write_image("image", lower, {"conda/.wh.pkgs": b""})) == {"env/k": "fails"}


def test_a_layer_that_docker_saves_as_a_link_is_applied_again():
    files = docker_files(layer({"k": OLD}), layer({".wh.k": b""}), layer({"k": OLD}))
    [manifest] = json.loads(files["manifest.json"])
    files["again/layer.tar"] = Link(f"../{manifest['Layers'][0]}")
    manifest["Layers"][2] = "again/layer.tar"
    Path("image").write_bytes(layer({**files, "manifest.json": json.dumps([manifest]).encode()}))
    assert seen("image") == {"k": "fails"}


def test_each_image_of_an_archive_has_its_own_files():
    base = layer({"shared": NEW, "k": OLD})
    first, second = docker_files(base, tag="first"), docker_files(base, layer({".wh.k": b"", "own": NEW}), tag="second")
    listed = json.loads(first["manifest.json"]) + json.loads(second["manifest.json"])
    Path("image").write_bytes(tarred({**first, **second, "manifest.json": json.dumps(listed).encode()}))
    paths = [record["path"] for record in check("--gpu", "80", "image").records if record.get("kind") == "file"]
    assert paths == ["image!/k", "image!/shared", "image!/own"]


def test_only_this_platform_of_an_index_has_to_be_there():
    files = oci_files(layer({"k": OLD}))
    absent = {"digest": "sha256:" + "0" * 64}
    listed = [{**absent, "platform": {"os": "linux", "architecture": "s390x"}}, *json.loads(files["index.json"])["manifests"],
              {**absent, "platform": {"os": "unknown", "architecture": "unknown"}}]
    inner = add_blob(files, "index.v1+json", json.dumps({"manifests": listed}).encode())
    Path("image").write_bytes(tarred({**files, "index.json": json.dumps({"manifests": [inner]}).encode()}))
    assert seen("image") == {"k": "fails"}


def test_an_image_for_another_processor_is_refused():
    result = check("--gpu", "80", write_image("image", {"k": NEW}, architecture="s390x"))
    assert result.returncode == 2 and "is an image for linux/s390x" in result.stderr, result


def test_a_layer_that_umoci_leaves_unclosed_is_whole_by_its_digest():
    write_folder("tree", {"k": OLD + bytes(8)})
    for words in (["init", "--layout", "image"], ["new", "--image", "image:latest"],
                  ["insert", "--rootless", "--image", "image:latest", "tree", "/opt"]):
        subprocess.run(["umoci", *words], check=True)
    assert seen("image") == {"opt/k": "fails"}


def test_broken_samples_of_a_languages_tests_do_not_stop_a_verified_image():
    cut = gzip.compress(tarred({"x": bytes(9000)}))[:-9]
    assert seen(write_image("image", {"go/testdata/cut.tar.gz": cut, "k": NEW})) == {"k": "native"}
    assert check("--gpu", "80", write_image("image", {"app/cut.tar.gz": cut, "k": NEW})).returncode == 2


def test_the_folder_that_skopeo_writes_is_an_image():
    files = oci_files(layer({"gone": OLD}), layer({".wh.gone": b"", "k": NEW}))
    manifest = files["blobs/" + json.loads(files["index.json"])["manifests"][0]["digest"].replace(":", "/")]
    blobs = {os.path.basename(name): data for name, data in files.items() if name.startswith("blobs/") and data != manifest}
    assert seen(write_folder("image", {**blobs, "manifest.json": manifest})) == {"k": "native"}


@pytest.mark.parametrize("pack", [zipped, lambda files: tarred({f"a/b/c/d/{name}": data for name, data in files.items()})])
def test_an_image_that_is_not_read_as_one_does_not_pass(pack):
    Path("image").write_bytes(pack(oci_files(layer({"k": NEW}))))
    result = check("--gpu", "80", "image")
    assert result.returncode == 2 and "check the image's own folder" in result.stderr, result


def test_packages_and_layers_that_an_image_only_stores_do_not_stop_it():
    stored = {"tmp/x.rpm": bytes.fromhex("edabeedb0300"), "data/layer.tar": tarred({"x": b"x"}), "data/oci-layout": b"{}", "k": NEW}
    assert seen(write_image("image", stored)) == {"k": "native"}


def test_a_web_manifest_or_a_tar_of_tars_is_no_image():
    Path("site").write_bytes(tarred({"manifest.json": b'{"name": "site"}', "index.json": b"[]", "part.tar": tarred({"k": NEW})}))
    assert seen("site") == {"part.tar!/k": "native"}


class RandomImage:
    """Layers of few names, so that entries often meet. Each file's one target is its number."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.made = 100
        self.files = []

    def path(self):
        return "/".join(self.random.choices(NAMES, k=self.random.choice([1, 2, 2, 3])))

    def entry(self):
        path = self.path()
        folder, name = os.path.split(path)
        kind = self.random.choices(["code", "text", "folder", "link", "hard link", "whiteout", "opaque"], [6, 1, 4, 2, 3, 2, 1])[0]
        if kind == "code" or (kind == "hard link" and not self.files):
            self.made += 1
            self.files.append(f"{path}.k")
            return self.random.choice([path, self.files[-1], self.files[-1]]), fatbin(f"sm_{self.made}")
        if kind == "hard link":
            return f"{path}.k", HardLink(self.random.choice(self.files[-3:]))
        if kind == "link":
            return path, Link(self.random.choice(["/", "", "../"]) + self.path())
        if kind == "whiteout":
            return os.path.join(folder, f".wh.{name}{self.random.choice(['', '.k'])}"), b""
        return {"text": (f"{path}.k", b"text"), "folder": (path, FOLDER), "opaque": (f"{path}/.wh..wh..opq", b"")}[kind]

    def grow(self, layers):
        """Adds a layer, leaving out each entry that umoci would refuse."""
        entries = []
        for _ in range(self.random.randrange(3, 12)):
            name, contents = self.entry()
            tried = [*entries, (self.random.choice(["", "", "./", "/"]) + name, contents)]
            entries = tried if unpacked([*layers, layer(tried)]) is not None else entries
        return [*layers, layer(entries)]


def unpacked(layers):
    """For each file with GPU code that umoci leaves, its target and its names. None if umoci refuses the image."""
    subprocess.run(["rm", "-rf", "image", "tree"], check=True)
    write_folder("image", oci_files(*layers))
    if subprocess.run(["umoci", "raw", "unpack", "--rootless", "--image", "image:latest", "tree"], capture_output=True,
                      check=False).returncode:
        return None
    names = {}
    for folder, _, files in os.walk("tree"):
        for path in (Path(folder, name) for name in files):
            if not path.is_symlink() and path.read_bytes().startswith(NEW[:8]):
                target = int.from_bytes(path.read_bytes()[44:48], "little")
                names.setdefault(f"sm_{target}", set()).add(str(path.relative_to("tree")))
    return names


@pytest.mark.parametrize("seed", range(int(os.environ.get("CUDAWHY_SEEDS", "25"))))
def test_random_layers_leave_the_files_that_umoci_leaves(seed):
    image, layers = RandomImage(seed), []
    for _ in range(4):
        layers = image.grow(layers)
        expected = unpacked(layers)
        result = check("--gpu", "80", "image")
        found = [(record["targets"][0], path.split("!/")[1]) for path, record in result.files.items()]
        assert sorted(target for target, _ in found) == sorted(expected) and result.stderr == "", result
        assert all(name in expected[target] for target, name in found), (expected, result)
