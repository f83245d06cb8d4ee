"""A hook never waits where the wrapped call would not, and survives what other threads do meanwhile."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import BUILD, SHIM, compile_c, compile_library, nvcc, run
from support.fake_cuda import library, program, unchanged

HOSTS = Path(__file__).parent / "hosts"
SEEDS = int(os.environ.get("CUDAWHY_SEEDS", "8"))
PATIENCE = 60
DECLARED = "#include <signal.h>\n#include <sys/time.h>\nint cuModuleLoadData(), cuModuleGetFunction(), cuModuleUnload();"

# A thread that stays inside dl_iterate_phdr for good.
LISTER = """pthread_barrier_t inside;
    int stay(struct dl_phdr_info *info, size_t size, void *data) { pthread_barrier_wait(&inside); for (;;) pause(); }
    void *list(void *unused) { dl_iterate_phdr(stay, NULL); return NULL; }
    void start_listing(void) { pthread_t thread; pthread_barrier_init(&inside, NULL, 2);
        pthread_create(&thread, NULL, list, NULL); pthread_barrier_wait(&inside); }"""
CALLS = {
    "open-again": 'dlsym(dlopen("libm.so.6", RTLD_NOW), "cos");',
    "close": 'dlclose(dlopen("libm.so.6", RTLD_NOW));',
    "failed-open": 'dlopen("libcudart.so.7.5", RTLD_NOW); dlerror();',
    "module": 'void *out; cuModuleLoadData(&out, "text"); cuModuleGetFunction(&out, out, "k");',
    "finding": "cudaMalloc(NULL, 222);",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("waits")


@pytest.fixture(scope="module")
def cuda(folder):
    return compile_library(HOSTS / "lockless_cuda.c", folder / "libcuda.so.1")


@pytest.fixture(scope="module")
def plugins(folder, cuda):
    """Each has PTX that is too new for the driver. One was linked without start files, so it comes and goes unseen."""
    (folder / "fill.cu").write_text("__global__ void fill(int *out) { *out = 1; }")
    subprocess.run([nvcc(), "-fatbin", "-arch=compute_80", "fill.cu"], cwd=folder, check=True)
    source = f"""extern const char code[] __attribute__((visibility("hidden")));
        __asm__(".section .nv_fatbin, \\"a\\"; .balign 8; code: .incbin \\"{folder}/fill.fatbin\\"; .text");
        struct {{ int magic, version; const char *code, *parts; }} wrapper
            __attribute__((section(".nvFatBinSegment"))) = {{0x466243B1, 1, code}};
        int work(size_t size) {{ return cudaMalloc(NULL, size); }}"""
    return {name: library(folder / f"lib{name}.so", source, cuda, *flags)
            for name, flags in {"plain": [], "bound": ["-Wl,-z,now,-z,relro"], "bare": ["-nostartfiles"]}.items()}


def host(path, body, cuda, *flags, before=""):
    return program(path, body, "-Wl,--no-as-needed", cuda, f"-Wl,-rpath,{cuda.parent}", "-std=gnu11", *flags,
                   before=DECLARED + before)


def imports_of(*arguments):
    listing = subprocess.check_output(["nm", "--undefined-only", "--portability", *arguments], text=True)
    return {line.split()[0].split("@")[0] for line in listing.splitlines() if line}


def test_the_shim_calls_nothing_that_is_known_to_wait():
    """The compiler's unwinder may bring a lock of its own, which nothing else can take."""
    linked = imports_of("--dynamic", SHIM)
    called = linked & imports_of(*(BUILD / "shim").rglob("*.c.o"), BUILD / "core/libcore.a")
    waits = (r"backtrace|pthread_(mutex_lock|rwlock|spin|cond|once|join|create).*|sem_wait|flock|lockf|strerror.*|"
             r"getpw.*|getgr.*|localtime.*|gmtime.*|fopen.*|fflush|printf|syslog|__tls_get_addr")
    assert "dlvsym" in called and "dl_iterate_phdr" not in linked
    assert [name for name in called if re.fullmatch(waits, name)] == []


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("where", ["", "if (fork()) return wait(NULL) < 0;"], ids=["beside-it", "in-a-forked-child"])
def test_a_thread_that_is_listing_the_libraries_holds_up_nothing(call, where, cuda, tmp_path):
    body = f'dlopen("libm.so.6", RTLD_NOW); start_listing(); {where} alarm(10); {CALLS[call]} puts("done");'
    result = unchanged([host(tmp_path / "app", body, cuda, before=LISTER)], timeout=PATIENCE)
    assert result.stdout == "done\n" and (call != "finding" or "main" in result.findings[0].backtrace[0])


def test_python_threads_may_list_and_open_libraries_as_threadpoolctl_does():
    script = """
import ctypes, threading
libc = ctypes.CDLL("libc.so.6")
ctypes.CDLL("libm.so.6")
callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_void_p)(lambda *_: 0)
def work():
    for _ in range(300):
        libc.dl_iterate_phdr(callback, None)
        ctypes.CDLL("libm.so.6").cos
threads = [threading.Thread(target=work) for _ in range(4)]
[thread.start() for thread in threads], [thread.join() for thread in threads], print("done")"""
    assert unchanged([sys.executable, "-c", script], timeout=PATIENCE).stdout == "done\n"


def test_a_finding_does_not_wait_for_a_thread_that_is_inside_dlopen(cuda, tmp_path):
    stuck = library(tmp_path / "libstuck.so", """extern volatile int loading;
        __attribute__((constructor)) static void start(void) { loading = 1; for (;;) pause(); }""")
    body = "pthread_t thread; pthread_create(&thread, NULL, load, argv[1]); while (!loading); cudaMalloc(NULL, 1); _exit(0);"
    app = host(tmp_path / "app", body, cuda, "-rdynamic", "-Wl,-z,now",
               before="volatile int loading; void *load(void *path) { return dlopen(path, RTLD_NOW); }")
    assert "main" in unchanged([app, stuck], timeout=PATIENCE).only("unexplained").backtrace[0]


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("call", ['cuModuleGetFunction(&out, module, "k")', "cudaMalloc(NULL, 1000 * i++ + 1)",
                                  'cuModuleLoadData(&out, "text"), cuModuleUnload(out)'],
                         ids=["look-up", "failure", "load"])
def test_a_signal_handler_may_fork_inside_a_hook(call, threads, cuda, tmp_path):
    """With a second thread, glibc's fork waits for the allocator too."""
    before = """volatile int forks; void *idle(void *unused) { for (;;) pause(); }
        void arm(void) { setitimer(ITIMER_REAL, &(struct itimerval){{0}, {0, 200}}, NULL); }
        void handle(int signal) { if (!fork()) _exit(0); wait(NULL); forks++; arm(); }"""
    body = f"""void *module, *out; size_t i = 0; pthread_t thread; sigset_t all, before; sigfillset(&all);
        pthread_sigmask(SIG_BLOCK, &all, &before); if ({threads} > 1) pthread_create(&thread, NULL, idle, NULL);
        pthread_sigmask(SIG_SETMASK, &before, NULL); cuModuleLoadData(&module, "text"); signal(SIGALRM, handle); arm();
        while (forks < 200) {call}; signal(SIGALRM, SIG_IGN);"""
    assert unchanged([host(tmp_path / "app", body, cuda, before=before)], timeout=PATIENCE).returncode == 0


def test_a_thread_that_a_signal_has_parked_inside_a_hook_holds_up_no_other(cuda, tmp_path):
    before = """void *module; volatile int parked;
        void park(int signal) { parked = 1; while (parked) sched_yield(); }
        void *look_up(void *out) { for (;;) cuModuleGetFunction(&out, module, "k"); }"""
    body = """void *out; pthread_t thread; cuModuleLoadData(&module, "text"); signal(SIGRTMIN, park);
        pthread_create(&thread, NULL, look_up, NULL);
        for (int i = 0; i < 200; i++) { usleep(200); pthread_kill(thread, SIGRTMIN); while (!parked) sched_yield();
            cuModuleGetFunction(&out, module, "k"); parked = 0; }"""
    assert unchanged([host(tmp_path / "app", body, cuda, before=before)], timeout=PATIENCE).returncode == 0


def test_a_finding_does_not_wait_for_ever_for_a_full_pipe(cuda, tmp_path):
    body = """int ends[2]; pipe2(ends, O_NONBLOCK); while (write(ends[1], "x", 1) > 0); fcntl(ends[1], F_SETFL, 0);
        dup2(ends[1], 2); printf("%d", cudaMalloc(NULL, 1));"""
    app = host(tmp_path / "app", body, cuda, before="\n#include <fcntl.h>")
    assert unchanged([app], env={"CUDAWHY_LOG": None}, timeout=PATIENCE).stdout == "1"


@pytest.mark.parametrize("flags", ["RTLD_NOW", "RTLD_NOW | RTLD_DEEPBIND"])
def test_a_file_may_be_unloaded_at_any_point_of_its_diagnosis(flags, cuda, plugins, tmp_path):
    before = """extern void (*when_asked)(void); void *plugin; int countdown;
        void unload(void) { pthread_t thread;
            if (--countdown == 0) { pthread_create(&thread, NULL, (void *)dlclose, plugin); pthread_join(thread, NULL); } }"""
    body = f"""plugin = dlopen(argv[1], {flags}); dlsym(plugin, "work"); countdown = atoi(argv[2]);
        when_asked = unload; printf("%d", cudaMalloc(NULL, 222));"""
    app = host(tmp_path / "app", body, cuda, before=before)
    results = [unchanged([app, plugins["plain"], step], timeout=PATIENCE) for step in range(6)]
    assert "libplain.so" in results[0].only("ptx-too-new").text
    assert {tuple(result.codes) for result in results} == {("ptx-too-new",), ("unexplained",)}


KEEPS_FAILING = """void *fail(void *unused) { void *out; for (size_t i = 0;; i++) {
        cuModuleLoadData(&out, "text"); cudaMalloc(NULL, i * 1000 + 222); } }
    void start_failing(void) { pthread_t thread; pthread_create(&thread, NULL, fail, NULL); }"""


@pytest.mark.parametrize("kind", ["plain", "bare"])
def test_a_library_that_bypasses_the_shim_may_unload_its_own_plugins(kind, cuda, plugins, tmp_path):
    deep = library(tmp_path / "libdeep.so", """void churn(char *path) { for (int i = 0; i < 2000; i++) {
        void *plugin = dlopen(path, RTLD_NOW | RTLD_DEEPBIND); dlclose(plugin); } }""")
    body = 'start_failing(); ((void (*)(char *))dlsym(dlopen(argv[1], RTLD_NOW | RTLD_DEEPBIND), "churn"))(argv[2]);'
    assert unchanged([host(tmp_path / "app", body, cuda, before=KEEPS_FAILING), deep, plugins[kind]]).returncode == 0


def test_a_destructor_may_unload_its_plugin_at_exit(cuda, tmp_path):
    owner = library(tmp_path / "libowner.so", """static void *plugin; void own(char *path) { plugin = dlopen(path, RTLD_NOW); }
        __attribute__((destructor)) static void end(void) { dlclose(plugin); usleep(20000); }""")
    plugin = library(tmp_path / "libplugin.so", "void own(char *); void *owner = own;", owner)
    app = host(tmp_path / "app", "own(argv[1]); start_failing();", cuda, owner, before=KEEPS_FAILING + "void own(char *);")
    assert unchanged([app, plugin]).returncode == 0


def test_a_handler_may_jump_out_of_a_hook(cuda, plugins, tmp_path):
    before = """\n#include <setjmp.h>\nsigjmp_buf back; void jump(int signal) { siglongjmp(back, 1); }"""
    body = """void *out, *plugin = dlopen(argv[1], RTLD_NOW); volatile int jumps = 0; signal(SIGALRM, jump);
        if (sigsetjmp(back, 1), jumps++ < 300) { ualarm(100, 0); for (;;) cuModuleLoadData(&out, &out); }
        signal(SIGALRM, SIG_DFL); alarm(5); dlclose(plugin);"""
    assert unchanged([host(tmp_path / "app", body, cuda, before=before), plugins["plain"]]).returncode == 0


@pytest.mark.parametrize("flags", [[], ["-pg", "-no-pie"]], ids=["plain", "profiled"])
def test_a_plugin_is_watched_each_time_that_it_is_loaded(flags, cuda, plugins, tmp_path):
    """A profiled program has a __gmon_start__ of its own."""
    body = """for (int i = 1; i <= 3; i++) { void *plugin = dlopen(argv[1], RTLD_NOW);
        ((int (*)(size_t))dlsym(plugin, "work"))(800 + i); dlclose(plugin); }"""
    result = unchanged([host(tmp_path / "app", body, cuda, "-rdynamic", *flags), plugins["bound"]], cwd=tmp_path,
                       env={"CUDAWHY_LEVEL": "debug"})
    assert re.findall(r"cudaMalloc returned (\d+):", result.log) == ["801", "802", "803"]


def test_a_plugins_constructor_is_watched(cuda, tmp_path):
    plugin = library(tmp_path / "libeager.so",
                     "__attribute__((constructor)) static void start(void) { cudaMalloc(NULL, 1); }", cuda)
    result = unchanged([host(tmp_path / "app", "dlopen(argv[1], RTLD_NOW);", cuda), plugin])
    assert "libeager.so" in result.only("unexplained").backtrace[0]


def test_a_resolver_may_use_the_loader_while_its_file_is_being_relocated(cuda, tmp_path):
    plugin = library(tmp_path / "libresolving.so", """static int done(void) { return 0; }
        static void *resolve(void) { dlopen("libm.so.6", RTLD_NOW); return done; }
        static int chosen(void) __attribute__((ifunc("resolve")));
        int work(void) { return chosen() + cudaMalloc(NULL, 1); }""", cuda, "-Wl,-z,now,-z,relro")
    app = host(tmp_path / "app", 'printf("%d", ((int (*)(void))dlsym(dlopen(argv[1], RTLD_NOW), "work"))());', cuda)
    unchanged([app, plugin]).only("unexplained")


def test_a_load_may_fail_after_its_resolver_has_used_the_loader(cuda, tmp_path):
    helper = library(tmp_path / "libhelper.so", """static int done(void) { return 0; }
        static void *resolve(void) { dlopen("libm.so.6", RTLD_NOW); return done; }
        static int chosen(void) __attribute__((ifunc("resolve"))); int help(void) { return chosen(); }""", "-Wl,-z,now")
    plugin = library(tmp_path / "libplugin.so", "int help(void), absent(void); int work(void) { return help() + absent(); }",
                     helper, f"-Wl,-rpath,{tmp_path}")
    app = host(tmp_path / "app", "dlopen(argv[1], RTLD_NOW); puts(dlerror()); cudaMalloc(NULL, 222);", cuda)
    assert unchanged([app, plugin]).only("unexplained")


@pytest.fixture(scope="module")
def chaos(folder, cuda):
    broken = library(folder / "libbroken.so", "int absent(void); int work(void) { return absent(); }", "-Wl,--no-as-needed", cuda)
    app = compile_c(HOSTS / "chaos.c", folder / "chaos", cuda, f"-Wl,-rpath,{folder},-z,now", "-pthread")
    return lambda seed: [app, seed, 250, broken]


@pytest.mark.parametrize("seed", range(SEEDS))
def test_threads_signals_forks_and_the_loader_all_at_once(seed, chaos, plugins):
    command = [*chaos(seed), *plugins.values()]
    result = unchanged(command, timeout=PATIENCE)
    assert result.returncode == 0 and len(result.stdout.split()) == 6 and result.findings
    assert result.stdout != run([*chaos(seed + 1), *plugins.values()], shim=False).stdout


def test_the_last_of_hundreds_of_libraries_is_still_named(cuda, plugins, tmp_path):
    empty = library(tmp_path / "libempty.so", "int unused;", "-Wl,-rpath," + "/absent" * 100).read_bytes()
    copies = [tmp_path / f"lib{number}.so" for number in range(400)]
    for copy in copies:
        copy.write_bytes(empty)
    app = host(tmp_path / "app", "for (int i = 1; i < argc; i++) dlopen(argv[i], RTLD_NOW); cudaMalloc(NULL, 222);", cuda)
    assert "libplain.so" in unchanged([app, *copies, plugins["plain"]]).only("ptx-too-new").text
