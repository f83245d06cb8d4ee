"""Which rank holds the others up, on one host and from the records of many."""

import itertools
import json
import os
import random
import signal

import pytest
from support import cudawhy, simulated
from support.hanging import RANKS_SOURCE, ranks_program
from support.jobs import await_ready, inspect, inspect_until, marked, ranks_of, records_of, started
from support.logs import lines, summarize

NOT_ON_ONE_HOST = {"LOCAL_WORLD_SIZE": None}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return ranks_program(tmp_path_factory.mktemp("ranks"))


@pytest.fixture
def job(program, tmp_path):
    def start(mistake, size=4, **env):
        return started(ranks_of([program, mistake], size, {**simulated(), "NCCL_SOCKET_IFNAME": None, **env}, tmp_path), tmp_path)

    return start


def verdict(ranks, summary, after=1):
    wanted = marked(RANKS_SOURCE, summary)
    result = inspect_until(lambda seen: [finding.summary for finding in seen.findings] == [wanted], "--after", after, ranks[0])
    assert [finding.summary for finding in result.findings] == [wanted], result
    return result


ASLEEP = "ranks 0 to 2 wait in all-reduce 42 at {reduce}; rank 3 has made 41, and was last seen at {load}"


@pytest.mark.parametrize("mistake, code, at_fault, summary", [
    ("asleep", "rank-behind", ["3"], ASLEEP),
    ("graph", "rank-behind", ["3"], ("ranks 0 to 2 wait in all-reduce 52 of a graph captured at {reduce}; rank 3 has made 51, "
                                     "and was last seen at {finish}")),
    ("chain", "rank-behind", ["3"], "ranks 0 and 1 wait in all-reduce 42 at {reduce}; rank 3 has made 41, and was last seen at {finish}"),
    ("kind", "ranks-disagree", ["3"], ("as collective 42, ranks 0 to 2 made an all-reduce of 1,024 float32 at {reduce}, but rank 3 "
                                       "made an all-gather of 256 float32 at {gather}")),
    ("size", "ranks-disagree", ["3"], ("as collective 42, ranks 0 to 2 made an all-reduce of 1,024 float32 at {reduce}, but rank 3 "
                                       "made an all-reduce of 1,048,576 float32 at {reduce}")),
    ("order", "ranks-disagree", None, "the ranks wait for each other in different communicators"),
    ("dead", "rank-missing", ["3"], "ranks 0 to 2 wait in all-reduce 42 at {reduce}; rank 3 has exited"),
    ("closed", "rank-missing", ["3"], ("ranks 0 to 2 wait in all-reduce 42 at {reduce}; rank 3 has made 41, and then closed the "
                                       "communicator at {close}")),
    ("late", "rank-missing", ["3"], ("ranks 0 to 2 wait in NCCL's set-up at {join}; rank 3 has not joined it, and was last seen at "
                                     "{allocate}")),
    ("split", "rank-missing", ["3"], ("ranks 0 to 2 wait in NCCL's set-up at {split}; rank 3 has not joined it, and was last seen at "
                                      "{finish}")),
], ids=lambda value: value if isinstance(value, str) and " " not in value else "")
def test_the_guilty_rank_is_named_and_summarize_agrees(job, mistake, code, at_fault, summary):
    with job(mistake) as ranks:
        result = verdict(ranks, summary)
    finding = result.only(code)
    assert (result.returncode, finding.severity, finding.facts.get("at fault")) == (1, "error", at_fault)
    joined = summarize("-", stdin=result.stdout)
    assert (joined.returncode, joined.only(code).text) == (1, finding.text)


def test_ranks_that_disagree_about_their_number(job):
    with job("count") as ranks:
        finding = verdict(ranks[3:], "NCCL's set-up cannot end, as its ranks disagree about how many they are").findings[0]
    assert "as rank 3 of 5" in finding.text


def test_a_stopped_rank_is_named_and_its_fix_works(job):
    with job("none") as ranks:
        await_ready(*ranks)
        os.kill(ranks[2].pid, signal.SIGSTOP)
        finding = inspect_until(lambda seen: seen.codes, "--after", 1, ranks[0]).only("rank-behind")
        assert "rank 2 is stopped" in finding.summary and finding.fixes[0].endswith(f"kill -CONT {ranks[2].pid}")
        os.kill(ranks[2].pid, signal.SIGCONT)
        assert inspect_until(lambda seen: not seen.codes, "--after", 1, ranks[0]).codes == []


def test_a_short_wait_is_described_and_is_no_finding(job):
    with job("asleep") as ranks:
        result = inspect_until(lambda seen: records_of(seen, "inspection")[0]["remarks"], ranks[0])
        screen = cudawhy("inspect", ranks[0].pid)
    assert (result.codes, result.returncode, screen.returncode) == ([], 0, 0)
    assert f"For now, {marked(RANKS_SOURCE, ASLEEP)}." in screen.stdout and "stuck" not in screen.stdout


def test_a_healthy_job_gets_no_finding(job):
    with job("none") as ranks:
        await_ready(*ranks)
        results = [inspect(*ranks) for _ in range(30)]
    assert [str(result) for result in results if result.codes or result.returncode] == []
    assert records_of(results[-1], "communicator")[0]["made"] > records_of(results[0], "communicator")[0]["made"]


def test_a_rank_is_not_called_dead_if_it_may_be_on_another_host(job):
    with job("dead", **NOT_ON_ONE_HOST) as ranks:
        result = verdict(ranks, "ranks 0 to 2 wait in all-reduce 42 at {reduce}; rank 3 has exited, or runs on a host that was not inspected")
    assert "summarize -" in result.findings[0].fixes[0]


def test_ranks_on_a_host_that_was_not_inspected_are_not_blamed(job):
    with job("dead", **NOT_ON_ONE_HOST, GROUP_WORLD_SIZE=2) as ranks:
        finding = inspect_until(lambda seen: seen.codes, "--after", 1, ranks[0]).findings[0]
    assert finding.code == "long-wait" and "1 of the communicator's 4 ranks was not seen" in finding.facts["nccl"]


def test_a_rank_without_the_shim_is_not_called_dead(program, tmp_path):
    commands = ranks_of([program, "asleep"], 3, simulated(), tmp_path)
    commands[2][1]["LD_PRELOAD"] = None
    with started(commands, tmp_path) as ranks:
        result = inspect_until(lambda seen: seen.codes, "--after", 1, ranks[0])
    assert set(result.codes) == {"long-wait"}, result


@pytest.fixture(scope="module")
def inspections(program, tmp_path_factory):
    """Two, of eight ranks on two hosts, the last of them asleep."""
    folder = tmp_path_factory.mktemp("asleep")
    env = {**simulated(), **NOT_ON_ONE_HOST, "GROUP_WORLD_SIZE": 2, "NCCL_SOCKET_IFNAME": None}
    with started(ranks_of([program, "asleep"], 8, env, folder), folder) as ranks:
        return [verdict(ranks, ASLEEP.replace("0 to 2", "0 to 6").replace("rank 3", "rank 7")) for _ in range(2)]


@pytest.fixture
def inspection(inspections):
    return inspections[0]


def as_host(inspection, host, ranks, time="2025-03-01T10:00:00.000Z"):
    """What the inspection would be on a host that has only those ranks."""
    pids = {record["pid"] for record in records_of(inspection, "process") if record["job"]["rank"] in ranks and record["job"]["size"] == 8}
    own = [record for record in inspection.records if record.get("kind") in ("process", "communicator") and record["pid"] in pids]
    last = {**records_of(inspection, "inspection")[0], "records": len(own), "view": host, "time": time}
    return lines(*({**record, "inspection": host + time, "host": host} for record in [*own, last]))


def test_the_hosts_records_are_joined(inspection):
    text = as_host(inspection, "node1", range(4)) + as_host(inspection, "node2", range(4, 8))
    finding = summarize("-", stdin=text * 2).only("rank-behind")
    assert finding.summary == inspection.findings[0].summary and finding.facts["culprit"][0].endswith(" on node2")
    assert cudawhy("summarize", "-", stdin=text).stdout.startswith("Inspected 8 processes on 2 hosts: 7 in a wait")


def test_a_rank_has_exited_only_once_every_host_is_inspected(inspection):
    first = as_host(inspection, "node1", range(4))
    assert set(summarize("-", stdin=first).codes) == {"long-wait"}
    earlier = as_host(inspection, "node2", range(4, 8), "2025-03-01T09:00:00.000Z")
    result = summarize("-", stdin=earlier + first + as_host(inspection, "node2", range(4, 7)))
    assert result.only("rank-missing").summary.endswith("; rank 7 has exited")


def test_a_host_with_none_of_the_jobs_processes_may_not_be_one_of_its_hosts(inspection):
    result = summarize("-", stdin=as_host(inspection, "node1", range(4)) + as_host(inspection, "login", []))
    assert result.only("rank-missing").summary.endswith("ranks 4 to 7 have exited, or run on a host that was not inspected")


def test_a_lost_record_is_not_taken_for_a_dead_rank(inspection):
    second = as_host(inspection, "node2", range(4, 8)).splitlines(keepends=True)
    kept = [line for line in second if json.loads(line).get("rank") not in (7, "torchrun rank 7")]
    result = summarize("-", stdin=as_host(inspection, "node1", range(4)) + "".join(kept))
    assert result.returncode == 2 and "some records from node2 were lost" in result.stderr
    assert not [finding for finding in result.findings if finding.summary.endswith("has exited")]


@pytest.mark.parametrize("seed", range(40))
def test_lines_that_a_launcher_has_cut_and_mixed_are_mended(inspections, seed):
    """The second stream is cut at a place that moves through a whole seal and its newline."""
    chance = random.Random(seed)
    inspection, again = inspections
    first, second = inspection.stdout, again.stdout
    cuts = [(first, sorted({0, len(first), *range(chance.randrange(1500, 4000), len(first) - 1500, 2500)})),
            (second, [0, second.index("\n", 3000) + 1 - seed, len(second)])]
    blocks = [[text[start:end] for start, end in itertools.pairwise(places)] for text, places in cuts]
    mixed = ""
    while blocks := [stream for stream in blocks if stream]:
        mixed += chance.choice(blocks).pop(0)
    result = summarize("-", stdin=mixed)
    assert (result.totals["cut_lines"], result.totals["foreign_lines"]) == (0, 0)
    assert (result.returncode, result.only("rank-behind").summary) == (1, inspection.findings[0].summary)


def test_as_a_launchers_task_it_leaves_the_exit_status_to_summarize(job):
    with job("dead") as ranks:
        verdict(ranks, "ranks 0 to 2 wait in all-reduce 42 at {reduce}; rank 3 has exited")
        result = inspect("--after", 1, ranks[0], env={"OMPI_COMM_WORLD_RANK": 0, "OMPI_COMM_WORLD_SIZE": 2})
    assert (result.returncode, summarize("-", stdin=result.stdout).returncode) == (0, 1)


def test_another_job_without_the_shim_does_not_hide_that_a_rank_has_exited(job, program, tmp_path_factory):
    folder = tmp_path_factory.mktemp("other")
    with started(ranks_of([program, "none"], 1, simulated(), folder), folder, shim=False) as other, job("dead") as ranks:
        await_ready(*other)
        verdict(ranks, "ranks 0 to 2 wait in all-reduce 42 at {reduce}; rank 3 has exited")
