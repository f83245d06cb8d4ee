#include "shim/gather/hardware.h"

#include "core/base/clock.h"
#include "core/facts/devices.h"
#include "core/facts/gpu_users.h"
#include "shim/process/ask_driver.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MOST_GPUS = 64,
    THREAD_NAME_SIZE = 16
};

typedef struct {
    int domain;
    int bus;
    int device;
} PciAddress;

/* Noted while the GPUs are well, since a driver that has lost one or is aborting cannot be asked. */
static struct {
    atomic_bool is_claimed;
    atomic_bool is_written;
    uint64_t time;
    char thread_name[THREAD_NAME_SIZE + 1];
    int gpu_count;
    PciAddress gpus[MOST_GPUS];
} start;

/* An Xid gives the name that this thread has now. Bare system calls, as the thread must not be cancelled here. */
static void note_thread_name(void) {
    long file = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/comm", O_RDONLY | O_CLOEXEC);
    if (file >= 0) {
        syscall(SYS_read, file, start.thread_name, THREAD_NAME_SIZE);
        syscall(SYS_close, file);
    }
    start.thread_name[strcspn(start.thread_name, "\n")] = 0;
}

static bool ask_address(CUdevice device, PciAddress *address) {
    return DRIVER(cuDeviceGetAttribute, &address->domain, CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID, device) == CUDA_SUCCESS &&
           DRIVER(cuDeviceGetAttribute, &address->bus, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, device) == CUDA_SUCCESS &&
           DRIVER(cuDeviceGetAttribute, &address->device, CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID, device) == CUDA_SUCCESS;
}

void hardware_note_start(void) {
    if (atomic_exchange(&start.is_claimed, true)) {
        return;
    }
    int saved_errno = errno;
    start.time = clock_milliseconds();
    note_thread_name();
    int count = 0;
    DRIVER(cuDeviceGetCount, &count);
    while (start.gpu_count < count && start.gpu_count < MOST_GPUS &&
           ask_address(start.gpu_count, &start.gpus[start.gpu_count])) {
        start.gpu_count++;
    }
    start.is_written = true;
    errno = saved_errno;
}

const char *gpu_bus(Arena *arena, int ordinal) {
    if (!start.is_written || ordinal < 0 || ordinal >= start.gpu_count) {
        return NULL;
    }
    PciAddress address = start.gpus[ordinal];
    return bus_text(arena, address.domain, address.bus, address.device);
}

static void add_gpus(const Host *host, CrashScene *scene) {
    GpuList named = scene->result ? driver_gpus() : (GpuList){0};
    int active = scene->result && driver_current_context() ? driver_active_device() : -1;
    for (int i = 0; i < start.gpu_count; i++) {
        const char *bus = gpu_bus(host->arena, i);
        LIST_PUSH(host->arena, &scene->gpus,
                  (SceneGpu){.bus = bus,
                             .name = (size_t)i < named.count ? named.items[i].name : NULL,
                             .in_use = i == active || start.gpu_count == 1,
                             .off_the_bus = bus_has_lost(host, text_format(host->arena, "%s.0", bus))});
    }
}

CrashSigns crash_signs(Diagnosis *diagnosis, int result, uint64_t quiet_milliseconds) {
    Arena *arena = diagnosis->arena;
    Host host = {.arena = arena};
    CrashScene *scene = ARENA_NEW(arena, CrashScene);
    *scene = (CrashScene){.result = result,
                          .quiet_milliseconds = quiet_milliseconds,
                          .log = kernel_log_read(arena, NULL),
                          .pid = getpid(),
                          .pid_is_the_hosts = pids_are_the_hosts(arena)};
    const char *name = host_text(&host, "/proc/self/comm");
    LIST_PUSH(arena, &scene->names, name ? name : "");
    if (start.is_written) {
        LIST_PUSH(arena, &scene->names, start.thread_name);
        add_gpus(&host, scene);
    }
    XidBlame blame = blame_for_crash(arena, scene);
    return (CrashSigns){rule_hardware_fault(arena, scene, blame), blame.own};
}
