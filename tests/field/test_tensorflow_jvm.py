"""examples/scala and examples/java, with TensorFlow's released jars. Only the driver is ever simulated."""

import functools
import re
import shutil
import subprocess

import pytest
from support import ROOT, SIMULATOR, fetch, run
from support.installed import output_of

CLEAN = {name: None for name in ("LD_LIBRARY_PATH", "CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", "CUDA_VISIBLE_DEVICES")}
ASKS_FOR_A_GPU = {**CLEAN, "CUDA_VISIBLE_DEVICES": "0"}
RELEASES = {
    "0.2.0": ("tensorflow-core-api", "CUDA 10.1", "libcudart.so.10.1 libcublas.so.10 libcusolver.so.10 libcudnn.so.7"),
    "1.0.0": ("tensorflow-core-native", "CUDA 12", "libcudart.so.12 libcublas.so.12 libcufft.so.11 libcudnn.so.8"),
}
ITS_LIBRARIES = {"0.2.0": ("cudatoolkit-10.1", "cudnn-7.6.5"), "1.0.0": ("libraries-12", "cudnn-8.9.7")}


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    @functools.cache
    def build(name, main, *properties):
        folder = shutil.copytree(ROOT / "examples" / name, tmp_path_factory.mktemp(name) / name,
                                 ignore=shutil.ignore_patterns("target"))
        subprocess.run(["mvn", "-B", "-q", "compile", "dependency:build-classpath", "-Dmdep.outputFile=classpath",
                        *properties], cwd=folder, check=True)
        return ["java", "-cp", f"{folder}/target/classes:{(folder / 'classpath').read_text()}", main]

    return build


@pytest.fixture
def java(example):
    return lambda release, platform="linux-x86_64-gpu": example(
        "java", "Sum", f"-Dtensorflow.version={release}", f"-Dtensorflow.native={RELEASES[release][0]}",
        f"-Dtensorflow.platform={platform}")


def assert_says(finding, *phrases):
    assert [phrase for phrase in phrases if phrase not in finding.text] == [], finding.text


@pytest.mark.parametrize("env, severity", [(ASKS_FOR_A_GPU, "error"), ({**CLEAN, "CUDA_VISIBLE_DEVICES": "-1"}, "warning")])
def test_scala_jni_library_for_cuda_9_on_a_machine_with_cuda_11(example, without_cuda, env, severity):
    toolkit = fetch("cudatoolkit-11.8")
    result = run([*without_cuda, *example("scala", "Hello")], env={**env, "CUDA_HOME": toolkit, "CUDAWHY_ANNOTATE": 1})
    finding = result.only("library-wrong-version")
    assert finding.severity == severity
    assert_says(finding, "needs CUDA 9.0 and cuDNN 7", "libcublas.so.9.0", "libcusolver.so.9.0", "libcudart.so.9.0",
                "libcufft.so.9.0", "libcurand.so.9.0", "libcudnn.so.7", f"CUDA 11.8 in {toolkit}", "cuda-libraries-9-0",
                "org.platanios:tensorflow_2.12:0.5.10")
    [exception] = [line for line in result.stderr.splitlines() if "UnsatisfiedLinkError" in line]
    assert "libcublas.so.9.0: cannot open shared object file" in exception and finding.summary in exception


def test_the_jar_alone_gives_the_scala_program_the_same_finding(example, without_cuda, released_jar):
    java, *program = example("scala", "Hello")
    late = run([*without_cuda, java, f"-javaagent:{released_jar}=annotate", *program], shim="own", env=ASKS_FOR_A_GPU)
    preloaded = run([*without_cuda, java, *program], env=ASKS_FOR_A_GPU)
    finding, expected = late.only("library-missing"), preloaded.only("library-missing")
    assert (finding.summary, finding.facts["missing"], finding.fixes) == (expected.summary, expected.facts["missing"], expected.fixes)
    [exception] = [line for line in late.stderr.splitlines() if "UnsatisfiedLinkError" in line]
    assert "libcublas.so.9.0: cannot open shared object file" in exception and finding.summary in exception


@pytest.mark.parametrize("way", ["enable", "agent"])
def test_and_so_it_does_in_an_executor_of_a_spark_cluster(example, without_cuda, released_jar, way, tmp_path):
    """local-cluster is a real master, worker and executor on one machine. The driver program's JVM has no shim."""
    [spark] = fetch("spark-3.5").glob("**/pyspark/jars")
    (tmp_path / "spark").mkdir()
    for name in ("bin", "jars"):
        (tmp_path / "spark" / name).symlink_to(spark.with_name(name))
    jars = [jar for jar in example("scala", "Hello")[2].split(":") if re.search("platanios|scala-logging", jar)]
    output_of("javac", "-proc:none", "-Xlint:all,-path", "-Werror", "-cp", ":".join([f"{spark}/*", str(released_jar), *jars]), "-d",
              tmp_path / "classes", ROOT / "tests/field/spark/Version.java")
    output_of("jar", "--create", "--file", tmp_path / "app.jar", "-C", tmp_path / "classes", ".")
    if way == "enable":
        job = ["--jars", ",".join([str(released_jar), *jars]), "app.jar", "annotate"]
    else:
        job = ["--jars", ",".join(jars), "--conf", f"spark.executor.extraJavaOptions=-javaagent:{released_jar}=annotate", "app.jar"]
    result = run([*without_cuda, "spark/bin/spark-submit", "--master", "local-cluster[1,1,1024]", "--conf", "spark.ui.enabled=false",
                  "--conf", "spark.task.maxFailures=1", "--class", "Version", *job], shim=False, cwd=tmp_path, timeout=600,
                 env={**ASKS_FOR_A_GPU, "SPARK_HOME": tmp_path / "spark", "SPARK_SCALA_VERSION": "2.12", "SPARK_LOCAL_IP": "127.0.0.1"})
    [exception] = [line for line in result.stderr.splitlines() if line.startswith('Exception in thread "main"')]
    assert "libcublas.so.9.0: cannot open" in exception and "needs CUDA 9.0 and cuDNN 7" in exception, result
    [executor] = (tmp_path / "spark/work").glob("*/0/stderr")
    assert "cuda-libraries-9-0" in executor.read_text() and "cuda-libraries-9-0" not in result.stderr


def run_to_the_end(command, **env):
    result = run(command, env={**ASKS_FOR_A_GPU, **env})
    assert result.returncode == 0 and "made a sum of shape [2]" in result.stdout, result
    return result


def library_finding(command, code, **env):
    """A machine without a driver also gets a finding about that."""
    result = run_to_the_end(command, **env)
    findings = [finding for finding in result.findings if not finding.code.startswith("driver-")]
    assert [finding.code for finding in findings] == [code], result
    return findings[0]


@pytest.mark.parametrize("release", RELEASES)
def test_libraries_absent(java, without_cuda, release):
    _, cuda, sonames = RELEASES[release]
    finding = library_finding([*without_cuda, *java(release)], "library-missing")
    assert_says(finding, cuda, *sonames.split(), "without the GPU")


@pytest.mark.parametrize("release", RELEASES)
def test_libraries_of_another_version(java, without_cuda, release):
    finding = library_finding([*without_cuda, *java(release)], "library-wrong-version",
                              LD_LIBRARY_PATH=fetch("cudatoolkit-11.8") / "lib")
    assert_says(finding, f"needs {RELEASES[release][1]}", "has CUDA 11.8",
                "org.tensorflow:tensorflow-core-api:0.5.0")


@pytest.mark.parametrize("release", RELEASES)
def test_libraries_off_the_path_and_the_fix_works(java, without_cuda, release):
    toolkit, cudnn = ITS_LIBRARIES[release]
    command = [*without_cuda, *java(release)]
    places = {"CUDA_HOME": fetch(toolkit), "CUDNN_PATH": fetch(cudnn)}
    finding = library_finding(command, "library-off-path", **places)
    assert_says(finding, f"{fetch(toolkit)}/", f"{fetch(cudnn)}/lib", "java.library.path")
    export = finding.fixes[0][finding.fixes[0].index("export "):]
    fixed = run_to_the_end(["sh", "-c", f'{export}; exec "$@"', "sh", *command], **places)
    assert [code for code in fixed.codes if code.startswith("library")] == []
    assert "Could not load dynamic library 'libcudart" not in fixed.stderr and "Could not find cuda" not in fixed.stderr


@pytest.mark.parametrize("release", RELEASES)
def test_cpu_build_prints_nothing_even_where_a_gpu_is_asked_for(java, release):
    assert run_to_the_end(java(release, "linux-x86_64")).log == ""


@pytest.mark.parametrize("release", RELEASES)
def test_gpu_build_prints_nothing_when_told_to_use_no_gpu(java, release):
    assert run_to_the_end(java(release), CUDA_VISIBLE_DEVICES="-1").log == ""


@pytest.mark.parametrize("release", RELEASES)
def test_gpu_older_than_the_build_is_passed_over(java, tmp_path, release):
    """TensorFlow then stops at a call that the simulated driver lacks."""
    (tmp_path / "libcuda.so.1").symlink_to(SIMULATOR / "libcuda.so.1")
    path = ":".join([str(tmp_path), *(f"{fetch(name)}/lib" for name in ITS_LIBRARIES[release])])
    result = run(java(release), env={**CLEAN, "LD_LIBRARY_PATH": path, "SIMULATED_GPUS": "Quadro K5000,30,4096"}, cwd=tmp_path)
    assert "Ignoring visible gpu device" in result.stderr and result.codes[0] == "gpu-unused"
    assert_says(result.findings[0], "K5000", "sm_30", "libtensorflow_cc.so.2")
