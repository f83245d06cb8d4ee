#include "core/rules/features.h"

#include "core/knowledge/toolkits.h"

#include <cuda.h>
#include <inttypes.h>

bool result_may_be_feature(int result) {
    return result == CUDA_ERROR_NOT_SUPPORTED || result == CUDA_ERROR_OPERATING_SYSTEM ||
           result == CUDA_ERROR_NOT_PERMITTED || result == CUDA_ERROR_PEER_ACCESS_UNSUPPORTED ||
           result == CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER || result == CUDA_ERROR_INVALID_DEVICE;
}

static Finding *missing(Arena *arena, const FeatureFacts *facts, const char *cause, const char *summary) {
    Finding *finding = finding_new(
        arena, CODE_FEATURE_MISSING, SEVERITY_ERROR,
        text_format(arena, "%s/%s", facts->feature ? facts->feature->key : facts->call.function, cause), "%s", summary);
    finding->when = WHEN_WORK_FAILS;
    finding->may_be_a_probe = true;
    finding_words(finding, "reason", facts->words);
    return finding;
}

static Finding *with_ways_round(Finding *finding, const FeatureFacts *facts) {
    const char *lead = finding->fixes.count ? "or " : "";
    if (facts->platform.wsl || facts->platform.jetson) {
        finding_text(finding, "system", facts->platform.wsl ? "WSL" : "Jetson");
    }
    if (facts->feature && facts->asker) {
        finding_fix(finding, "%smake %s do without it: %s", lead, facts->asker->name,
                    facts->asker->without[facts->feature->id]);
    } else if (facts->feature) {
        finding_fix(finding, "%s%s", lead, facts->feature->instead);
    }
    return finding;
}

static Finding *out_of_descriptors(Arena *arena, const FeatureFacts *facts) {
    Finding *finding = missing(arena, facts, "descriptors",
                               text_format(arena,
                                           "%s likely needs a file descriptor, and the process has used all %" PRIu64
                                           " that it may have",
                                           facts->call.function, facts->descriptor_limit));
    finding_fix(finding, "raise the limit: ulimit -n $(ulimit -Hn); or close what the program has left open");
    return finding;
}

static Finding *driver_too_old(Arena *arena, const FeatureFacts *facts, Version needed) {
    const Toolkit *toolkit = version_known(needed) ? toolkit_of(needed) : NULL;
    Finding *finding =
        missing(arena, facts, "driver",
                text_format(arena, "the driver, which is for CUDA %s, is too old for %s",
                            version_text(arena, facts->driver), toolkit ? facts->feature->name : facts->call.function));
    if (toolkit) {
        finding_fix(finding, "install driver %s or later, which is for CUDA %s", toolkit->driver,
                    version_text(arena, needed));
    } else {
        finding_fix(finding, "install the driver of the CUDA release that the program was built with, or a later one");
    }
    return toolkit ? with_ways_round(finding, facts) : finding;
}

static Finding *without_peer_access(Arena *arena, const FeatureFacts *facts) {
    Finding *finding = missing(arena, facts, "gpu",
                               text_format(arena, "GPU %d has no peer access to GPU %s", facts->ordinal,
                                           text_series(arena, facts->unreachable, "or")));
    finding_fact(finding, "shown",
                 "cudaDeviceCanAccessPeer gives 0; nvidia-smi topo -p2p r lists the pairs that have it");
    return with_ways_round(finding, facts);
}

static Finding *refused_feature(Arena *arena, const FeatureFacts *facts) {
    const Feature *feature = facts->feature;
    const char *gpu = facts->gpu.sm ? gpu_text(arena, facts->gpu) : "the GPU";
    Finding *finding = NULL;
    if (facts->attribute == 0) {
        finding = missing(arena, facts, "gpu", text_format(arena, "%s does not support %s here", gpu, feature->name));
    } else if (facts->lacks_imex_channel) {
        finding = missing(arena, facts, "imex", "fabric handles need an IMEX channel, and this process has none");
        finding_fact(finding, "channels", "none in /dev/nvidia-caps-imex-channels");
    } else if (facts->call.result == CUDA_ERROR_NOT_SUPPORTED) {
        finding =
            missing(arena, facts, "refused",
                    text_format(arena, "the driver refuses %s as %s asks for it", feature->name, facts->call.function));
    } else {
        return NULL;
    }
    if (facts->attribute >= 0) {
        finding_fact(finding, "shown", "the GPU's attribute %s is %d%s", feature->attribute_name, facts->attribute,
                     facts->attribute && !facts->lacks_imex_channel
                         ? ", so what it lacks is an option of this call, or this kind of memory"
                         : "");
    }
    return with_ways_round(finding, facts);
}

Finding *rule_missing_feature(Arena *arena, const FeatureFacts *facts) {
    int result = facts->call.result;
    Version needed = facts->feature ? facts->feature->first_cuda : (Version){0};
    bool is_too_old = version_known(facts->driver) && version_compare(facts->driver, needed) < 0;
    if (result == CUDA_ERROR_OPERATING_SYSTEM && facts->descriptor_limit) {
        return out_of_descriptors(arena, facts);
    }
    if (is_too_old || (result == CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER && version_known(facts->driver))) {
        return driver_too_old(arena, facts, is_too_old ? needed : (Version){0});
    }
    if (facts->is_its_own_peer) {
        Finding *finding =
            missing(arena, facts, "itself", text_format(arena, "GPU %d was given as its own peer", facts->ordinal));
        finding_fix(finding, "leave out the current GPU when you enable peer access");
        return finding;
    }
    if (result == CUDA_ERROR_PEER_ACCESS_UNSUPPORTED && facts->unreachable.count) {
        return without_peer_access(arena, facts);
    }
    return facts->feature ? refused_feature(arena, facts) : NULL;
}
