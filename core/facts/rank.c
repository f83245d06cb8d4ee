#include "core/facts/rank.h"

#include "core/base/hash.h"

#include <limits.h>

enum {
    COMMAND_LINE_LIMIT = 1 << 20,
    /* A PySpark worker, its daemon, a wrapper script and the executor. */
    SPARK_GENERATIONS = 4
};

typedef struct {
    const char *title;
    const char *variable;
    const char *sign;       /* a variable that must be set too, or NULL */
    const char *size;       /* these variables may be NULL too: how many ranks there are, */
    const char *local_size; /* how many of them on this host, */
    const char *hosts;      /* and on how many hosts */
} Launcher;

/* Launchers nest, as torchrun does inside srun inside a pod, so the innermost comes first. */
static const Launcher launchers[] = {
    {"torchrun rank", "RANK", "TORCHELASTIC_RUN_ID", "WORLD_SIZE", "LOCAL_WORLD_SIZE", "GROUP_WORLD_SIZE"},
    {"Spark executor", "SPARK_EXECUTOR_ID", .sign = NULL},
    {"rank", "RANK", "WORLD_SIZE", "WORLD_SIZE", "LOCAL_WORLD_SIZE", NULL},
    {"MPI rank", "OMPI_COMM_WORLD_RANK", NULL, "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE",
     "OMPI_MCA_orte_num_nodes"},
    {"MPI rank", "MV2_COMM_WORLD_RANK", NULL, "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_SIZE", NULL},
    {"MPI rank", "PMIX_RANK", NULL, "SLURM_STEP_NUM_TASKS", NULL, "SLURM_STEP_NUM_NODES"},
    {"MPI rank", "PMI_RANK", NULL, "PMI_SIZE", "MPI_LOCALNRANKS", "SLURM_STEP_NUM_NODES"},
    {"Slurm task", "SLURM_PROCID", NULL, "SLURM_STEP_NUM_TASKS", NULL, "SLURM_STEP_NUM_NODES"},
    {"pod", "POD_NAME", .sign = "KUBERNETES_SERVICE_HOST"},
    {"pod", "HOSTNAME", .sign = "KUBERNETES_SERVICE_HOST"},
};

static bool may_be_under_spark(const Host *host) {
    return LIST_FIND(entry, host->environment, text_starts_with(*entry, "SPARK_"));
}

static const char *executor_id_of(const Host *host, const char *process) {
    static const char option[] = "\0--executor-id";
    Bytes words = host_bytes(host, text_format(host->arena, "/proc/%s/cmdline", process), COMMAND_LINE_LIMIT);
    Bytes rest = bytes_find(words, bytes_of_string("CoarseGrainedExecutorBackend"));
    return bytes_string(bytes_find(rest, bytes_of(option, sizeof option)), sizeof option);
}

/* Outside Kubernetes, Spark tells an executor its number only on its command line. */
static const char *spark_executor(const Host *host) {
    const char *process = may_be_under_spark(host) ? host->process : NULL;
    for (int generation = 0; process && generation < SPARK_GENERATIONS; generation++) {
        const char *id = executor_id_of(host, process);
        if (id) {
            return text_format(host->arena, "Spark executor %s", id);
        }
        const char *status = host_text(host, text_format(host->arena, "/proc/%s/status", process));
        process = labelled_value(host->arena, status, "PPid:");
    }
    return NULL;
}

static const char *launched_as(const Host *host, const Launcher *launcher) {
    const char *value = host_variable(host, launcher->variable);
    value = value ? text_trim(host->arena, value) : "";
    /* PyTorch scripts set RANK=-1 to mean that they are not distributed. */
    bool applies = *value && *value != '-' && (!launcher->sign || host_variable(host, launcher->sign));
    return applies ? text_format(host->arena, "%s %s", launcher->title, value) : NULL;
}

const char *process_rank(const Host *host) {
    const char *rank = launched_as(host, &launchers[0]);
    rank = rank ? rank : spark_executor(host);
    for (size_t i = 1; !rank && i < COUNT_OF(launchers); i++) {
        rank = launched_as(host, &launchers[i]);
    }
    return rank;
}

/* 0 unless it is a positive number. */
static int number_in(const Host *host, const char *variable) {
    const char *value = variable ? host_variable(host, variable) : NULL;
    long number = value ? strtol(value, NULL, 10) : 0;
    return number > 0 && number < INT_MAX ? (int)number : 0;
}

static uint64_t job_of(const Host *host, int size) {
    static const char *const names[] = {"TORCHELASTIC_RUN_ID", "MASTER_ADDR",  "MASTER_PORT",
                                        "PMIX_NAMESPACE",      "SLURM_JOB_ID", "SLURM_STEP_ID"};
    uint64_t job = hash_add(0, &size, sizeof size);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *value = host_variable(host, names[i]);
        job = value ? hash_add(job, value, strlen(value) + 1) : job;
    }
    return job;
}

JobPlace process_job_place(const Host *host) {
    const Launcher *launcher = ARRAY_FIND(known, launchers, number_in(host, known->size) && launched_as(host, known));
    JobPlace place = {0};
    if (launcher) {
        int size = number_in(host, launcher->size);
        int hosts = number_in(host, launcher->local_size) == size ? 1 : number_in(host, launcher->hosts);
        place = (JobPlace){job_of(host, size), number_in(host, launcher->variable), size, hosts};
    }
    const char *interface = host_variable(host, "NCCL_SOCKET_IFNAME");
    place.hosts = interface && text_has_word("lo =lo", interface) ? 1 : place.hosts;
    return place;
}
