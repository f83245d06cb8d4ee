"""The jar, as an agent and through Cudawhy.enable(), in a real JVM. test_routes.py tests the released one."""

import shutil
import subprocess
import zipfile

import pytest
from support import BUILD, ROOT, run, simulated
from support.packages import HEADLINE, java_program


@pytest.fixture(scope="module")
def jar(tmp_path_factory):
    jar = tmp_path_factory.mktemp("jar") / "cudawhy.jar"
    subprocess.run([ROOT / "packaging/java/build", jar, BUILD], check=True)
    return jar


@pytest.fixture(scope="module")
def program(jar):
    return java_program(jar.parent, jar)


@pytest.fixture
def java(jar, program):
    def java(*options, enable=(), shim=False):
        return run(["java", *options, *program, *enable], shim=shim, env=simulated(), cwd=jar.parent)

    return java


def exception_in(result):
    [line] = [line for line in result.stderr.splitlines() if line.startswith("Exception in thread")]
    return line


def test_both_ways_give_the_finding_of_a_preloaded_shim_and_leave_the_exception_alone(java, jar):
    runs = [java(shim="preloaded"), java(f"-javaagent:{jar}", shim="own"), java(enable=[""], shim="own")]
    assert len({result.only("no-kernel-image").text for result in runs}) == 1
    assert {(result.stderr, result.returncode) for result in runs} == {(java().stderr, 1)}


@pytest.mark.parametrize("options", ["annotate", " Annotate = TRUE ", "ignore=ptx-jit,long-wait,annotate,",
                                     "expect=cudnn=8.9.7,nccl=2.18,annotate=1"])
def test_the_agent_takes_settings(java, jar, options):
    result = java(f"-javaagent:{jar}={options}", shim="own")
    assert result.only("no-kernel-image").summary in exception_in(result) and "cudawhy: '" not in result.stderr


def test_a_list_keeps_its_commas(java, jar):
    assert java(f"-javaagent:{jar}=ignore=ptx-jit,no-kernel-image", shim="own").codes == []


def test_a_misspelled_setting_is_named_and_the_agent_carries_on(java, jar):
    result = java(f"-javaagent:{jar}=level=error,anotate")
    assert "cudawhy: 'anotate' is no setting; write annotate" in result.stderr and HEADLINE in result.stderr, result


def test_enable_throws_for_one(java):
    assert "IllegalArgumentException: cudawhy: 'log' is no setting" in exception_in(java(enable=["log"]))


@pytest.mark.parametrize("shim", [False, "preloaded"])
def test_later_calls_change_the_settings(java, jar, shim, tmp_path):
    log = tmp_path / "a log"
    result = java(f"-Duser.home={tmp_path}", f"-javaagent:{jar}=level=off", shim=shim,
                  enable=["annotate", "level=error,format=text;log=~/a log"])
    assert result.stdout == "true\ntrue\n" and log.read_text().count(HEADLINE) == 1, result
    assert "old.fatbin has no GPU code" in exception_in(result)


def test_nothing_is_left_in_the_temporary_folder(java, jar, tmp_path):
    assert HEADLINE in java(f"-Djava.io.tmpdir={tmp_path}", f"-javaagent:{jar}").stderr and not list(tmp_path.iterdir())


@pytest.mark.parametrize("option, reason", [("-Dos.arch=ppc64le", "no library for linux-ppc64le"),
                                            ("-Djava.io.tmpdir=/no/such/folder", "/no/such/folder")])
def test_where_it_cannot_run_the_program_does(java, jar, option, reason):
    result = java(option, f"-javaagent:{jar}", enable=[""])
    [line] = [line for line in result.stderr.splitlines() if "cudawhy" in line]
    assert line.startswith("cudawhy is off: ") and reason in line
    assert result.stdout == "false\n" and exception_in(result) == exception_in(java())


def test_a_damaged_library_does_not_stop_the_program(java, jar, tmp_path):
    with zipfile.ZipFile(jar) as whole, zipfile.ZipFile(tmp_path / "damaged.jar", "w") as damaged:
        for name in whole.namelist():
            damaged.writestr(name, "damaged" if name.endswith("/libcudawhy.so") else whole.read(name))
    result = java(f"-Xbootclasspath/a:{tmp_path}/damaged.jar", enable=[""])
    assert result.stdout == "false\n" and "libcudawhy.so: file too short" in result.stderr, result


def test_two_class_loaders_share_one_shim(jar, tmp_path):
    (tmp_path / "Twice.java").write_text("""
        import java.net.*; import java.nio.file.*;
        class Twice { public static void main(String[] jars) throws Exception {
            for (String jar : jars) {
                Class<?> own = new URLClassLoader(new URL[] {Path.of(jar).toUri().toURL()}, null).loadClass("cudawhy.Cudawhy");
                System.out.println(own.getMethod("enable", String[].class).invoke(null, (Object) new String[0]));
            }
            System.out.println(Files.lines(Path.of("/proc/self/maps")).filter(line -> line.matches(".*r-xp.*libcudawhy.so")).count());
        } }""")
    result = run(["java", tmp_path / "Twice.java", jar, shutil.copy(jar, tmp_path)], shim=False)
    assert result.stdout == "true\ntrue\n1\n", result
