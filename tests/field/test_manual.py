"""What the manual says to type into other people's tools, taken from its pages. Only the GPU is simulated."""

import contextlib
import json
import os
import pwd
import re
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from support import ROOT, SIMULATOR, fetch, run, simulated
from support.hanging import ranks_program
from support.installed import load_program, output_of
from support.packages import FIXTURES, HEADLINE, java_program
from support.running import environment

SETTINGS = ROOT / "tests/field/manual"
ANNOTATED = r"IllegalStateException.*old\.fatbin has no GPU code"
IMAGE = "localhost/app"


def manual(page, start):
    """The first paragraph of a code block, or else the first inline code, that starts so."""
    text = (ROOT / "docs" / page).read_text()
    paragraphs = [part for block in re.findall(r"```\w*\n(.*?)\n```", text, re.DOTALL) for part in block.split("\n\n")]
    return next(code for code in paragraphs + re.findall(r"`([^`\n]+)`", text) if code.startswith(start))


class User:
    """Types in a folder of their own, whose opt stands for /opt."""

    def __init__(self, folder):
        self.folder = folder
        self.env = {**simulated(), "PATH": f"{folder}/opt/cudawhy/bin:{os.environ['PATH']}"}

    def has(self, tool):
        self.env["PATH"] += f":{fetch(tool)}/bin"

    def writes(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text.replace("/opt/", f"{self.folder}/opt/") + "\n")
        return self.folder / name

    def configures(self, name, **values):
        return self.writes(name, (SETTINGS / name).read_text().format(folder=self.folder, **values))

    def types(self, line, status=0):
        result = run(["bash", self.writes("line", line)], shim=False, env=self.env, cwd=self.folder, timeout=900)
        print(result)
        assert result.returncode == status, result
        return result.stdout + result.stderr

    def waits_for(self, line):
        self.types(f"while ((SECONDS < 120)); do {line} && exit; sleep 1; done; exit 1")

    @contextlib.contextmanager
    def starts(self, line):
        with subprocess.Popen(["bash", "-c", f"exec {line}"], env=environment(self.env), cwd=self.folder,
                              stdin=subprocess.PIPE) as process:
            try:
                yield
            finally:
                process.terminate()


@pytest.fixture
def user(release, tmp_path_factory):
    user = User(tmp_path_factory.mktemp("u"))  # short, for the paths of sockets
    user.types(f"mkdir -p opt/cudawhy && tar -xf {release}/*-x86_64.tar.gz --strip-components=1 -C opt/cudawhy &&"
               f"cp {release}/*.jar opt/cudawhy.jar && cp {release}/*{{.jar,-x86_64.oci.tar}} .")
    return user


@pytest.fixture
def podman(user):
    """With storage of its own and no network. IMAGE holds a failing program, the simulated driver and their libraries."""
    if os.geteuid() != 0:
        pytest.skip("these settings of Podman are for root")
    output_of(ROOT / "scripts/install-packages", "podman", "runc", "catatonit", "skopeo")
    user.env.update(CONTAINERS_CONF=user.configures("containers.conf"), CONTAINERS_STORAGE_CONF=user.configures("storage.conf"))
    load_program(user.folder)
    user.writes("Containerfile", 'FROM scratch\nCOPY . /\nCMD ["/load", "/old.fatbin"]')
    user.types(f"set -e; mkdir -p root/lib; cp load old.fatbin root; cp {SIMULATOR}/libcuda.so.1 root/lib\n"
               "cp --parents $(ldd root/lib/* | grep -o '/[^ ]*') /lib/x86_64-linux-gnu/lib{dl.so.2,pthread.so.0} root\n"
               f"podman build -t {IMAGE} -f Containerfile root")
    yield user
    user.types("podman pod ps -q | xargs -r podman pod rm --force && podman ps -aq | xargs -r podman rm --force")


def in_container(start):
    return re.sub(r" (--device nvidia.com/gpu=all|--gpus all)", "", manual("containers.md", start))


def test_podman_run_and_doctor(podman):
    assert HEADLINE in podman.types(in_container("podman run").replace("IMAGE", IMAGE), 209)
    said = podman.types(in_container("docker run --rm").replace("docker", "podman").replace("IMAGE", IMAGE))
    assert "Podman container" in said and "simulated H100" in said


def test_the_image_is_loaded_and_built_into_another(podman):
    podman.types("set -e\n" + manual("containers.md", "podman load").replace("docker-daemon:", "docker-archive:docker.tar:"))
    assert "localhost/cudawhy:" in podman.types("tar -xOf docker.tar manifest.json")
    podman.writes("mine/Dockerfile", f"FROM {IMAGE}\n" + manual("containers.md", "COPY"))
    assert HEADLINE in podman.types("podman build -t localhost/mine mine && podman run localhost/mine", 209)


def test_the_pod(podman):
    spec = manual("containers.md", "spec:").replace("YOUR-REGISTRY", "localhost").replace("IMAGE", IMAGE)
    podman.writes("pod.yaml", f"apiVersion: v1\nkind: Pod\nmetadata: {{name: job}}\n{spec}\n  restartPolicy: Never")
    podman.types("podman load -i *.oci.tar && podman kube play --network none pod.yaml && podman wait job-app")
    assert HEADLINE in podman.types("podman logs job-app")


def test_apptainer(podman):
    podman.has("apptainer")
    podman.env.update(APPTAINER_NO_PRIVS=1, APPTAINER_DISABLE_CACHE=1, APPTAINER_CONFIGDIR=podman.folder / "apptainer")
    podman.types(f"podman save --format oci-archive -o app.tar {IMAGE} && apptainer build IMAGE.sif oci-archive:app.tar")
    assert HEADLINE in podman.types(in_container("apptainer run"), 209)


@pytest.fixture
def slurm(user):
    """One node, on loopback."""
    host = socket.gethostname()
    if not socket.gethostbyname(host).startswith("127."):
        pytest.skip("Slurm listens at the host's name, which is not on loopback")
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as two:
        ports = [server.getsockname()[1] for server in (one, two)]
    output_of(ROOT / "scripts/install-packages", "slurmctld", "slurmd", "slurm-client")
    user.env["PATH"] += ":/usr/sbin"
    user.env.update(SLURM_CONF=user.configures("slurm.conf", host=host.split(".")[0], ports=ports,
                                                              user=pwd.getpwuid(os.getuid()).pw_name))
    user.types("mungekey --keyfile key")
    with user.starts("munged -Ff --key-file key --socket munge --pid-file pid --seed-file seed"):
        user.waits_for("test -S munge")
        with user.starts("slurmctld -D"), user.starts("slurmd -D"):
            user.waits_for("sinfo | grep idle")
            yield user
            user.waits_for('scancel --partition all; test -z "$(squeue --noheader)"')


def test_srun_and_summarize(slurm):
    slurm.writes("train", f"#!/bin/sh\nexec {load_program(slurm.folder)} old.fatbin").chmod(0o755)
    slurm.types("mkdir logs\nSLURM_NTASKS=2 " + manual("clusters.md", "LD_PRELOAD").replace("/shared/", ""), 209)
    said = slurm.types(manual("clusters.md", "cudawhy summarize /").replace("/shared/", ""), 1)
    assert HEADLINE in said and "Slurm task 0 and 1" in said


def test_inspect_through_srun(slurm):
    slurm.writes("train", f"RANK=$SLURM_PROCID WORLD_SIZE=2 exec {ranks_program(slurm.folder)} asleep")
    with slurm.starts("env LD_PRELOAD=$PWD/opt/cudawhy/lib/libcudawhy.so srun -n 2 sh train"):
        line = manual("inspect.md", "srun").splitlines()[0].replace("JOB", "1")
        slurm.waits_for(f"sleep 4; {line} | grep 'rank-behind.*rank 1 has made'")


@pytest.fixture
def project(user):
    """A Java program that compiles against the jar, but does not call it."""
    library = java_program(user.folder, user.folder / "opt/cudawhy.jar")[-1]
    user.writes("src/main/java/Load.java", (FIXTURES / "Load.java").read_text().replace("arguments[0]", f'"{library}"'))
    user.types("mkdir lib && cp opt/cudawhy.jar lib")
    return user


def test_maven(project):
    project.writes(".mvn/maven.config", f"--batch-mode\n-Dmaven.repo.local={project.folder}/repository")
    project.types(manual("jvm.md", "mvn install:"))
    project.writes("src/test/java/LoadTest.java", "public class LoadTest { public void testIt() { Load.main(new String[0]); } }")
    _, _, version = manual("jvm.md", "cudawhy:cudawhy:").split(":")
    project.configures("pom.xml", version=version, surefire="")
    assert HEADLINE in project.types(manual("jvm.md", "cudawhy run mvn test"), 1)
    assert HEADLINE not in project.types("cudawhy run --log cudawhy.log mvn test", 1)
    assert HEADLINE in project.types("cat cudawhy.log")
    project.configures("pom.xml", version=version, surefire=manual("jvm.md", "<!-- pom.xml"))
    assert re.search(ANNOTATED, project.types("mvn test", 1))


def test_gradle(project):
    project.env.update(GRADLE_USER_HOME=project.folder / "home", JAVA_HOME=Path(shutil.which("javac")).resolve().parents[1])
    (project.folder / "gradlew").symlink_to(fetch("gradle") / "bin/gradle")  # the wrapper would download Gradle
    build = 'plugins { application }\napplication { mainClass = "Load" }\ndependencies { implementation(files("lib/cudawhy.jar")) }\n'
    project.writes("build.gradle.kts", build)
    assert HEADLINE in project.types(manual("jvm.md", "cudawhy run ./gradlew"), 1)
    try:
        project.types("./gradlew classes")
        said = project.types("cudawhy run ./gradlew run", 1)
        assert HEADLINE in said and "Starting a Gradle Daemon" not in said
        project.writes("build.gradle.kts", build + manual("jvm.md", "// build.gradle.kts"))
        assert re.search(ANNOTATED, project.types("./gradlew run", 1))
    finally:
        project.types("kill $(./gradlew --status | awk '/IDLE|BUSY/ { print $1 }')")


@pytest.fixture
def sbt(user):
    user.has("sbt")
    repositories = user.writes("repositories", "[repositories]\nlocal\nmaven-central")
    user.env["SBT_OPTS"] = f"-Dsbt.override.build.repos=true -Dsbt.repository.config={repositories}"
    return user


def test_sbt(sbt, project):
    build = 'scalaVersion := "2.12.18"\n'
    sbt.writes("build.sbt", build)
    assert HEADLINE in sbt.types(manual("jvm.md", "cudawhy run sbt"), 1)
    sbt.writes("build.sbt", build + "fork := true")
    with sbt.starts("sbt"):
        sbt.waits_for("test -e project/target/active.json")
        said = sbt.types("cudawhy run sbt --jvm-client run", 1)  # --client would download a native program
        assert "IllegalStateException" in said and HEADLINE not in said
        assert HEADLINE in sbt.types("cudawhy run sbt run", 1)
        sbt.types("sbt --jvm-client shutdown")
    sbt.writes("build.sbt", build + manual("jvm.md", "// build.sbt"))
    assert re.search(ANNOTATED, sbt.types("sbt run", 1))


def test_the_scala_example_through_sbt(sbt):
    said = sbt.types(f"cp -r {ROOT}/examples/scala/{{build.sbt,src}} . && cudawhy run sbt run", 1)
    assert "libtensorflow_jni.so needs CUDA 9.0" in said


def test_a_scala_kernel(project):
    [kernels] = fetch("beakerx").glob("lib/*/site-packages/beakerx/kernel")
    kernel = [f"{fetch('java-8')}/bin/java", "-cp", f"{kernels}/base/lib/*:{kernels}/scala/lib/*",
              "com.twosigma.beakerx.scala.kernel.Scala", "{connection_file}"]
    project.writes("jupyter/kernels/python3/kernel.json", json.dumps({"argv": kernel, "display_name": "Scala", "language": "scala"}))
    project.types(f"{fetch('java-8')}/bin/javac -cp lib/cudawhy.jar -d . src/main/java/Load.java && jar cf app.jar Load.class")
    cells = ["%classpath add jar lib/cudawhy.jar", "%classpath add jar app.jar", manual("jvm.md", "cudawhy.Cudawhy.enable"), "Load.main(Array())"]
    project.writes("cells", json.dumps(cells))
    project.writes("run_cells.py", (FIXTURES / "run_cells.py").read_text().replace('"ipc"', '"tcp"'))  # BeakerX has no other
    project.env.update(JUPYTER_DATA_DIR=project.folder / "jupyter", HOME=project.folder)
    said = project.types(f"{fetch('ipykernel-6')}/bin/python run_cells.py <cells >shown")
    shown = json.loads((project.folder / "shown").read_text())[-1]
    assert re.search(ANNOTATED, shown) and "cudawhy explain" not in shown and "cudawhy explain" in said, shown
