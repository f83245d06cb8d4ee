/* Loading and unloading GPU code. A module fails as it loads, so a copy is tried after the original. A library fails
 * only when it is used, so its copy must be chosen beforehand. */
#include "shim/fallback/loads.h"
#include "shim/hooks/call.h"
#include "shim/hooks/hooks.h"
#include "shim/process/ask_driver.h"
#include "shim/process/pointers.h"

/* More than there are kinds of option. */
enum {
    MOST_JIT_OPTIONS = 64
};

static int leave(HookEntry entry, Load *load, int result, void *const *out) {
    if (result == 0) {
        load_succeeded(load, *out);
    }
    if (!call_leave_quietly(entry, result)) {
        Details details = {.image = load->image, .path = load->path, .loaded = load->loaded};
        result = call_leave_slowly(entry, result, load->caller, &details);
    }
    load_end(load);
    return result;
}

static int leave_module(HookEntry entry, Load *load, int result, CUmodule *out) {
    if (result && load_module_copy(load, result)) {
        *out = load->module_of_copy;
        result = 0;
    }
    return leave(entry, load, result, (void **)out);
}

int hook_cuModuleLoad(CUmodule *out, const char *path) {
    HookEntry entry = call_enter_wait(WAIT_LOADING);
    Load load = load_begin((Load){.path = path, .caller = CALLER});
    return leave_module(entry, &load, REAL(entry, cuModuleLoad)(out, path), out);
}

int hook_cuModuleLoadData(CUmodule *out, const void *image) {
    HookEntry entry = call_enter_wait(WAIT_LOADING);
    Load load = load_begin((Load){.image = image, .caller = CALLER});
    return leave_module(entry, &load, REAL(entry, cuModuleLoadData)(out, image), out);
}

int hook_cuModuleLoadFatBinary(CUmodule *out, const void *image) __attribute__((alias("hook_cuModuleLoadData")));

/* The driver writes into the values, and the refusal's log must not outlive a load that then works. */
static void restore_options(unsigned count, const CUjit_option *options, void **values, void *const *given) {
    for (unsigned i = 0; i < count; i++) {
        if (options[i] == CU_JIT_ERROR_LOG_BUFFER && values[i]) {
            for (unsigned j = 0; j < count; j++) {
                if (options[j] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES && (unsigned)(uintptr_t)given[j]) {
                    *(char *)values[i] = '\0';
                }
            }
        }
        if (values[i] != given[i]) {
            values[i] = given[i];
        }
    }
}

int hook_cuModuleLoadDataEx(CUmodule *out, const void *image, unsigned count, CUjit_option *options, void **values) {
    HookEntry entry = call_enter_wait(WAIT_LOADING);
    void *given[MOST_JIT_OPTIONS];
    bool can_repeat =
        count && count <= MOST_JIT_OPTIONS && memory_read((void *)values, (void *)given, count * sizeof *given);
    Load load = load_begin((Load){.image = image, .caller = CALLER});
    int result = REAL(entry, cuModuleLoadDataEx)(out, image, count, options, values);
    if (!count) {
        return leave_module(entry, &load, result, out);
    }
    if (result && can_repeat && load_module_copy(&load, result)) {
        driver_unload(load.module_of_copy);
        restore_options(count, options, values, given);
        result = REAL(entry, cuModuleLoadDataEx)(out, load_copy(&load), count, options, values) ? result : 0;
    }
    return leave(entry, &load, result, (void **)out);
}

typedef __typeof__(hook_cuLibraryLoadData) LibraryLoader;

static int load_library(HookEntry entry, Load load, LibraryLoader *from_memory, CUlibrary *out,
                        CUjit_option *jit_options, void **jit_values, unsigned jit_count, CUlibraryOption *options,
                        void **values, unsigned count) {
    load.is_library = true;
    load = load_begin(load);
    const void *copy = from_memory ? load_copy(&load) : NULL;
    if (copy && from_memory(out, copy, jit_options, jit_values, jit_count, options, values, count) == 0) {
        return leave(entry, &load, 0, (void **)out);
    }
    load_copy_refused(&load);
    const void *original = load.path ? load.path : load.image;
    int result =
        REAL(entry, cuLibraryLoadData)(out, original, jit_options, jit_values, jit_count, options, values, count);
    return leave(entry, &load, result, (void **)out);
}

int hook_cuLibraryLoadData(CUlibrary *out, const void *image, CUjit_option *jit_options, void **jit_values,
                           unsigned jit_count, CUlibraryOption *options, void **values, unsigned count) {
    HookEntry entry = call_enter_wait(WAIT_LOADING);
    return load_library(entry, (Load){.image = image, .caller = CALLER}, REAL(entry, cuLibraryLoadData), out,
                        jit_options, jit_values, jit_count, options, values, count);
}

int hook_cuLibraryLoadFromFile(CUlibrary *out, const char *path, CUjit_option *jit_options, void **jit_values,
                               unsigned jit_count, CUlibraryOption *options, void **values, unsigned count) {
    HookEntry entry = call_enter_wait(WAIT_LOADING);
    return load_library(entry, (Load){.path = path, .caller = CALLER},
                        (LibraryLoader *)loaded_function("libcuda.so", "cuLibraryLoadData"), out, jit_options,
                        jit_values, jit_count, options, values, count);
}

int hook_cuModuleUnload(CUmodule module) {
    HookEntry entry = call_enter_wait(WAIT_FOR_GPU);
    /* Forgotten first: once it is unloaded, another thread may be given the same handle. */
    Loaded *loaded = handles_forget(module);
    int result = REAL(entry, cuModuleUnload)(module);
    if (result == 0) {
        loaded_release(loaded);
    }
    return CALL_LEAVE(entry, result);
}

int hook_cuLibraryUnload(CUlibrary library) {
    return hook_cuModuleUnload((CUmodule)library);
}

int hook_cuFuncGetAttribute(int *out, CUfunction_attribute attribute, CUfunction function) {
    HookEntry entry = call_enter();
    int result = REAL(entry, cuFuncGetAttribute)(out, attribute, function);
    if (result == 0 && attribute == CU_FUNC_ATTRIBUTE_PTX_VERSION) {
        *out = load_original_target(function, NULL, *out);
    }
    return CALL_LEAVE(entry, result, .kernel = function);
}

int hook_cuKernelGetAttribute(int *out, CUfunction_attribute attribute, CUkernel kernel, CUdevice device) {
    HookEntry entry = call_enter();
    int result = REAL(entry, cuKernelGetAttribute)(out, attribute, kernel, device);
    if (result == 0 && attribute == CU_FUNC_ATTRIBUTE_PTX_VERSION) {
        *out = load_original_target(kernel, &device, *out);
    }
    return CALL_LEAVE(entry, result, .kernel = kernel);
}
