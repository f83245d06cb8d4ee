"""Jobs that look like another kind of hang than they are, or like a hang when they are none."""

import re
import sys
import time

import pytest
from support import CLI
from support.hanging import on_simulator, rank_program
from support.jobs import inspect, inspect_until, ranks_of, records_of, started

ONE_HOST = {name: value for name, value in on_simulator().items() if name not in ("RANK", "WORLD_SIZE")}


@pytest.fixture
def job(tmp_path):
    def start(size, *lines, before=""):
        return started(ranks_of([rank_program(tmp_path, *lines, before=before)], size, ONE_HOST, tmp_path), tmp_path)

    return start


def expect(ranks, code, *phrases):
    def holds(result):
        return result.codes == [code] and all(phrase in result.findings[0].text for phrase in phrases)

    result = inspect_until(holds, "--after", 1, ranks[0])
    assert holds(result), [finding.text for finding in result.findings]
    return result.findings[0]


def after_a_wait_of(ranks, seconds):
    """With the usual patience."""
    def has_waited(result):
        return any(wait["milliseconds"] > 1000 * seconds for wait in records_of(result, "process")[0]["waits"])

    return inspect_until(has_waited, ranks[0])


def test_a_rank_that_died_is_named_when_the_others_wait_in_a_split(job):
    with job(4, "set_up(); ncclCommSplit(world, rank / 2, rank, &part, 0); reduce(part, 8); finish(); if (rank == 3) _exit(1);",
             "reduce(part, 8); finish(); pause();") as ranks:
        expect(ranks, "rank-missing", "rank 2 waits in all-reduce 2 at app.c:2; rank 3 has exited\n")


def test_threads_that_are_ranks_of_one_communicator_are_not_a_deadlock(job):
    second = 'void *second(void *none) { cuCtxSetCurrent(context); reduce(join("both", 2, 1), 8); pause(); return none; }'
    with job(1, 'start(); pthread_t thread; pthread_create(&thread, 0, second, 0); world = join("both", 2, 0);',
             "reduce(world, 8); finish(); usleep(200000); reduce(world, 8); finish();", before=second) as ranks:
        assert expect(ranks, "rank-behind").summary == "rank 0 waits in all-reduce 2 at app.c:2; rank 1 has made 1"


@pytest.mark.parametrize("lines, excuse", [
    (["while (rank == 1) { launch(work, one); usleep(1000); }", "reduce(world, 8); finish();"], "evaluates a model"),
    (["if (rank == 1) pause();", "ncclBroadcast(0, 0, 8, 7, 1, world, two); finish();"], "an idle server")], ids=["working", "idle"])
def test_a_rank_that_has_reason_to_keep_the_others_waiting_is_no_error(job, lines, excuse):
    with job(2, "set_up();", *lines) as ranks:
        finding = expect(ranks, "rank-behind", excuse)
    assert finding.severity == "warning" and "skipped" not in finding.text


def test_a_rank_that_is_behind_and_catching_up_gets_no_finding(job):
    with job(2, "set_up();", "for (int i = 0; i < 400; i++) { reduce(world, 8); if (rank) { finish(); usleep(100000); } }",
             "finish();") as ranks:
        after_a_wait_of(ranks, 2)
        assert inspect("--after", 1, ranks[0]).codes == []


def test_an_exit_proves_nothing_while_a_kernel_may_be_what_is_awaited(job):
    with job(2, "set_up(); reduce(world, 8); if (rank) { finish(); return 0; }",
             "usleep(300000); launch(work, two); block(); finish();") as ranks:
        assert after_a_wait_of(ranks, 3.2).codes == []
        expect(ranks, "rank-missing", "unless: the collective has ended", "kernels: work at")


def test_a_rank_whose_own_kernel_hangs_is_behind(job):
    with job(3, "set_up(); reduce(world, 8); if (rank < 2) finish();",
             "if (rank == 2) { usleep(300000); launch(work, two); block(); finish(); }", "reduce(world, 8); finish();") as ranks:
        expect(ranks, "rank-behind", "rank 2 has made 2, and is waiting too at app.c:2", "kernels: work at")


def test_ranks_that_have_all_made_the_collective_are_not_blamed(job):
    with job(2, "set_up();",
             "reduce(world, 8); usleep(300000); block(); finish();") as ranks:
        expect(ranks, "long-wait", "all-reduce 2 at app.c:2 is not known to have ended; every rank has come as far", "NCCL_DEBUG")


def test_the_link_is_not_blamed_if_a_rank_has_closed_the_communicator(job):
    with job(2, "set_up(); reduce(world, 8); usleep(300000); if (rank) { ncclCommDestroy(world); pause(); }",
             "block(); finish();") as ranks:
        assert "NCCL_DEBUG" not in expect(ranks, "long-wait", "rank 1 has closed the communicator").text


@pytest.mark.parametrize("odd, code, phrase", [(30, "ranks-disagree", "as collective 32"), (100, "long-wait", "too many are unfinished")])
def test_a_difference_among_many_unfinished_collectives(job, odd, code, phrase):
    with job(2, "set_up();", f"for (int i = 0; i < 200; i++) reduce(world, 100 + i + (rank && i == {odd}));", "finish();") as ranks:
        expect(ranks, code, phrase)


def test_the_collective_is_not_stated_more_exactly_than_it_is_known(job):
    with job(2, "set_up(); if (rank) _exit(1);", "reduce(world, 8); reduce(world, 16); finish();") as ranks:
        expect(ranks, "rank-missing", "waits in all-reduce 2 at app.c:2, or in a later one; rank 1 has exited")


def test_an_empty_collective_is_not_counted(job):
    with job(1, "set_up(); reduce(world, 0); ready(); pause();") as ranks:
        assert ranks[0].stdout.readline() == "ready\n"
        assert records_of(inspect(ranks[0]), "communicator")[0]["made"] == 1


def test_a_communicator_that_reaches_beyond_the_launch_may_have_other_hosts(job):
    with job(2, 'set_up(); join("wider", 3, rank);') as ranks:
        expect(ranks, "rank-missing", "rank 2 has not joined it, or runs on a host that was not inspected")


LAUNCHER = """
import os, subprocess, sys, time
ranks = [subprocess.Popen([sys.argv[1]], env={**os.environ, "RANK": str(rank), "WORLD_SIZE": "3"}) for rank in range(3)]
time.sleep(4.5)
for rank in ranks:
    rank.terminate()
    rank.wait()
    time.sleep(0.15)
sys.exit(int(sys.argv[2]))
"""


@pytest.mark.parametrize("mistake, status, headlines", [
    ("raise(SIGKILL)", 1, ["error[rank-missing]: ranks 0 and 1 wait in all-reduce 2 at app.c:2; rank 2 has exited"]),
    ("pause()", 1, ["warning[rank-behind]: ranks 0 and 1 wait in all-reduce 2 at app.c:2; rank 2 has made 1"]),
    ("pause()", 0, [])], ids=["dead", "asleep", "ends-well"])
def test_run_names_the_rank_when_a_launcher_ends_the_job_and_fails(tmp_path, mistake, status, headlines):
    app = rank_program(tmp_path, f"set_up(); usleep(300000); if (rank == 2) {mistake};", "reduce(world, 8); finish();")
    with started([([CLI, "run", sys.executable, "-c", LAUNCHER, app, status], on_simulator())], tmp_path, shim=False) as [launcher]:
        said = launcher.stderr.read()
    assert [line.split(", and was")[0] for line in re.findall("^cudawhy: (.*)", said, re.MULTILINE)] == headlines, said


def test_run_does_not_suspect_a_loop_in_a_wait_that_is_usual(tmp_path):
    release = "void *release(void *none) { usleep(2500000); unblocked = 1; return none; }"
    app = rank_program(tmp_path, "start(); pthread_t thread; pthread_create(&thread, 0, release, 0);",
                       "for (int i = 0; i < 2; i++) { unblocked = 0; launch(work, two); block(); if (i) ready(); finish(); }", before=release)
    with started([([CLI, "run", app], on_simulator())], tmp_path, shim=False) as [process]:
        assert process.stdout.readline() == "ready\n"
        time.sleep(3.3)
        process.terminate()
        said = process.stderr.read()
    assert "[long-wait]" in said and "likely none is needed" in said and "never ends" not in said
