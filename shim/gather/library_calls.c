/* Failed calls of NVIDIA's libraries. */
#include "core/rules/library_calls.h"

#include "core/rules/crash.h"
#include "shim/deliver/deliver.h"
#include "shim/gather/arguments.h"
#include "shim/gather/diagnosers.h"
#include "shim/gather/process_loader.h"
#include "shim/process/ask_driver.h"
#include "shim/record/captures.h"
#include "shim/record/record.h"

enum {
    NEARLY_FULL = 128 << 20
};

/* Also tells whether a kernel has crashed. A capture, which only the record shows, may forbid the question. */
static int ask_memory(LibraryCallFacts *facts) {
    size_t free_bytes = 0;
    size_t total = 0;
    int result = driver_initialised_by() && !record_is_forgone() && !captures_may_be_open() && driver_current_context()
                     ? (int)DRIVER(cuMemGetInfo, &free_bytes, &total)
                     : CUDA_SUCCESS;
    facts->free = free_bytes;
    facts->total = total;
    return result;
}

const Finding *diagnose_as_cudas(Diagnosis *diagnosis, const Call *call, int result, Diagnoser *diagnose) {
    Function function = *call->function;
    Call echoed = *call;
    function.api = API_DRIVER;
    echoed.function = &function;
    echoed.result = result;
    return diagnose(diagnosis, &echoed);
}

/* Any failure may only be the echo of a crash or a full GPU, though no failed call of CUDA's was seen inside it. */
const Finding *diagnose_library(Diagnosis *diagnosis, const Call *call) {
    Api api = call->function->api;
    StatusBlame blame = status_blame(api, call->result);
    if (call_is_cudas(call) || api == API_NVRTC || api == API_NVJITLINK || policy_parked_is_a_cause(diagnosis->inner) ||
        (call_is_one_of_several(call) && blame != BLAMES_NOTHING)) {
        return NULL;
    }
    LibraryCallFacts facts = {0};
    int state = blame == BLAMES_ARGUMENTS ? 0 : ask_memory(&facts);
    if (result_is_crash(state)) {
        return diagnose_as_cudas(diagnosis, call, state, diagnose_crash);
    }
    if (blame == BLAMES_MEMORY && facts.total && facts.free < NEARLY_FULL) {
        return diagnose_as_cudas(diagnosis, call, CUDA_ERROR_OUT_OF_MEMORY, diagnose_memory);
    }
    return NULL;
}

static const Finding *mixed_cublas(Diagnosis *diagnosis, const Call *call) {
    Api api = call->function->api;
    if ((api != API_CUBLAS && api != API_CUSOLVER) || call_is_one_of_several(call) || !call_does_work(call)) {
        return NULL;
    }
    Loader *loader = process_loader(diagnosis);
    FindingList mixed = judge_own_libraries(loader, (Process){.parts = parts_loaded(loader, "cuBLAS")});
    return mixed.count ? mixed.items[0] : NULL;
}

const Finding *describe_library_call(Diagnosis *diagnosis, const Call *call) {
    const Object *library = diagnosis_object_at(diagnosis, call->binding->real);
    LibraryCallFacts facts = {.call = call_as_failed(call),
                              .words = library_words(diagnosis, call),
                              .file = library ? library->path : NULL,
                              .inner = diagnosis->inner.latest,
                              .inner_words = diagnosis->inner.words};
    facts.given = call_given(diagnosis, call);
    if (status_blame(facts.call.api, facts.call.result) == BLAMES_MEMORY) {
        ask_memory(&facts);
    }
    const Finding *finding = rule_bad_argument(diagnosis->arena, &facts);
    const Finding *mixed = mixed_cublas(diagnosis, call);
    if (finding && mixed) {
        deliver_failure(diagnosis, mixed, call);
    }
    finding = finding ? finding : mixed;
    return finding ? finding : rule_library_refused(diagnosis->arena, &facts);
}
