"""Makes saved container images, as Docker and as OCI's tools write them."""

import gzip
import hashlib
import io
import json
import platform
import tarfile
from dataclasses import dataclass
from pathlib import Path

from .gpu_files import tarred

ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]
MEDIA = "application/vnd.oci.image"
FOLDER = None


@dataclass
class Link:
    target: str


@dataclass
class HardLink:
    target: str


def layer(entries):
    """A tar of names with their bytes, a Path, FOLDER or a link. A list of pairs may have a name twice."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, contents in entries.items() if isinstance(entries, dict) else entries:
            member = tarfile.TarInfo(name)
            data = contents.read_bytes() if isinstance(contents, Path) else contents
            if isinstance(data, bytes):
                member.size = len(data)
            elif data is FOLDER:
                member.type, member.mode = tarfile.DIRTYPE, 0o755
            else:
                member.type = tarfile.SYMTYPE if isinstance(data, Link) else tarfile.LNKTYPE
                member.linkname = data.target
            archive.addfile(member, io.BytesIO(data) if member.size else None)
    return packed.getvalue()


def digest(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


def configuration(layers, env=None, architecture=ARCHITECTURE, **settings):
    variables = [f"{name}={value}" for name, value in (env or {}).items()]
    return json.dumps({"architecture": architecture, "os": "linux", "config": {"Env": variables, **settings},
                       "rootfs": {"type": "layers", "diff_ids": [digest(each) for each in layers]}}).encode()


def docker_files(*layers, tag="app:latest", **options):
    """The names and contents in what `docker save` wrote before release 25, with the layers out of order."""
    names = [f"{digest(each)[7:]}/layer.tar" for each in layers]
    settings = configuration(layers, **options)
    settings_name = f"{digest(settings)[7:]}.json"
    manifest = [{"Config": settings_name, "RepoTags": [tag], "Layers": names}]
    return {**dict(sorted(zip(names, layers))), settings_name: settings, "manifest.json": json.dumps(manifest).encode()}


def add_blob(files, kind, data):
    files["blobs/" + digest(data).replace(":", "/")] = data
    return {"mediaType": f"{MEDIA}.{kind}", "digest": digest(data), "size": len(data)}


def oci_files(*layers, compressed=True, **options):
    files = {"oci-layout": b'{"imageLayoutVersion": "1.0.0"}'}
    blobs = [add_blob(files, "layer.v1.tar+gzip", gzip.compress(each, 1, mtime=0)) if compressed
             else add_blob(files, "layer.v1.tar", each) for each in layers]
    settings = add_blob(files, "config.v1+json", configuration(layers, **options))
    manifest = add_blob(files, "manifest.v1+json", json.dumps({"schemaVersion": 2, "config": settings, "layers": blobs}).encode())
    manifest["annotations"] = {"org.opencontainers.image.ref.name": "latest"}
    return {**dict(sorted(files.items())), "index.json": json.dumps({"schemaVersion": 2, "manifests": [manifest]}).encode()}


def write_folder(folder, files):
    for name, contents in files.items():
        (Path(folder) / name).parent.mkdir(parents=True, exist_ok=True)
        (Path(folder) / name).write_bytes(contents)
    return folder


def write_image(path, *layers, **options):
    """Each layer is what `layer` takes."""
    Path(path).write_bytes(tarred(docker_files(*map(layer, layers), **options)))
    return path
