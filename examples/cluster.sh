# shellcheck shell=bash
# Sourced by the MPI and Spark examples, in the project's root. Builds cudawhy, and makes an empty folder for the job.
# The launchers are real. The GPUs are simulated, so that one machine without any can stand for a cluster.

build=$(realpath --canonicalize-missing "${CUDAWHY_BUILD:-build}")
job=$build/examples/$1
scripts/install-packages --build-only "${@:2}"
scripts/build "$build" -DCUDAWHY_TESTS=ON >&2
rm -rf "$job"
mkdir -p "$job/logs"

# shellcheck disable=SC2034 # for the script that sources this
simulator=$build/sim:$build/sim/cudart-13.0

# Options for mpirun.
one_machine=(--oversubscribe --mca pml ob1 --mca btl "self,vader" --mca oob_tcp_if_include lo)
((EUID != 0)) || one_machine+=(--allow-run-as-root)

compile_for_h100() {
    "$(scripts/find-nvcc 13.0)" -gencode arch=compute_90,code=sm_90 -cudart shared "$@"
}

summarize_logs() {
    printf '\n$ cudawhy summarize logs\n'
    (cd "$job" && "$build/cudawhy" summarize logs) || (($? == 1))
}
