"""What the shim logs of a process's place in a job, and of its machine."""

import os

import pytest
from support import SIMULATOR, compile_c, cuda_include, run, simulated
from support.logs import summarize

ALLOCATE = """
#include <cuda_runtime_api.h>
#include <stdlib.h>
int main(int argc, char **argv) {
    void *memory;
    return (argc > 2 && cudaSetDevice(atoi(argv[2]))) || cudaMalloc(&memory, (size_t)atoi(argv[1]) << 30);
}
"""
LAUNCHER_PREFIXES = ("RANK", "TORCHELASTIC", "SPARK_", "OMPI_", "MV2_", "PMI", "SLURM_", "KUBERNETES_", "POD_")
NO_LAUNCHER = {name: None for name in os.environ if name.startswith(LAUNCHER_PREFIXES)}
POD = {"KUBERNETES_SERVICE_HOST": "kubernetes", "HOSTNAME": "train-0"}


@pytest.fixture(scope="module", name="allocate")
def allocate_program(tmp_path_factory):
    return compile_c(ALLOCATE, tmp_path_factory.mktemp("ranks") / "allocate", f"-I{cuda_include()}",
                     SIMULATOR / "cudart-13.0/libcudart.so.13", f"-Wl,-rpath-link,{SIMULATOR}")


@pytest.mark.parametrize("variables, rank", [
    ({}, None),
    ({"RANK": "captain", "HOSTNAME": "laptop", "SLURM_PROCID": ""}, None),
    ({"SLURM_PROCID": "12"}, "Slurm task 12"),
    ({"OMPI_COMM_WORLD_RANK": "3", "SLURM_PROCID": "0"}, "MPI rank 3"),
    ({"PMI_RANK": " 4\r"}, "MPI rank 4"),
    ({"RANK": "-1", "WORLD_SIZE": "1", "SLURM_PROCID": "3"}, "Slurm task 3"),
    ({"PMIX_RANK": "5"}, "MPI rank 5"),
    ({"RANK": "6", "WORLD_SIZE": "8", **POD}, "rank 6"),
    ({"RANK": "7", "WORLD_SIZE": "8", "TORCHELASTIC_RUN_ID": "none", "SLURM_PROCID": "0"}, "torchrun rank 7"),
    ({"SPARK_EXECUTOR_ID": "2", **POD}, "Spark executor 2"),
    (POD, "pod train-0"),
    ({"POD_NAME": "train-1", **POD}, "pod train-1"),
])
def test_the_innermost_launcher_names_the_process(allocate, variables, rank):
    assert run([allocate, 500], env={**simulated(), **NO_LAUNCHER, **variables}).only("out-of-memory").get("rank") == rank


def test_a_child_of_a_spark_executor_has_its_number(allocate):
    executor = ["sh", "-c", f"{allocate} 500; exit", "org.apache.spark.executor.CoarseGrainedExecutorBackend",
                "--executor-id", "17", "--cores", "1"]
    result = run(executor, env={**simulated(), **NO_LAUNCHER, "SPARK_USER": "etl", "SLURM_PROCID": "0"})
    assert result.only("out-of-memory").rank == "Spark executor 17"


def test_text_shows_the_rank_too(allocate):
    result = run([allocate, 500], env={**simulated(), **NO_LAUNCHER, "SLURM_PROCID": "3", "CUDAWHY_FORMAT": "text"})
    assert "  process:  Slurm task 3, pid " in result.log


def test_a_healthy_process_logs_its_machine_only_when_asked(allocate):
    assert run([allocate, 1], env=simulated()).log == ""
    records = run([allocate, 1], env={**simulated(driver=13020), "CUDAWHY_LEVEL": "note"}).records
    [machine] = [record["machine"] for record in records if record["kind"] == "machine"]
    assert "H100" in machine["gpu"] and machine["cuda"] == "13.2" and machine["kernel"] == os.uname().release


def test_summarize_tells_from_the_shims_logs_which_gpu_fails(allocate, tmp_path):
    for rank, gpu in enumerate(["H100,90,81559", "T4,75,15360", "H100,90,81559", "T4,75,15360", "H100,90,81559"]):
        run([allocate, 20 + rank], env={**simulated(gpus=[gpu]), **NO_LAUNCHER, "SLURM_PROCID": rank,
                                        "CUDAWHY_LEVEL": "note", "CUDAWHY_LOG": tmp_path / "%h-%p.json"})
    result = summarize(tmp_path)
    facts = result.only("out-of-memory").facts
    assert facts["ranks"] == ["Slurm task 1", "Slurm task 3"]
    [apart] = facts["apart"]
    theirs, others = apart.split("; the 3 others have ")
    assert "T4" in theirs and "H100" in others
    assert (result.totals["processes"], result.totals["cut_lines"], result.totals["foreign_lines"]) == (5, 0, 0)


def test_ranks_that_each_ask_for_another_absent_gpu_share_a_cause(allocate, tmp_path):
    for rank in range(4):
        run([allocate, 1, rank], env={**simulated(), **NO_LAUNCHER, "SLURM_PROCID": rank, "CUDAWHY_LOG": tmp_path / "%p"})
    assert summarize(tmp_path).only("bad-ordinal").facts["ranks"] == ["Slurm task 1", "Slurm task 2", "Slurm task 3"]
