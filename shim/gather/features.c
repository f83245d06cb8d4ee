/* Calls that the GPU, the driver or the system cannot serve. */
#include "core/rules/features.h"

#include "core/facts/file.h"
#include "shim/gather/diagnosers.h"
#include "shim/process/ask_driver.h"
#include "shim/process/pointers.h"
#include "shim/process/thread.h"
#include "shim/process/unwinder.h"
#include "shim/record/words.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

static const Feature *feature_asked_for(const Call *call) {
    const uint64_t *flags = call_argument(call, "flags");
    const uint64_t *address = call_argument(call, "properties");
    /* The properties of a pool start in the same way. */
    CUmemAllocationProp properties;
    if (address && memory_read((const void *)*address, &properties, sizeof properties) &&
        properties.requestedHandleTypes & CU_MEM_HANDLE_TYPE_FABRIC) {
        return feature_of(FEATURE_FABRIC);
    }
    if (flags && *flags & CU_MEMHOSTREGISTER_READ_ONLY) {
        return feature_of(FEATURE_READ_ONLY_REGISTERING);
    }
    return call->result == CUDA_ERROR_PEER_ACCESS_UNSUPPORTED ? feature_of(FEATURE_PEER_ACCESS)
                                                              : feature_needed_by(call->function->name);
}

static const Package *asker_on_stack(Diagnosis *diagnosis, FeatureId feature) {
    Trace trace = unwind_stack();
    for (size_t i = 0; i < trace.count; i++) {
        const Object *object = diagnosis_object_at(diagnosis, trace.frames[i]);
        if (object && package_of(object->path)->without[feature]) {
            return package_of(object->path);
        }
    }
    return NULL;
}

static StringList gpus_out_of_reach(Arena *arena, int own) {
    StringList numbers = {0};
    for (int other = 0, can = 1; other < (int)driver_gpus().count; other++) {
        if (other != own && DRIVER(cuDeviceCanAccessPeer, &can, own, other) == CUDA_SUCCESS && !can) {
            LIST_PUSH(arena, &numbers, text_format(arena, "%d", other));
        }
    }
    return numbers;
}

static uint64_t descriptor_limit_if_reached(void) {
    struct rlimit limit;
    int spare = open("/", O_PATH | O_CLOEXEC);
    if (spare >= 0) {
        close(spare);
    }
    return spare < 0 && errno == EMFILE && getrlimit(RLIMIT_NOFILE, &limit) == 0 ? limit.rlim_cur : 0;
}

const Finding *diagnose_feature(Diagnosis *diagnosis, const Call *call) {
    if (!call_is_cudas(call) || !result_may_be_feature(call->result) || !driver_initialised_by()) {
        return NULL;
    }
    Arena *arena = diagnosis->arena;
    Host host = host_of_this_process(arena);
    FeatureFacts facts = {.call = call_as_failed(call),
                          .feature = feature_asked_for(call),
                          .words = driver_words(diagnosis, call),
                          .gpu = driver_platform(arena).gpu,
                          .ordinal = driver_active_device(),
                          .driver = driver_version(),
                          .platform = platform_detect(&host),
                          .attribute = -1,
                          .descriptor_limit = descriptor_limit_if_reached()};
    const Feature *feature = facts.feature;
    facts.call.function = this_thread.outermost->function->name;
    const uint64_t *peer = call_argument(call, "peer");
    facts.is_its_own_peer = peer && *peer == (uintptr_t)driver_current_context();
    if (feature) {
        int value = 0;
        bool is_told = feature->attribute &&
                       DRIVER(cuDeviceGetAttribute, &value, feature->attribute, facts.ordinal) == CUDA_SUCCESS;
        facts.attribute = is_told ? value : -1;
        facts.asker = asker_on_stack(diagnosis, feature->id);
        facts.unreachable =
            feature->id == FEATURE_PEER_ACCESS ? gpus_out_of_reach(arena, facts.ordinal) : (StringList){0};
        facts.lacks_imex_channel =
            feature->id == FEATURE_FABRIC && !folder_names(arena, "/dev/nvidia-caps-imex-channels", NULL).count;
    }
    return rule_missing_feature(arena, &facts);
}
