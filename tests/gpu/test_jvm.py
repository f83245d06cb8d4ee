"""A real JVM whose JNI library has, or lacks, code for the GPU. tests/gpu/jvm/build makes both."""

import subprocess

import pytest
from scenarios.checking import record
from support import BUILD, run

JVM = BUILD / "jvm"
each_linkage = pytest.mark.parametrize("linkage", ["shared", "static"])


@pytest.fixture(scope="module")
def scale(tmp_path_factory):
    capability = subprocess.check_output(["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"], text=True)
    if capability.split()[0] != "9.0":
        pytest.skip("the libraries are built to fit, and not to fit, an sm_90 GPU")
    folder = tmp_path_factory.mktemp("jvm")
    subprocess.run(["tar", "-xf", JVM / "runtime.tar.xz", "--no-same-owner", "-C", folder], check=True)

    def scale(linkage, target, *options, shim=True, **env):
        command = [folder / "runtime/bin/java", *options, "-cp", JVM, "Scale", JVM / f"libscale-{linkage}-{target}.so"]
        result = run(command, shim=shim, env=env)
        record(f"JVM, {linkage} runtime, {target}, {options}, {env}", {"run": result})
        return result

    return scale


@each_linkage
def test_library_with_code_for_the_gpu_runs_in_silence(scale, linkage):
    result = scale(linkage, "sm_90")
    assert (result.stdout, result.log) == ("42.0\n", ""), result


@each_linkage
def test_library_without_is_named_and_the_exception_is_untouched(scale, linkage):
    result = scale(linkage, "sm_80")
    finding = result.only("no-kernel-image")
    assert f"libscale-{linkage}-sm_80.so" in finding.summary and "sm_90" in finding.summary
    assert "IllegalStateException: no kernel image is available for execution on the device\n" in result.stderr


def test_annotation_puts_the_headline_into_the_exception(scale):
    """A static runtime's error strings are out of the shim's reach."""
    result = scale("shared", "sm_80", CUDAWHY_ANNOTATE=1)
    [exception] = [line for line in result.stderr.splitlines() if "IllegalStateException" in line]
    assert "no kernel image is available" in exception and result.only("no-kernel-image").summary in exception


@each_linkage
@pytest.mark.parametrize("target", ["sm_80", "sm_90"])
def test_the_agent_gives_the_findings_and_the_exception_of_a_preloaded_shim(scale, linkage, target):
    late = scale(linkage, target, f"-javaagent:{JVM}/cudawhy.jar=annotate", shim="own")
    preloaded = scale(linkage, target, shim="preloaded", CUDAWHY_ANNOTATE=1)
    assert [finding.text for finding in late.findings] == [finding.text for finding in preloaded.findings]
    assert (late.stdout, late.stderr, len(late.codes)) == (preloaded.stdout, preloaded.stderr, target == "sm_80")
