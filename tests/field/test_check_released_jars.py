"""`cudawhy check` on the released jars of ONNX Runtime, ND4J and JCuda, and on an image around ONNX Runtime's."""

import hashlib
import json
import subprocess
import zipfile
from pathlib import Path

import pytest
from support import fetch
from support.gpu_files import cells, check
from support.images import MEDIA, add_blob, write_folder

PROVIDER = "ai/onnxruntime/native/linux-x64/libonnxruntime_providers_cuda.so"
CUDA = "usr/local/cuda/lib64"
SYSTEM = ["libc.so.6", "libm.so.6", "libdl.so.2", "librt.so.1", "libpthread.so.0", "libstdc++.so.6", "libgcc_s.so.1", "libz.so.1",
          "ld-linux-x86-64.so.2"]
SYSTEM_FOLDER = "lib/x86_64-linux-gnu"


def jar(name):
    [path] = fetch(name).glob("*.jar")
    return path


def of_kind(result, kind):
    return [record for record in result.records if record.get("kind") == kind]


def results(result):
    return [record["verdict"] for record in of_kind(result, "verdict")]


def test_onnx_runtime_needs_cuda_12_and_cudnn_9():
    result = check("--gpu", "T4@470,T4@535,H100@550,RTX 5090@570", jar("onnxruntime-java-1.26.0"))
    assert cells(result)[f"{jar('onnxruntime-java-1.26.0')}!/{PROVIDER}"] == "fails native native jit"
    assert results(result) == ["fails", "passes", "passes", "passes"]
    [needs] = of_kind(result, "needs")
    assert {"libcublas.so.12", "libcudnn.so.9"} <= set(needs["libraries"]) and "libnvinfer.so.10" in needs["optional"]


def test_nd4j_runs_up_to_ada_and_not_on_hopper():
    result = check("--gpu", "K80@470,V100@535,L4@535,H100@550", jar("nd4j-cuda-11.6"))
    assert (list(cells(result).values()), results(result)) == (["native native native fails"], ["passes"] * 3 + ["fails"])
    assert "libcusolver.so.11" in of_kind(result, "needs")[0]["libraries"]


def test_jcuda_has_no_kernels_and_a_static_runtime_that_needs_driver_525():
    result = check("--gpu", "T4@470,T4@535", jar("jcuda-12.6.0"))
    assert results(result) == ["fails", "passes"] and set(result.codes) == {"driver-too-old"}


def libraries_of(*names):
    return [path for name in names for path in (fetch(name) / "lib").glob("lib*.so*") if path.name.startswith(("libcu", "libnv"))]


class Image:
    """A folder in OCI's layout, and beside it the tree that it unpacks to."""

    def __init__(self, folder):
        self.tree, self.layout, self.layers = folder / "tree", folder / "image", []
        (self.layout / "blobs/sha256").mkdir(parents=True)

    def add(self, folder, paths):
        """A link to a file in another folder becomes a link to its name beside it, as in NVIDIA's own images."""
        (self.tree / folder).mkdir(parents=True, exist_ok=True)
        names = []
        for path in paths:
            real = self.tree / folder / path.resolve().name
            if not real.exists():
                subprocess.run(["cp", "--reflink=auto", path.resolve(), real], check=True)
            if real.name != path.name:
                real.with_name(path.name).symlink_to(real.name)
            names += [f"{folder}/{real.name}", f"{folder}/{path.name}"]
        packed = self.layout / "layer"
        subprocess.run(["tar", "-cf", packed, "-C", self.tree, *sorted(set(names))], check=True)
        with packed.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        self.layers.append({"mediaType": f"{MEDIA}.layer.v1.tar", "digest": f"sha256:{digest}", "size": packed.stat().st_size})
        packed.rename(self.layout / "blobs/sha256" / digest)

    def check(self):
        files = {"oci-layout": b"{}"}
        settings = add_blob(files, "config.v1+json", json.dumps({"config": {"Env": [f"LD_LIBRARY_PATH=/{CUDA}"]}}).encode())
        manifest = add_blob(files, "manifest.v1+json", json.dumps({"config": settings, "layers": self.layers}).encode())
        return check("--gpu", "A100@580", write_folder(self.layout, {**files, "index.json": json.dumps({"manifests": [manifest]}).encode()}),
                     timeout=600)

    def load(self):
        """Has the image's own loader find the CUDA provider's libraries."""
        loader = [f"/{SYSTEM_FOLDER}/ld-linux-x86-64.so.2", "--library-path", f"/{CUDA}", "--list", f"/tmp/{PROVIDER}"]
        return subprocess.run(["unshare", "--map-root-user", f"--root={self.tree}", *loader], capture_output=True, text=True, check=False)


@pytest.fixture(name="image")
def image_with_the_jar_and_cuda_13(tmp_path):
    image = Image(tmp_path)
    image.add(SYSTEM_FOLDER, [Path("/", SYSTEM_FOLDER, name) for name in SYSTEM])
    image.add(CUDA, libraries_of("libcublas-13.1", "libcufft-12.0", "libcurand-10.4"))
    image.add("app", [jar("onnxruntime-java-1.26.0")])
    with zipfile.ZipFile(jar("onnxruntime-java-1.26.0")) as archive:
        archive.extract(PROVIDER, image.tree / "tmp")
    yield image
    subprocess.run(["rm", "-rf", image.tree, image.layout], check=True)


def test_an_image_around_onnx_runtime_fails_and_passes_as_its_own_loader_does(image):
    result = image.check()
    [error] = [finding for finding in result.findings if finding.severity == "error"]
    assert (error.code, results(result)) == ("library-wrong-version", ["fails"])
    assert "needs CUDA 12 and cuDNN 9, but the image has CUDA 13" in error.summary
    assert "libcublasLt.so.12: cannot open shared object file" in image.load().stderr
    image.add(CUDA, libraries_of("libraries-12", "cudnn-9.10.1"))
    result = image.check()
    assert results(result) == ["passes"], result
    assert image.load().returncode == 0
