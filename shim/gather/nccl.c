/* NCCL's reason for a failure, and what on this machine bears on it. */
#include "core/rules/nccl.h"

#include "shim/gather/arguments.h"
#include "shim/gather/diagnosers.h"
#include "shim/process/ask_driver.h"
#include "shim/process/pointers.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <sys/resource.h>
#include <sys/statvfs.h>

static StringList interfaces_up(Arena *arena) {
    StringList names = {0};
    struct ifaddrs *all = NULL;
    for (const struct ifaddrs *one = getifaddrs(&all) == 0 ? all : NULL; one; one = one->ifa_next) {
        int family = one->ifa_addr ? one->ifa_addr->sa_family : AF_UNSPEC;
        if (one->ifa_flags & IFF_UP && (family == AF_INET || family == AF_INET6)) {
            strings_add_once(arena, &names, text_copy(arena, one->ifa_name));
        }
    }
    freeifaddrs(all);
    return names;
}

static int ranks_on_this_machine(void) {
    static const char *const names[] = {"LOCAL_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"};
    const char *const *name = ARRAY_FIND(known, names, getenv(*known));
    const char *text = name ? getenv(*name) : NULL;
    int count = text ? (int)strtol(text, NULL, 10) : 0;
    return count > 0 ? count : 0;
}

static bool repeats_a_device(const Call *call) {
    const uint64_t *count = call_argument(call, "count");
    const int *devices = count ? (const int *)*call_argument(call, "devices_pointer") : NULL;
    size_t readable =
        devices && (int)*count > 0 ? memory_view(devices, *count * sizeof *devices).size / sizeof *devices : 0;
    return FIND_AMONG(device, devices, readable,
                      FIND_AMONG(earlier, devices, (size_t)(device - devices), *earlier == *device));
}

const Finding *diagnose_nccl(Diagnosis *diagnosis, const Call *call) {
    if (call->function->api != API_NCCL) {
        return NULL;
    }
    struct statvfs shm = {0};
    struct rlimit locked = {RLIM_INFINITY, RLIM_INFINITY};
    statvfs("/dev/shm", &shm);
    getrlimit(RLIMIT_MEMLOCK, &locked);
    NcclFacts facts = {.call = call_as_failed(call),
                       .words = library_words(diagnosis, call),
                       .repeats_a_device = repeats_a_device(call),
                       .visible_gpus = (int)driver_gpus().count,
                       .local_ranks = ranks_on_this_machine(),
                       .visible_devices = getenv("CUDA_VISIBLE_DEVICES"),
                       .socket_interface = getenv("NCCL_SOCKET_IFNAME"),
                       .interfaces = interfaces_up(diagnosis->arena),
                       .shm_size = (uint64_t)shm.f_blocks * shm.f_frsize,
                       .shm_free = (uint64_t)shm.f_bavail * shm.f_frsize,
                       .locked_limit = locked.rlim_cur,
                       .in_pytorch = object_named(diagnosis_objects(diagnosis), "libc10_cuda.so")};
    if (nccl_lacked_memory(&facts) && !diagnosis->inner.finding) {
        return diagnose_as_cudas(diagnosis, call, CUDA_ERROR_OUT_OF_MEMORY, diagnose_memory);
    }
    return rule_nccl_failure(diagnosis->arena, &facts);
}
