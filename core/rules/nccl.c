#include "core/rules/nccl.h"

enum {
    CUDA_FAILED = 1,
    SYSTEM_ERROR,
    INTERNAL_ERROR,
    INVALID_ARGUMENT,
    INVALID_USAGE,
    REMOTE_ERROR
};

enum {
    SMALL_SHM = 256 << 20,
    FULL_SHM = 64 << 20
};

static Finding *nccl_finding(Arena *arena, const NcclFacts *facts, Code code, const char *cause, const char *summary) {
    Finding *finding = finding_new(arena, code, SEVERITY_ERROR, cause, "%s", summary);
    finding->when = WHEN_WORK_FAILS;
    finding_words(finding, "reason", facts->words);
    return finding;
}

static Finding *shared_gpu(Arena *arena, const NcclFacts *facts) {
    Finding *finding = nccl_finding(arena, facts, CODE_NCCL_SHARED_GPU, NULL,
                                    "two ranks are on the same GPU, and NCCL needs one for each");
    int gpus = facts->visible_gpus;
    if (gpus) {
        finding_fact(finding, "gpus", "this process sees %s%s%s%s", text_count(arena, (size_t)gpus, "GPU"),
                     facts->visible_devices ? ", with CUDA_VISIBLE_DEVICES=" : "",
                     facts->visible_devices ? facts->visible_devices : "",
                     facts->local_ranks ? text_format(arena, "; the machine has %s",
                                                      text_count(arena, (size_t)facts->local_ranks, "rank"))
                                        : "");
    }
    bool has_too_few = gpus && (gpus == 1 || facts->local_ranks > gpus);
    if (!has_too_few) {
        finding_fix(finding, "have each rank choose its own GPU first: %s",
                    facts->in_pytorch ? "torch.cuda.set_device(int(os.environ[\"LOCAL_RANK\"]))"
                                      : "cudaSetDevice with its number on this machine");
        return finding;
    }
    if (facts->visible_devices) {
        finding_fix(finding, "if the machine has more GPUs, list one for each rank in CUDA_VISIBLE_DEVICES");
    }
    finding_fix(finding, "%sstart at most %s on this machine%s", facts->visible_devices ? "or " : "",
                text_count(arena, (size_t)gpus, "rank"),
                facts->in_pytorch ? text_format(arena, ": torchrun --nproc-per-node=%d", gpus) : "");
    if (facts->in_pytorch) {
        finding_fix(finding, "or, to try the program on fewer GPUs, use the \"gloo\" backend");
    }
    return finding;
}

static void add_interfaces(Finding *finding, const NcclFacts *facts) {
    finding_fact(finding, "network", "up here: %s",
                 facts->interfaces.count ? text_series(finding->arena, facts->interfaces, "and") : "none");
}

static Finding *no_interface(Arena *arena, const NcclFacts *facts) {
    const char *setting = facts->socket_interface;
    Finding *finding = nccl_finding(
        arena, facts, CODE_NCCL_NETWORK, "interface",
        setting ? text_format(arena, "NCCL_SOCKET_IFNAME=%s leaves NCCL no network interface that is up", setting)
                : "NCCL finds no network interface that it can use");
    add_interfaces(finding, facts);
    StringList outward =
        LIST_FILTER(arena, name, facts->interfaces, !text_matches("lo docker* br-* veth* virbr*", *name));
    if (outward.count) {
        finding_fix(finding, "name the one that reaches the other machines, such as: export NCCL_SOCKET_IFNAME=%s",
                    text_shell_quote(arena, outward.items[0]));
    }
    if (strings_contain(facts->interfaces, "lo")) {
        finding_fix(finding, "if all the ranks are on this machine: export NCCL_SOCKET_IFNAME=lo");
    } else {
        finding_fix(finding, "bring an interface up; for ranks on one machine this will do: ip link set lo up");
    }
    return finding;
}

static Finding *peer_is_gone(Arena *arena, const NcclFacts *facts) {
    Finding *finding = nccl_finding(arena, facts, CODE_NCCL_NETWORK, "closed",
                                    "another rank closed its connection, likely because it failed or ended first");
    finding_fix(finding, "read the output of the rank that ended first; if it printed no error, check whether it was "
                         "killed, as for lack of host memory");
    return finding;
}

static Finding *peer_is_unreachable(Arena *arena, const NcclFacts *facts) {
    bool is_refused = strstr(facts->words, "Connection refused");
    Finding *finding = nccl_finding(arena, facts, CODE_NCCL_NETWORK, "unreachable",
                                    is_refused ? "NCCL cannot reach another rank: its address refuses the connection"
                                               : "NCCL cannot reach another rank over the network");
    add_interfaces(finding, facts);
    if (is_refused) {
        finding_fix(finding, "check that the rank at that address is still running; rank 0 must outlive the set-up");
    }
    finding_fix(finding,
                "if that address is on a network that the machines do not share, set NCCL_SOCKET_IFNAME on each "
                "to an interface of one that they do%s",
                facts->socket_interface ? text_format(arena, "; it is now %s", facts->socket_interface) : "");
    finding_fix(finding, "let the machines reach each other on every TCP port, as NCCL chooses its own");
    return finding;
}

static Finding *cannot_lock(Arena *arena, const NcclFacts *facts) {
    if (facts->locked_limit == UINT64_MAX || !strstr(facts->words, "Cannot allocate memory")) {
        return NULL;
    }
    Finding *finding = nccl_finding(
        arena, facts, CODE_NCCL_NETWORK, "locked",
        text_format(arena, "NCCL cannot use InfiniBand, likely because the process may lock only %s of memory",
                    text_size(arena, facts->locked_limit)));
    finding_fix(finding, "raise the limit: ulimit -l unlimited; with Docker, add --ulimit memlock=-1");
    return finding;
}

/* Older releases do not give the system's error. */
static Finding *no_shared_memory(Arena *arena, const NcclFacts *facts) {
    bool is_sure = strstr(facts->words, "No space left");
    bool is_small = facts->shm_size <= SMALL_SHM;
    if (!facts->shm_size ||
        (!is_sure && (strstr(facts->words, "error") || (!is_small && facts->shm_free >= FULL_SHM)))) {
        return NULL;
    }
    Finding *finding = nccl_finding(arena, facts, CODE_SHM_TOO_SMALL, is_small ? "small" : "full",
                                    text_format(arena, "NCCL %sfailed because /dev/shm is %s", is_sure ? "" : "likely ",
                                                is_small ? "too small" : "full"));
    finding_fact(finding, "shm", "%s, of which %s is free", text_size(arena, facts->shm_size),
                 text_size(arena, facts->shm_free));
    if (!is_small) {
        finding_fix(finding, "remove what ended jobs left there; see: ls -lS /dev/shm");
    }
    finding_fix(finding, "with Docker or Podman, add --shm-size=1g or more; in Kubernetes, mount an emptyDir with "
                         "'medium: Memory' at /dev/shm");
    finding_fix(finding, "or do without it, more slowly: export NCCL_SHM_DISABLE=1");
    return finding;
}

static Finding *bad_argument(Arena *arena, const NcclFacts *facts) {
    /* The end of a group gives the error of a call in it again. */
    Finding *finding =
        nccl_finding(arena, facts, CODE_BAD_ARGUMENT, text_format(arena, "%s/nccl", facts->call.function),
                     text_format(arena, "NCCL refused an argument of %s", facts->call.function));
    finding->once_per = facts->words;
    finding_fix(finding, "correct what the reason names%s",
                strstr(facts->words, "rank") || strstr(facts->words, "root") ? "; ranks count from 0" : "");
    return finding;
}

#define GIVES(result) (1U << (result))
#define NETWORK (GIVES(SYSTEM_ERROR) | GIVES(REMOTE_ERROR))

/* The result must fit too, as the warning may be an old one. */
static const struct {
    const char *phrases; /* separated by bars */
    unsigned results;
    Finding *(*rule)(Arena *arena, const NcclFacts *facts);
} readings[] = {
    {"duplicate GPU|using the same GPU", GIVES(INVALID_USAGE) | GIVES(INVALID_ARGUMENT), shared_gpu},
    {"no socket interface found|no interface found|no usable listening interface",
     GIVES(SYSTEM_ERROR) | GIVES(INTERNAL_ERROR) | GIVES(INVALID_USAGE), no_interface},
    {"connection closed by|connection reset by|broken pipe", NETWORK, peer_is_gone},
    {"connect to|connection refused|no route to host|network is unreachable|connection timed out", NETWORK,
     peer_is_unreachable},
    {"ibv_reg_mr|ibv_create_qp|ibv_create_cq", GIVES(SYSTEM_ERROR), cannot_lock},
    {"while creating shared memory|to create shared memory|failed to extend /dev/shm", GIVES(SYSTEM_ERROR),
     no_shared_memory},
    {"invalid|argument is NULL|is not a valid pointer", GIVES(INVALID_ARGUMENT), bad_argument},
};

Finding *rule_nccl_failure(Arena *arena, const NcclFacts *facts) {
    int result = facts->call.result;
    if (facts->repeats_a_device && result == INVALID_USAGE) {
        Finding *finding = finding_new(arena, CODE_NCCL_SHARED_GPU, SEVERITY_ERROR, "list",
                                       "the list given to ncclCommInitAll has the same GPU twice");
        finding_fix(finding, "list each GPU once; NCCL needs one for each rank");
        return finding;
    }
    const char *words = facts->words && result > 0 && result <= REMOTE_ERROR ? text_lower(arena, facts->words) : NULL;
    for (size_t i = 0; words && i < COUNT_OF(readings); i++) {
        StringList phrases = text_split(arena, text_lower(arena, readings[i].phrases), "|");
        if (readings[i].results & GIVES(result) && LIST_FIND(phrase, phrases, strstr(words, *phrase))) {
            return readings[i].rule(arena, facts);
        }
    }
    return NULL;
}

bool nccl_lacked_memory(const NcclFacts *facts) {
    return facts->call.result == CUDA_FAILED && facts->words && strstr(facts->words, "out of memory");
}
