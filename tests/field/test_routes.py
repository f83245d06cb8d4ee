"""Each way of installing a release, away from the checkout, as far as its first finding. Only the GPU is simulated."""

import base64
import hashlib
import json
import re
import shutil
import subprocess
import tarfile
import zipfile

import pytest
from support import ROOT, cudawhy, fetch, run, simulated
from support.installed import assert_it_works, assert_the_command_works, load_program, output_of
from support.packages import HEADLINE, LOAD_IN_PYTHON, java_program, run_cells, write_old_fatbin

PROCESSORS = {"x86_64": "amd64", "aarch64": "arm64"}
PIP = ["-m", "pip", "install", "--quiet", "--no-index", "--disable-pip-version-check"]


def environment_of(python, folder, *options):
    output_of(python, "-m", "venv", *options, folder)
    return folder / "bin/python"


def assert_enable_works(python, folder, **env):
    write_old_fatbin(folder)
    result = run([python, "-c", f"import cudawhy; cudawhy.enable(){LOAD_IN_PYTHON}"], shim=False, cwd=folder,
                 env={**simulated(), **env})
    assert HEADLINE in result.stderr, result


def released_file(release, processor, name):
    [tarball] = release.glob(f"*-{processor}.tar.gz")
    with tarfile.open(tarball) as archive:
        return archive.extractfile(f"{tarball.name.removesuffix('.tar.gz')}/{name}").read()


def test_every_file_has_the_commands_version(release):
    names = [line.split()[1] for line in (release / "SHA256SUMS").read_text().splitlines()]
    assert {re.search(r"cudawhy[-_](\d+\.\d+\.\d+)", name)[1] for name in names} == {cudawhy("--version").stdout.split()[1]}


@pytest.mark.parametrize("python, name", [("3.9", "venv"), ("3.14", "my venv")])
def test_the_wheel(release, python, name, tmp_path):
    python = environment_of(fetch(f"python-{python}") / "bin/python", tmp_path / name)
    output_of(python, *PIP, "--find-links", release, "cudawhy")
    assert_the_command_works(python.with_name("cudawhy"), tmp_path)
    assert_enable_works(python, tmp_path)


@pytest.mark.parametrize("option", ["--user", "--target"])
def test_the_wheel_outside_an_environment(release, option, tmp_path):
    python, home = fetch("wheel-tools") / "bin/python", tmp_path / "home"
    env = {"PYTHONUSERBASE": home} if option == "--user" else {"PYTHONPATH": home}
    output_of(python, *PIP, "--find-links", release, option, *[home] * (option == "--target"), "cudawhy", env=env)
    assert_the_command_works(home / "bin/cudawhy", tmp_path)
    assert_enable_works(python, tmp_path, **env)


@pytest.mark.parametrize("processor", PROCESSORS)
def test_auditwheel_agrees_with_the_wheels_tag(release, processor):
    [wheel] = release.glob(f"*_{processor}.whl")
    shown = " ".join(output_of(fetch("wheel-tools") / "bin/auditwheel", "show", wheel).split())
    assert f'consistent with the following platform tag: "manylinux_2_17_{processor}"' in shown


def rebuilt_wheels(folder, *packages):
    """Stands in for an index, from which pip would get the build's requirements."""
    [installed] = fetch("wheel-tools").glob("lib/python3.??/site-packages")
    folder.mkdir()
    for package in packages:
        [info] = installed.glob(f"{package}-*.dist-info")
        with zipfile.ZipFile(folder / f"{info.stem}-py3-none-any.whl", "w") as wheel:
            record = f"{info.name}/RECORD,,\n"
            for file in [*(installed / package).rglob("*"), info / "METADATA", info / "WHEEL", info / "entry_points.txt"]:
                if file.is_file() and file.suffix != ".pyc":
                    digest = base64.urlsafe_b64encode(hashlib.sha256(file.read_bytes()).digest()).decode().rstrip("=")
                    wheel.writestr(str(file.relative_to(installed)), file.read_bytes())
                    record += f"{file.relative_to(installed)},sha256={digest},{file.stat().st_size}\n"
            wheel.writestr(f"{info.name}/RECORD", record)
    return folder


def test_pip_builds_it_from_a_git_url(tmp_path):
    python = environment_of(fetch("python-3.12") / "bin/python", tmp_path / "venv")
    index = rebuilt_wheels(tmp_path / "index", "scikit_build_core", "packaging", "pathspec")
    output_of(python, *PIP, "--find-links", index, f"git+file://{ROOT}")
    assert_the_command_works(python.with_name("cudawhy"), tmp_path)
    assert_enable_works(python, tmp_path)


def test_the_wheel_installed_from_a_running_notebook(release, tmp_path):
    python = environment_of(fetch("ipykernel-6") / "bin/python", tmp_path / "venv", "--system-site-packages")
    write_old_fatbin(tmp_path)
    cells = [f"%pip install --no-index --find-links {release} cudawhy", "%load_ext cudawhy", LOAD_IN_PYTHON]
    shown = run_cells(python, cells, env={**simulated(), "PATH": f"{python.parent}:/usr/bin:/bin"}, cwd=tmp_path)
    assert [cell.count(HEADLINE) for cell in shown] == [0, 0, 1], shown


def test_the_jar(release, released_jar, tmp_path):
    program = java_program(tmp_path, released_jar)
    for command in ([f"-javaagent:{released_jar}", *program], [*program, "annotate"]):
        result = run(["java", *command], shim=False, env=simulated(), cwd=tmp_path)
        assert HEADLINE in result.stderr, result
    with zipfile.ZipFile(released_jar) as jar:
        for processor in PROCESSORS:
            assert jar.read(f"cudawhy/linux-{processor}/libcudawhy.so") == released_file(release, processor, "lib/libcudawhy.so")
            headers = output_of("readelf", "--version-info", jar.extract(f"cudawhy/linux-{processor}/libcudawhy-jni.so", tmp_path))
            assert max(int(minor) for minor in re.findall(r"GLIBC_2\.(\d+)", headers)) <= 17


def test_the_conda_package(release, tmp_path):
    output_of(fetch("conda") / "bin/conda", "create", "--yes", "--prefix", tmp_path / "env", "--override-channels", "--channel",
              release / "conda", "cudawhy", env={"CONDA_PKGS_DIRS": tmp_path / "packages", "HOME": tmp_path})
    assert_it_works(tmp_path / "env", tmp_path)


def unpacked_image(release, processor, folder):
    """Its files, and its configuration."""
    output_of("tar", "-xf", *release.glob(f"*-{processor}.oci.tar"), "--one-top-level=layout", cwd=folder)

    def blob(entry):
        return folder / "layout/blobs" / entry["digest"].replace(":", "/")

    [entry] = json.loads((folder / "layout/index.json").read_text())["manifests"]
    manifest = json.loads(blob(entry).read_text())
    [layer] = manifest["layers"]
    output_of("tar", "-xf", blob(layer), "--one-top-level=root", cwd=folder)
    return folder / "root", json.loads(blob(manifest["config"]).read_text())


@pytest.mark.parametrize("processor", PROCESSORS)
def test_the_image_holds_only_our_files_and_copies_two_into_a_volume(release, processor, tmp_path):
    """As Kubernetes runs an init container, but in a chroot."""
    output_of(ROOT / "scripts/install-packages", "qemu-user-static")
    root, image = unpacked_image(release, processor, tmp_path)
    assert image["architecture"] == PROCESSORS[processor]
    assert [file for file in root.rglob("*") if file.is_file() and "cudawhy" not in str(file.relative_to(root))] == []
    shutil.copy(f"/usr/bin/qemu-{processor}-static", root / "emulator")
    command = ["unshare", "--map-root-user", f"--root={root}", *["/emulator"] * (processor == "aarch64"), *image["config"]["Entrypoint"]]
    if subprocess.run(["unshare", "--map-root-user", "true"], check=False).returncode != 0:
        pytest.skip("a chroot needs user namespaces")

    without_volume = run(command, shim=False)
    assert without_volume.returncode == 1 and "mount a volume there" in without_volume.stderr
    (root / "cudawhy").mkdir()
    assert output_of(*command) + output_of(*command) == ""
    for name in ("bin/cudawhy", "lib/libcudawhy.so"):
        assert (root / "cudawhy" / name[4:]).read_bytes() == released_file(release, processor, name)
    if processor == "x86_64":
        assert_the_command_works(root / "cudawhy/cudawhy", tmp_path)


def test_copy_from_the_image(release, tmp_path):
    buildah = ["buildah", "--root", tmp_path / "storage", "--runroot", tmp_path / "run", "--storage-driver", "vfs"]
    output_of(*buildah, "pull", f"oci-archive:{next(release.glob('*-x86_64.oci.tar'))}")
    (tmp_path / "context").mkdir()
    version = cudawhy("--version").stdout.split()[1]
    (tmp_path / "context/Containerfile").write_text(f"FROM scratch\nCOPY --from=localhost/cudawhy:{version} / /usr/local/\n")
    output_of(*buildah, "build", "--isolation", "chroot", "--output", f"type=local,dest={tmp_path}/root", tmp_path / "context")
    assert_it_works(tmp_path / "root/usr/local", tmp_path)
    preloaded = run([load_program(tmp_path), "old.fatbin"], shim=False, cwd=tmp_path,
                    env={**simulated(), "LD_PRELOAD": tmp_path / "root/usr/local/lib/libcudawhy.so"})
    assert HEADLINE in preloaded.stderr, preloaded
