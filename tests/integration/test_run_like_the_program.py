"""Nobody can tell `cudawhy run PROGRAM` from PROGRAM: not its parent, its terminal, its pipes or itself."""

import os
import pty
import select
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from support import CLI, compile_c, cudawhy, run
from support.libraries import nvidia_library

PIPE = subprocess.PIPE
COUNTS_SIGNALS = """
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM])
print("ready")
first = signal.sigwait([signal.SIGINT, signal.SIGTERM])
sys.exit(99 if signal.sigtimedwait([first], 0.3) else first)
"""
FIRST_PROCESS = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc", "--kill-child"]


def python(statements):
    return [sys.executable, "-uc", f"import os, signal, sys, time; signal.alarm(30)\n{statements}"]


@contextmanager
def job(statements, **streams):
    """In a group of its own, as a shell starts it. It has printed its first line."""
    with subprocess.Popen([CLI, "run", *python(statements)], stdout=PIPE, process_group=0, **streams) as process:
        try:
            process.stdout.readline()
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def members_of(group):
    members = []
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.getpgid(int(folder.name)) == group:
                members.append(int(folder.name))
    return members


def to_each(group, number):
    """As systemd and Slurm do."""
    for member in members_of(group):
        os.kill(member, number)


def reaches_its_end(pipe):
    return bool(select.select([pipe], [], [], 20)[0]) and os.read(pipe.fileno(), 1) == b""


@pytest.fixture
def first_process():
    if run([*FIRST_PROCESS, "true"], shim=False).returncode:
        pytest.skip("this machine allows no PID namespace")
    return lambda *command, **options: run([*FIRST_PROCESS, CLI, "run", *command], shim=False, **options)


def test_the_program_has_the_process_id_and_the_parent():
    with job("print(); print(os.getpid(), os.getppid())") as process:
        assert process.stdout.readline().split() == [b"%d" % process.pid, b"%d" % os.getpid()]


@pytest.mark.parametrize("command", [["ls", "/proc/self/fd"], ["cat", "/proc/thread-self/children"],
                                     ["grep", "-E", "^(Sig[BIC]|S..Pnd)", "/proc/self/status"]],
                         ids=["descriptor", "child", "signal"])
def test_the_program_inherits_nothing_strange(command):
    assert cudawhy("run", *command).stdout == run(command, shim=False).stdout


@pytest.mark.parametrize("send", [os.kill, os.killpg, to_each])
def test_a_signal_reaches_the_program_once(send):
    with job(COUNTS_SIGNALS) as process:
        send(process.pid, signal.SIGTERM)
        assert process.wait(30) == signal.SIGTERM


def test_an_interrupt_from_a_terminal_reaches_the_program_once():
    pid, terminal = pty.fork()
    if pid == 0:
        os.execv(CLI, [CLI, "run", *python(COUNTS_SIGNALS)])
    os.read(terminal, 100)
    os.write(terminal, b"\x03")
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == signal.SIGINT
    os.close(terminal)


@pytest.mark.parametrize("statement, sent", [("os.kill(os.getpid(), signal.SIGTSTP)", 0), ("", signal.SIGTSTP),
                                             ("os.kill(os.getpid(), signal.SIGSTOP)", 0), ("", signal.SIGSTOP)])
def test_the_shell_sees_the_program_stop_and_can_continue_it(statement, sent):
    with job(f"print(); {statement}\nsys.exit(int(input()))", stdin=PIPE) as process:
        os.killpg(process.pid, sent)
        assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
        os.killpg(process.pid, signal.SIGCONT)
        process.communicate(b"7\n", 30)
        assert process.returncode == 7


def test_a_program_that_handles_ctrl_z_does_not_stop():
    with job("signal.signal(signal.SIGTSTP, lambda *_: os._exit(7)); print(); time.sleep(30)") as process:
        os.killpg(process.pid, signal.SIGTSTP)
        assert os.waitstatus_to_exitcode(os.waitpid(process.pid, os.WUNTRACED)[1]) == 7


def test_pipes_that_the_program_closes_are_closed():
    extra, its_end = os.pipe()
    with job(f"print(); os.closerange(0, {its_end + 1}); time.sleep(30)", stdin=PIPE, stderr=PIPE,
             pass_fds=[its_end]) as process, open(extra, "rb") as extra_pipe:
        os.close(its_end)
        assert all(map(reaches_its_end, [process.stdout, process.stderr, extra_pipe])) and process.poll() is None
        with pytest.raises(BrokenPipeError):
            os.write(process.stdin.fileno(), b"more")


def test_a_crash_is_reported_although_the_program_had_put_standard_error_aside(tmp_path):
    statements = """import ctypes; os.dup(2); os.dup2(os.open("/dev/null", os.O_WRONLY), 2); time.sleep(0.3)
try: ctypes.CDLL("libcudart.so.7.5")
except OSError: os.kill(os.getpid(), signal.SIGSEGV)"""
    assert "needs libcudart.so.7.5" in cudawhy("run", *python(statements), cwd=tmp_path).stderr


def test_nothing_outlives_the_program():
    with job("print(); time.sleep(30)") as process:
        [watcher] = set(members_of(process.pid)) - {process.pid}
        with open(os.pidfd_open(watcher), "rb") as end:
            process.kill()
            assert select.select([end], [], [], 20)[0]


def test_a_limit_on_file_sizes_does_not_stop_it():
    assert run(["sh", "-c", 'ulimit -f 1; exec "$0" run echo ran', CLI], shim=False).stdout == "ran\n"


def test_as_a_containers_first_process_it_reaps_orphans(first_process):
    result = first_process(*python("""for _ in range(20):
    if not os.fork(): os.fork(); os._exit(0)
    os.wait()
while sum(name.isdigit() for name in os.listdir("/proc")) > 2: time.sleep(0.01)
sys.exit(7)"""))
    assert (result.returncode, result.stderr) == (7, "")


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_as_a_containers_first_process_it_passes_a_signal_on_once(send, first_process):
    with subprocess.Popen([*FIRST_PROCESS, "setsid", CLI, "run", *python(COUNTS_SIGNALS)], stdout=PIPE) as process:
        process.stdout.readline()
        send(int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()), signal.SIGTERM)
        assert process.wait(30) == signal.SIGTERM


def test_a_program_that_adopts_orphans_does_not_wait_for_the_watcher():
    adopt = "import ctypes, os, sys; ctypes.CDLL(None).prctl(36, 1, 0, 0, 0); os.execv(sys.argv[1], sys.argv[1:])"
    result = run([sys.executable, "-c", adopt, CLI, "run", *python("os.wait()")], shim=False)
    assert "No child processes" in result.stderr


def test_a_program_may_start_its_own_container(first_process):
    assert run([*FIRST_PROCESS[:3], CLI, "run", "sh", "-c", "/bin/echo ran; true"], shim=False).stdout == "ran\n"


def test_a_containers_first_process_that_cannot_start_is_explained(first_process, tmp_path):
    runtime = nvidia_library(tmp_path / "away", "libcudart.so.7.5")
    result = first_process(compile_c("int main(void) {}", tmp_path / "app", "-Wl,--no-as-needed", runtime))
    assert result.returncode == 127 and "app needs libcudart.so.7.5" in result.stderr


def test_a_containers_first_process_that_crashes_is_explained(first_process, tmp_path):
    opener = compile_c(Path(__file__).parent / "fixtures/open_libraries.c", tmp_path / "opener")
    for _ in range(10):
        result = first_process(opener, "libcudart.so.7.5", "crash", cwd=tmp_path)
        assert result.returncode == 128 + signal.SIGSEGV and "needs libcudart.so.7.5" in result.stderr
