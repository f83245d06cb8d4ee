"""The three ways in which the shim gets in, and each known way for a preloaded library to break its host."""

import re
import subprocess

import pytest
from support import ROOT, SHIM, SIMULATOR, compile_c, cuda_include, simulated
from support.fake_cuda import BINDINGS, library, program, runtime, unchanged

pytestmark = pytest.mark.usefixtures("each_route")
CALL = 'printf("%d\\n", cudaMalloc(NULL, 1));'
OPEN = "void *handle = dlopen(argv[1], RTLD_NOW);"
CALL_BY_NAME = 'printf("%d\\n", ((Malloc *)dlsym(handle, "cudaMalloc"))(NULL, 1));'


def test_the_shim_exports_no_cuda_name():
    listing = subprocess.check_output(["nm", "-D", "--defined-only", SHIM], text=True)
    names = {line.split()[-1] for line in listing.splitlines() if not line.split()[-1].startswith("cudawhy_")}
    assert names == {"dlopen", "dlsym", "dlerror", "dladdr", "dladdr1", "abort", "_exit", "__assert_fail",
                     "__gmon_start__", "__cxa_finalize", "__asan_default_options"}


def test_probes_find_no_cuda_where_there_is_none(tmp_path):
    body = 'printf("%p %p %p", cudaFree, dlsym(RTLD_DEFAULT, "cuInit"), dlsym(dlopen(NULL, RTLD_NOW), "cudnnCreate"));'
    app = program(tmp_path / "app", body, before="int cudaFree(void *) __attribute__((weak));")
    assert unchanged([app]).stdout == "(nil) (nil) (nil)"


@pytest.mark.parametrize("binding", BINDINGS)
def test_imports_are_seen_on_every_call(binding, failing, tmp_path):
    app = program(tmp_path / "app", CALL + "cudaMalloc(NULL, -8);", failing, *BINDINGS[binding])
    assert unchanged([app]).codes == ["out-of-memory"] * 2


def test_a_tail_call_from_a_library_opened_later_is_seen(failing, tmp_path):
    plugin = library(tmp_path / "libplugin.so", "int work(void **out, size_t size) { return cudaMalloc(out, size); }",
                     "-O2", failing, f"-Wl,-rpath,{tmp_path}")
    app = program(tmp_path / "app", 'printf("%d", ((Malloc *)dlsym(dlopen(argv[1], RTLD_LAZY), "work"))(NULL, 1));')
    unchanged([app, plugin]).only("out-of-memory")


def test_a_library_calls_its_own_stubs_of_the_same_names_unseen(tmp_path):
    stubs = library(tmp_path / "libstubs.so", "int cudaMalloc(void **out, size_t size) { return 2; }"
                    "int work(void) { return cudaMalloc(NULL, 1); }")
    assert unchanged([program(tmp_path / "app", "return work();", stubs, before="int work(void);")]).codes == []


def test_dlsym_with_a_handle_is_seen_and_dladdr_names_the_real_library(failing, tmp_path):
    body = OPEN + CALL_BY_NAME + 'Dl_info info; dladdr(dlsym(handle, "cudaMalloc"), &info); puts(info.dli_fname);'
    result = unchanged([program(tmp_path / "app", body), failing])
    assert result.only("out-of-memory").call["function"] == "cudaMalloc" and str(failing) in result.stdout


@pytest.mark.parametrize("version", [12000, 13000, 99000])
def test_get_proc_address_is_seen_for_any_version_with_a_known_signature(version, tmp_path):
    body = f"""int (*get)(const char *, void *, int, long, void *) = dlsym(dlopen("libcuda.so.1", RTLD_NOW),
        "cuGetProcAddress_v2"), (*init)(int), (*device)(int *, int), out;
        get("cuGetProcAddress", &get, 12000, 0, NULL); get("cuInit", &init, 12000, 0, NULL);
        get("cuDeviceGet", &device, {version}, 0, NULL); return init(0) + device(&out, 5);"""
    unchanged([program(tmp_path / "app", body)], env=simulated(driver=version)).only("bad-ordinal")


def test_the_list_gives_each_driver_function_the_version_that_the_headers_do():
    rows = re.findall(r"^\w+\(DRIVER, (\w+?)(?:_v\d)?, (\d+),", (ROOT / "shim/interpose/functions.def").read_text(), re.MULTILINE)
    typedefs = set(re.findall(r"PFN_(\w+?)_v(\d+)\)", (cuda_include() / "cudaTypedefs.h").read_text()))
    assert len(rows) > 40 and set(rows) <= typedefs
    newest = {name: max(int(since) for other, since in rows if other == name) for name, _ in rows}
    assert [(name, since) for name, since in typedefs if int(since) > newest.get(name, 10 ** 6)] == []


def test_runpath_and_origin_are_the_callers(tmp_path):
    library(tmp_path / "private/libsub.so", "int sub;")
    opener = library(tmp_path / "libopener.so", 'int work(void) { return !dlopen("libsub.so", RTLD_NOW) + '
                     '!dlopen("$ORIGIN/private/libsub.so", RTLD_NOW); }', "-Wl,--enable-new-dtags,-rpath,$ORIGIN/private")
    assert unchanged([program(tmp_path / "app", "return work();", opener, before="int work(void);")]).returncode == 0


def test_rtld_next_is_counted_from_the_caller(tmp_path):
    first = library(tmp_path / "libfirst.so", "int cudaMalloc(void **out, size_t size) {"
                    'return 10 + ((Malloc *)dlsym(RTLD_NEXT, "cudaMalloc"))(out, size); }')
    second = runtime(tmp_path / "libsecond.so", -10)
    assert unchanged([program(tmp_path / "app", CALL, "-Wl,--no-as-needed", first, second)]).stdout == "0\n"


def test_a_pending_dlerror_survives_a_finding(failing, tmp_path):
    body = 'dlopen("libabsent.so", RTLD_NOW); cudaMalloc(NULL, 1); puts(dlerror()); printf("%p", dlerror());'
    result = unchanged([program(tmp_path / "app", body, failing)])
    assert "libabsent.so" in result.stdout and result.only("out-of-memory").backtrace


def test_a_dlerror_in_hand_survives_a_finding(failing, tmp_path):
    body = 'dlopen("libabsent.so", RTLD_NOW); char *text = dlerror(); cudaMalloc(NULL, 1); puts(text);'
    result = unchanged([program(tmp_path / "app", body, failing)], env={"MALLOC_PERTURB_": "85"})
    assert "libabsent.so" in result.stdout and result.only("out-of-memory")


def test_a_finding_leaves_no_dlerror_or_errno(failing, tmp_path):
    body = 'errno = 42; cudaMalloc(NULL, 1); int kept = errno; printf("%d %p", kept, dlerror());'
    result = unchanged([program(tmp_path / "app", body, failing)])
    assert result.stdout == "42 (nil)" and result.only("out-of-memory")


def test_descriptors_that_a_daemon_closed_and_reused_are_left_alone(failing, tmp_path):
    body = """cudaMalloc(NULL, 1); closefrom(3); FILE *files[] = {tmpfile(), tmpfile()}; cudaMalloc(NULL, -8);
        for (int i = 0; i < 2; i++) printf("%ld ", lseek(fileno(files[i]), 0, SEEK_END)); printf("%d", dup(0));"""
    result = unchanged([program(tmp_path / "app", body, failing)])
    assert result.stdout == "0 0 5" and all(finding.backtrace for finding in result.findings) and len(result.codes) == 2


def test_the_unwinder_stays_private(failing, tmp_path):
    body = 'cudaMalloc(NULL, 1); printf("%p", dlsym(RTLD_DEFAULT, "_Unwind_RaiseException"));'
    assert "main" in unchanged([program(tmp_path / "app", body, failing)]).only("out-of-memory").backtrace[0]


def test_read_only_slots_are_read_only_again(failing, tmp_path):
    body = CALL + """char line[512]; FILE *maps = fopen("/proc/self/maps", "r");
        while (fgets(line, sizeof line, maps)) if (strstr(line, argv[0])) printf("%.5s", strchr(line, ' '));"""
    unchanged([program(tmp_path / "app", body, failing, *BINDINGS["no-plt"])]).only("out-of-memory")


def test_a_library_that_another_thread_is_relocating_is_left_until_it_is_loaded(failing, tmp_path):
    """Its IFUNC resolver holds the loader halfway, while the main thread makes the shim look for new slots."""
    source = """extern volatile int halfway; static int done(void) { return 0; }
        static void *resolve(void) { halfway = 1; for (volatile long i = 0; i < 200000000; i++); return done; }
        int slow(void) __attribute__((ifunc("resolve"))); int work(void) { return slow() + cudaMalloc(NULL, 1); }"""
    plugin = library(tmp_path / "libplugin.so", source, failing, f"-Wl,-rpath,{tmp_path}", "-Wl,-z,now,-z,relro")
    before = "volatile int halfway; void *load(void *path) { return dlopen(path, RTLD_NOW); }"
    body = """void *self = dlopen(NULL, RTLD_NOW), *handle; pthread_t thread;
        pthread_create(&thread, NULL, load, argv[1]); while (!halfway); dlsym(self, "main");
        pthread_join(thread, &handle); printf("%d", ((int (*)(void))dlsym(handle, "work"))());"""
    unchanged([program(tmp_path / "app", body, "-rdynamic", before=before), plugin]).only("out-of-memory")


def test_two_runtimes_are_never_crossed(tmp_path):
    plugins = [library(tmp_path / f"libplugin{result}.so", "int work(void) { return cudaMalloc(NULL, 1); }", "-O2",
                       runtime(tmp_path / f"libruntime{result}.so", result), f"-Wl,-rpath,{tmp_path}")
               for result in (0, 2)]
    body = """for (int i = 0; i < 4; i++) { void *handle = dlopen(argv[1 + i % 2], RTLD_LAZY);
        printf("%d", ((int (*)(void))dlsym(handle, "work"))() + ((Malloc *)dlsym(handle, "cudaMalloc"))(NULL, 1)); }"""
    assert unchanged([program(tmp_path / "app", body), *plugins]).stdout == "0404"


def test_launches_of_more_runtimes_than_there_are_direct_hooks_are_not_crossed(tmp_path):
    runtimes = [library(tmp_path / f"libruntime{result}.so", f"int cudaLaunchKernelExC(void) {{ return {result}; }}")
                for result in (801, 0, 806, 807)]
    body = """for (int i = 0; i < 8; i++) { Dl_info info;
        int (*launch)(void *, void *, void *) = dlsym(dlopen(argv[1 + i % 4], RTLD_NOW), "cudaLaunchKernelExC");
        dladdr(launch, &info); printf("%d %s\\n", launch(0, 0, 0), info.dli_fname); }"""
    assert unchanged([program(tmp_path / "app", body), *runtimes]).codes == ["unexplained"] * 3


def test_a_dispatcher_that_asks_its_sub_library_for_the_same_name_gives_one_finding(failing, tmp_path):
    dispatcher = library(tmp_path / "libdispatcher.so", "int cudaMalloc(void **out, size_t size) {"
                         f'return ((Malloc *)dlsym(dlopen("{failing}", RTLD_NOW), "cudaMalloc"))(out, size); }}')
    unchanged([program(tmp_path / "app", CALL, dispatcher)]).only("out-of-memory")


def test_calls_are_forwarded_when_the_thunks_run_out(tmp_path):
    before = "static int work(void **out, size_t size) { return 0; } static char *next = (char *)work;"
    driver = library(tmp_path / "libdriver.so", before + """int cuGetProcAddress(const char *name, void **out,
        int version, long flags) { *out = version == 12000 ? next++ + 1 : (char *)work; return 0; }""")
    body = """Malloc *found; for (int i = 0; i < 5000; i++) cuGetProcAddress("cuMemAlloc", &found, 12000, 0);
        cuGetProcAddress("cuMemAlloc", &found, 11000, 0); return found(NULL, 1);"""
    app = program(tmp_path / "app", body, driver, before="int cuGetProcAddress(const char *, void *, int, long);")
    assert unchanged([app]).returncode == 0


def test_an_allocator_may_call_dlsym_before_anything_has_started(failing, tmp_path):
    allocator = library(tmp_path / "liballocator.so", """static int inside;
        void *malloc(size_t size) { static void *(*real)(size_t);
            if (!real) { if (inside++) abort(); real = dlsym(RTLD_NEXT, "malloc"); } return real(size); }""")
    app = program(tmp_path / "app", CALL, "-Wl,--no-as-needed", allocator, failing)
    unchanged([app]).only("out-of-memory")


@pytest.mark.parametrize("each_route", ["preloaded"], indirect=True)
def test_a_constructor_that_runs_before_ours_may_use_cuda(failing, tmp_path):
    early = library(tmp_path / "libearly.so", "__attribute__((constructor)) static void start(void) {"
                    f'void *handle = dlopen("{failing}", RTLD_NOW); {CALL_BY_NAME} }}')
    unchanged([program(tmp_path / "app", "return 0;", "-Wl,--no-as-needed", early)]).only("out-of-memory")


def test_cudnn_is_not_asked_for_its_version_before_it_has_worked(tmp_path):
    cudnn = library(tmp_path / "libcudnn.so.9", "int cudnnCreate(void *out) { return 1001; }"
                    "size_t cudnnGetVersion(void) { abort(); } int cudnnGetProperty(int part, int *out) { abort(); }")
    app = program(tmp_path / "app", 'printf("%d", cudnnCreate(NULL));', cudnn, before="int cudnnCreate(void *);")
    assert len(unchanged([app], env={"CUDAWHY_EXPECT": "cudnn=9.1"}).codes) == 1


def test_a_diagnosis_never_asks_the_runtime_nor_starts_the_driver(tmp_path):
    forbidden = ["cudaGetDevice", "cudaMemGetInfo", "cudaGetLastError", "cudaPeekAtLastError", "cudaGetDeviceCount",
                 "cudaGetErrorString", "cuInit", "cuDevicePrimaryCtxRetain", "cuCtxCreate_v2"]
    both = library(tmp_path / "libcuda.so.1", "int cudaMalloc(void **out, size_t size) { return 2; }"
                   + "".join(f"int {name}(void) {{ abort(); }}" for name in forbidden))
    unchanged([program(tmp_path / "app", CALL, both)]).only("out-of-memory")


def test_a_driver_that_forks_and_loads_while_it_is_asked_does_not_deadlock(tmp_path):
    """Any lock of ours that is held across a question to the driver is wanted again by the fork."""
    driver = library(tmp_path / "libcuda.so.1", """int cuModuleLoadData(void *out, void *image) { return 218; }
        static void *busy(void *unused) { dlclose(dlopen("libm.so.6", RTLD_NOW)); if (!fork()) _exit(0); wait(NULL); return 0; }
        int cuDeviceGetCount(int *count) { pthread_t thread; pthread_create(&thread, NULL, busy, NULL);
            pthread_join(thread, NULL); return 3; }""")
    app = program(tmp_path / "app", 'void *module; return cuModuleLoadData(&module, "text");', driver,
                  before="int cuModuleLoadData(void *, void *);")
    unchanged([app], timeout=20).only("unexplained")


def test_the_shim_starts_no_thread_and_installs_no_handler(tmp_path):
    source = """#include <cuda_runtime_api.h>
        #include <stdio.h>
        #include <string.h>
        int main(void) { void *memory; char line[256]; cudaMalloc(&memory, 1L << 50);
            FILE *status = fopen("/proc/self/status", "r");
            while (fgets(line, sizeof line, status))
                if (!strncmp(line, "Threads", 7) || (!strncmp(line, "Sig", 3) && line[3] != 'Q')) puts(line); }"""
    app = compile_c(source, tmp_path / "app", f"-I{cuda_include()}", SIMULATOR / "cudart-13.0/libcudart.so.13")
    unchanged([app], env=simulated()).only("out-of-memory")
