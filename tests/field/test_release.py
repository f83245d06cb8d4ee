"""What scripts/release builds, on both processors and on glibc 2.17 itself. aarch64 runs under qemu-user."""

import hashlib
import re
import shlex
import shutil
import sys
import tarfile
from dataclasses import dataclass

import pytest
from support import BUILD, ROOT, cuda_include, cudnn_include, fetch, run
from support.gpu_files import fatbin, tarred, zipped
from support.installed import assert_it_works, output_of
from support.logs import finding, lines

PROCESSORS = ["x86_64", "aarch64"]
PRODUCTS = ["lib/libcudawhy.so", "bin/cudawhy"]
GLIBC = {"libc.so.6", "libdl.so.2", "libpthread.so.0", "libm.so.6", "ld-linux-aarch64.so.1", "ld-linux-x86-64.so.2"}
LOADER_HOOKS = {"dlopen", "dlsym", "dlerror", "dladdr", "dladdr1", "abort", "_exit", "__assert_fail",
                "__gmon_start__", "__cxa_finalize", "cudawhy_shim_locked", "__asan_default_options"}
FOR_PYTHON_AND_JAVA = {"cudawhy_shim_enable", "cudawhy_shim_cell_ends"}


@pytest.fixture(scope="module", name="dist")
def unpacked_release(release, tmp_path_factory):
    output_of(ROOT / "scripts/install-packages", "qemu-user", "gcc-aarch64-linux-gnu", "libc6-dev-arm64-cross")
    dist = shutil.copytree(release, tmp_path_factory.mktemp("unpacked") / "dist")
    for tarball in dist.glob("*.tar.gz"):
        output_of("tar", "-xf", tarball, "-C", dist)
    return dist


def unpacked(dist, processor):
    return next(dist.glob(f"cudawhy-*-linux-{processor}"))


@pytest.mark.parametrize("product", PRODUCTS)
@pytest.mark.parametrize("processor", PROCESSORS)
def test_it_needs_only_glibc_2_17_and_holds_no_build_path(dist, processor, product):
    file = unpacked(dist, processor) / product
    headers = output_of("readelf", "--wide", "--file-header", "--dynamic", "--version-info", "--segments", file)
    assert {"x86_64": "X86-64", "aarch64": "AArch64"}[processor] in headers
    assert {"libc.so.6"} <= set(re.findall(r"NEEDED.*\[(.*)\]", headers)) <= GLIBC
    assert max([int(part) for part in version.split(".")] for version in re.findall(r"GLIBC_(\S+?)\)?\s", headers)) <= [2, 17]
    assert not re.search(r"RPATH|RUNPATH|TEXTREL|GNU_STACK.*RWE", headers) and "GNU_RELRO" in headers
    folders = [ROOT, BUILD, fetch(f"toolchain-{processor}").parent, cuda_include(), "/tmp/tmp."]
    assert [folder for folder in folders if str(folder).encode() in file.read_bytes()] == []


@pytest.mark.parametrize("product", PRODUCTS)
def test_aarch64_files_suit_the_64_kb_pages_of_grace(dist, product):
    segments = output_of("readelf", "--wide", "--segments", unpacked(dist, "aarch64") / product)
    assert set(re.findall(r"LOAD.* (0x\w+)\n", segments)) == {"0x10000"}


@pytest.mark.parametrize("processor", PROCESSORS)
def test_the_shim_is_small_and_exports_only_its_hooks_and_its_api(dist, processor):
    prefix = unpacked(dist, processor)
    shim = prefix / "lib/libcudawhy.so"
    assert shim.stat().st_size < 1_000_000
    api = set(re.findall(r'"(cudawhy_\w+)"', (prefix / "include/cudawhy/cudawhy.h").read_text()))
    exported = set(re.findall(r"(?:GLOBAL|WEAK) +\w+ +\d+ (\w+)", output_of("readelf", "--wide", "--dyn-syms", shim)))
    assert api and exported == LOADER_HOOKS | FOR_PYTHON_AND_JAVA | api


@pytest.mark.parametrize("processor", PROCESSORS)
def test_each_library_that_is_linked_in_has_its_notice(dist, processor):
    sources = {"archive": "libarchive", "jansson": "jansson", "zstd": "libzstd", "lz4": "lz4", "z": "zlib", "bz2": "bzip2",
               "lzma": "xz-utils", "crypto": "openssl"}
    commands = output_of("ninja", "-C", BUILD / "release" / processor, "-t", "commands", "cli", "shim")
    links = " ".join(line for line in commands.splitlines() if "--gc-sections" in line)
    linked = set(re.findall(r"(?: -l|/lib/lib)(\w+)", links)) - {"dl", "pthread", "m"}
    notices = (unpacked(dist, processor) / "share/doc/cudawhy/NOTICES").read_text()
    assert {sources[name] for name in linked} == set(re.findall(r"^==== (\S+) \S+ ====$", notices, re.MULTILINE))


def test_the_archives_belong_to_root_and_match_their_checksums(dist):
    sums = dict(line.split()[::-1] for line in (dist / "SHA256SUMS").read_text().splitlines())
    assert len(sums) == 5 * len(PROCESSORS) + 1
    for name, digest in sums.items():
        assert hashlib.sha256((dist / name).read_bytes()).hexdigest() == digest
    for tarball in dist.glob("*.tar.gz"):
        with tarfile.open(tarball) as archive:
            assert {(member.uid, member.mode & 0o026) for member in archive} == {(0, 0o004)}


def test_the_tarball_works(dist, tmp_path):
    assert_it_works(unpacked(dist, "x86_64"), tmp_path)


def test_the_deb_installs_works_and_leaves_nothing_behind(dist, tmp_path):
    root = tmp_path / "root"
    (root / "var/lib/dpkg").mkdir(parents=True)
    dpkg = ["dpkg", f"--root={root}", f"--log={tmp_path}/dpkg.log", "--force-not-root,depends,bad-path"]
    output_of(*dpkg, "--install", *dist.glob("*_amd64.deb"))
    assert_it_works(root / "usr", tmp_path)
    assert "Meta Platforms" in (root / "usr/share/doc/cudawhy/copyright").read_text()
    output_of(*dpkg, "--purge", "cudawhy")
    assert not (root / "usr").exists()


def test_the_arm64_deb_holds_the_files_of_the_tarball(dist, tmp_path):
    [deb] = dist.glob("*_arm64.deb")
    assert output_of("dpkg-deb", "--field", deb, "Architecture") == "arm64\n"
    output_of("dpkg-deb", "--extract", deb, tmp_path)
    for product in PRODUCTS:
        assert (tmp_path / "usr" / product).read_bytes() == (unpacked(dist, "aarch64") / product).read_bytes()


def test_a_clone_builds_installs_and_works_once_it_is_deleted(tmp_path):
    clone = tmp_path / "clone"
    output_of("git", "clone", f"file://{ROOT}", clone)
    for step in (["-B", "build"], ["--build", "build", "--parallel", "2"], ["--install", "build", "--prefix", tmp_path / "prefix"]):
        output_of("cmake", *step, cwd=clone)
    shutil.rmtree(clone)
    assert_it_works(tmp_path / "prefix", tmp_path)


@dataclass
class Target:
    """A processor with a C library: how to compile for it, and what runs its programs."""

    processor: str
    cc: list
    emulator: list
    for_released_programs: tuple = ()  # whose interpreter is the system's

    @property
    def env(self):
        return {"CC": shlex.join(map(str, self.cc)), "CUDAWHY_EMULATOR": shlex.join(map(str, self.emulator))}


def old_glibc(processor):
    name = f"{processor}-conda-linux-gnu"
    toolchain = fetch(f"toolchain-{processor}")
    cc = [toolchain / f"bin/{name}-gcc", "-std=gnu17", "-fpermissive", "-pthread", "-Wl,--no-as-needed,-ldl,--as-needed"]
    libraries = toolchain / name / "sysroot/lib64"
    if processor == "aarch64":
        return Target(processor, cc, ["qemu-aarch64", "-L", libraries.parent])
    loader = libraries / "ld-linux-x86-64.so.2"
    return Target(processor, [*cc, f"-Wl,--dynamic-linker={loader},-rpath,{libraries}"], [],
                  ("qemu-x86_64", "-L", libraries.parent, "-E", f"LD_LIBRARY_PATH={libraries}"))


def debian_arm64():
    return Target("aarch64", ["aarch64-linux-gnu-gcc"], ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"])


TARGETS = {"x86_64-glibc-2.17": lambda: old_glibc("x86_64"), "aarch64-glibc-2.17": lambda: old_glibc("aarch64"),
           "aarch64-debian": debian_arm64}


def build_simulator(target, folder):
    """Makes `folder` look like a build folder for the target, but for the shim."""
    (folder / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.18)
        project(simulator C)
        add_compile_definitions(_GNU_SOURCE EM_CUDA=190) # glibc 2.17 lacks the latter
        include({ROOT}/cmake/NvidiaHeaders.cmake)
        set(CMAKE_POSITION_INDEPENDENT_CODE ON)
        add_subdirectory({ROOT}/tests/sim simulator)
        add_subdirectory({ROOT}/tests/late late)""")
    libraries = fetch(f"toolchain-{target.processor}").with_name(f"release-libraries-{target.processor}")
    output_of("cmake", "-G", "Ninja", ".", f"-DCUDA_INCLUDE_DIR={cuda_include()}", f"-DCUDNN_INCLUDE_DIR={cudnn_include()}",
              "-DCMAKE_SYSTEM_NAME=Linux", cwd=folder, env={**target.env, "PKG_CONFIG_LIBDIR": libraries / "lib/pkgconfig"})
    output_of("ninja", "sim_driver", "sim_cudart_13000_shared", "latecomer", cwd=folder)


@pytest.mark.parametrize("name", TARGETS)
def test_the_shim_gets_in_and_does_no_harm(dist, name, tmp_path):
    """The integration tests of the thunks, of lazy binding and of the loader's hooks, with the released shim."""
    target = TARGETS[name]()
    build_simulator(target, tmp_path)
    shutil.copy(unpacked(dist, target.processor) / "lib/libcudawhy.so", tmp_path)
    # Two tests' own programs need closefrom, from glibc 2.34, and IFUNC, which glibc 2.17 lacks on aarch64.
    selection = {"x86_64-glibc-2.17": "not daemon", "aarch64-glibc-2.17": "not daemon and not relocating"}.get(name, "")
    tests = [ROOT / "tests/integration" / file for file in ("test_interposition.py", "test_calling_convention.py")]
    # The emulator cannot run the helper that asks NVML.
    if not target.emulator:
        tests.append(f"{ROOT}/tests/integration/test_holders.py::test_other_processes_are_listed_and_this_one_is_not_among_them")
    report = output_of(sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", f"--basetemp={tmp_path}/tests", "-k",
                       selection, *tests, env={**target.env, "CUDAWHY_BUILD": tmp_path})
    assert "skipped" not in report


def test_the_shim_never_waits_on_glibc_2_17(dist, tmp_path):
    """Its unwinder lists the libraries there. The tests that are left out need this machine's glibc, or a build tree."""
    shutil.copy(unpacked(dist, "x86_64") / "lib/libcudawhy.so", tmp_path)
    report = output_of(sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", f"--basetemp={tmp_path}/tests", "-k",
                       "not python_threads and not known_to_wait", ROOT / "tests/integration/test_never_waits.py",
                       env={**old_glibc("x86_64").env, "CUDAWHY_BUILD": tmp_path})
    assert "skipped" not in report


@pytest.mark.parametrize("processor", PROCESSORS)
def test_the_shim_needs_no_file_that_musl_cannot_stand_in_for(dist, processor):
    assert "ld-linux" not in output_of("readelf", "--dynamic", unpacked(dist, processor) / "lib/libcudawhy.so")


def test_the_shim_loads_under_musl(dist, tmp_path):
    output_of("musl-gcc", "-xc", "-", "-o", tmp_path / "app", stdin="int main(void) { return 0; }")
    output_of(tmp_path / "app", env={"LD_PRELOAD": unpacked(dist, "x86_64") / "lib/libcudawhy.so"})


@pytest.mark.parametrize("name", TARGETS)
def test_the_command_line_runs(dist, name, tmp_path):
    target = TARGETS[name]()
    command = [*target.emulator, *target.for_released_programs, unpacked(dist, target.processor) / "bin/cudawhy"]
    wheel = {"app.whl": zipped({"k.fatbin": fatbin("sm_35")})}
    for compression in ("gz", "bz2", "xz", ""):
        (tmp_path / f"app.tar.{compression}").write_bytes(tarred(wheel, compression))
    output_of("cmake", "-E", "tar", "cf", "app.tar.zst", "--zstd", "app.tar.", cwd=tmp_path)
    checked = run([*command, "check", "--gpu", "Orin", "--json", tmp_path], shim=False)
    assert (checked.returncode, checked.stderr, checked.stdout.count('"kind":"file"')) == (1, "", 5), checked
    summarized = run([*command, "summarize", "-"], shim=False, stdin=lines(finding(0), finding(1)))
    assert "MPI rank 0 and 1" in summarized.stdout, summarized
