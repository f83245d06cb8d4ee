/* The driver's linker, through which Numba and others compile PTX. A link may be for another GPU than the active one,
 * and takes inputs that are no modules, so only one failure is looked into: PTX that is too new for the driver. */
#include "core/formats/fatbin.h"
#include "shim/fallback/loads.h"
#include "shim/hooks/call.h"
#include "shim/hooks/hooks.h"
#include "shim/process/ask_driver.h"

typedef struct {
    CUlinkState link;
    CUjitInputType type;
    const char *name;
    unsigned count;
    CUjit_option *options;
    void **values;
} Input;

static bool add_copy(Load *load, Input input) {
    const void *copy = load_make_copy(load);
    if (!copy) {
        return false;
    }
    size_t size = input.type == CU_JIT_INPUT_PTX ? strlen(copy) + 1 : fatbin_size(bytes_of(copy, FATBIN_HEADER_SIZE));
    return DRIVER(cuLinkAddData, input.link, input.type, (void *)copy, size, input.name, input.count, input.options,
                  input.values) == CUDA_SUCCESS;
}

static int leave(HookEntry entry, int result, Load load, Input input) {
    Details details = {0};
    if (result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION &&
        (input.type == CU_JIT_INPUT_PTX || input.type == CU_JIT_INPUT_FATBINARY)) {
        load = load_begin(load);
        details = (Details){.image = load.image, .path = load.path, .loaded = load.loaded};
        if (add_copy(&load, input)) {
            load_succeeded(&load, NULL);
            result = 0;
        }
    }
    result = call_leave_quietly(entry, result) ? 0 : call_leave_slowly(entry, result, load.caller, &details);
    load_end(&load);
    return result;
}

int hook_cuLinkAddData_v2(CUlinkState link, CUjitInputType type, void *data, size_t size, const char *name,
                          unsigned count, CUjit_option *options, void **values) {
    HookEntry entry = call_enter_wait(WAIT_COMPILING);
    int result = REAL(entry, cuLinkAddData_v2)(link, type, data, size, name, count, options, values);
    return leave(entry, result, (Load){.image = data, .caller = CALLER},
                 (Input){link, type, name, count, options, values});
}

int hook_cuLinkAddFile_v2(CUlinkState link, CUjitInputType type, const char *path, unsigned count,
                          CUjit_option *options, void **values) {
    HookEntry entry = call_enter_wait(WAIT_COMPILING);
    int result = REAL(entry, cuLinkAddFile_v2)(link, type, path, count, options, values);
    return leave(entry, result, (Load){.path = path, .caller = CALLER},
                 (Input){link, type, path, count, options, values});
}
