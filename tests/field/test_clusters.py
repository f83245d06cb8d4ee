"""The examples that run under real Open MPI and Spark. Their GPUs are simulated."""

import json
import re

from support import BUILD, ROOT, run
from support.logs import summarize


def run_example(name):
    example = run([ROOT / "examples" / name / "run"], shim=False, env={"CUDAWHY_BUILD": BUILD}, timeout=1800)
    assert example.returncode == 0 and "\n$ cudawhy summarize logs\n" in example.stdout, example
    return example, summarize(BUILD / "examples" / name / "logs")


def test_mpi_ranks_on_the_older_gpu_are_set_apart():
    example, summary = run_example("mpi")
    assert example.stderr.count("CUDA error: no kernel image") == 2, example
    facts = summary.only("no-kernel-image").facts
    assert facts["ranks"] == ["MPI rank 6", "MPI rank 7"]
    [apart] = facts["apart"]
    assert re.fullmatch(r"GPU .*Tesla T4.*; the 6 others have .*H100.*", apart)


def test_the_finding_names_the_executor_that_spark_blames():
    example, summary = run_example("spark")
    [executor] = re.findall(r"Lost task .* executor (\d+)\): java.lang.RuntimeException: out of memory", example.stdout)
    assert summary.only("out-of-memory").facts["ranks"] == [f"Spark executor {executor}"]
    assert summary.totals["failed"] == 1 and summary.totals["foreign_lines"] == 0


def test_inspections_through_mpirun_give_the_verdict_of_a_direct_one():
    example = run([ROOT / "examples/mpi/hang"], shim=False, env={"CUDAWHY_BUILD": BUILD}, timeout=1800)
    assert example.returncode == 0 and "rank 7 has made 41, and was last seen at ranks.c:" in example.stdout, example
    logs = BUILD / "examples/hang/logs"
    [direct] = [record for record in map(json.loads, (logs / "direct").read_text().splitlines()) if "code" in record]
    joined = summarize(logs / "inspections")
    assert joined.only("rank-behind").summary == direct["summary"] and direct["summary"].startswith("ranks 0 to 6 wait in")
    assert (joined.totals["inspected"], joined.totals["cut_lines"]) == (8, 0)
