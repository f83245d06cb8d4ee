/* The fatbins that a program registers, and how each release of the runtime gets them to the driver. */
#include "compiler_calls.h"
#include "runtime.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_DEVICES = 8,
    LAST_RELEASE_STOPPED_BY_A_STRIPPED_FATBIN = 11080,
    FIRST_LAZY_RELEASE = 11080,
    FIRST_RELEASE_WITH_KERNEL_HANDLES = 13000
};

typedef struct Symbol {
    struct Symbol *next;
    const void *host_address;
    const char *name;
    CUfunction functions[MAX_DEVICES];
} Symbol;

typedef struct Fatbin {
    struct Fatbin *next;
    const void *wrapper;
    Symbol *symbols;
    CUlibrary library;
    struct {
        bool tried;
        int result;
        CUmodule module;
    } on[MAX_DEVICES];
} Fatbin;

static Fatbin *fatbins;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static bool loads_are_visible(void) {
    return runtime_release >= FIRST_RELEASE_WITH_VISIBLE_LOADS;
}

static void *allocate(size_t size) {
    void *memory = calloc(1, size);
    if (!memory) {
        abort();
    }
    return memory;
}

void **__cudaRegisterFatBinary(void *wrapper) {
    Fatbin *fatbin = allocate(sizeof *fatbin);
    fatbin->wrapper = wrapper;
    return (void **)fatbin;
}

void __cudaRegisterFunction(void **handle, const char *host_address, const char *device_address, const char *name) {
    (void)device_address;
    Fatbin *fatbin = (Fatbin *)handle;
    Symbol *symbol = allocate(sizeof *symbol);
    *symbol = (Symbol){.next = fatbin->symbols, .host_address = host_address, .name = name};
    fatbin->symbols = symbol;
}
ALSO_NAMED(__cudaRegisterFunction, __cudaRegisterVar);

void __cudaRegisterFatBinaryEnd(void **handle) {
    Fatbin *fatbin = (Fatbin *)handle;
    pthread_mutex_lock(&lock);
    fatbin->next = fatbins;
    fatbins = fatbin;
    pthread_mutex_unlock(&lock);
}

void __cudaUnregisterFatBinary(void **handle) {
    Fatbin *fatbin = (Fatbin *)handle;
    pthread_mutex_lock(&lock);
    Fatbin **link = &fatbins;
    while (*link != fatbin) {
        link = &(*link)->next;
    }
    *link = fatbin->next;
    pthread_mutex_unlock(&lock);

    if (fatbin->library) {
        driver.cuLibraryUnload(fatbin->library);
    }
    for (int i = 0; i < MAX_DEVICES && !loads_are_visible(); i++) {
        if (fatbin->on[i].module) {
            driver.invisible->unload(fatbin->on[i].module);
        }
    }
    while (fatbin->symbols) {
        Symbol *symbol = fatbin->symbols;
        fatbin->symbols = symbol->next;
        free(symbol);
    }
    free(fatbin);
}

static int load_library(Fatbin *fatbin) {
    return fatbin->library
               ? 0
               : (int)driver.cuLibraryLoadData(&fatbin->library, fatbin->wrapper, NULL, NULL, 0, NULL, NULL, 0);
}

static int load_module(Fatbin *fatbin, CUmodule *module) {
    __typeof__(fatbin->on[0]) *load = &fatbin->on[current_device()];
    if (!load->tried && loads_are_visible()) {
        load->result = load_library(fatbin);
        load->result = load->result ? load->result : (int)driver.cuLibraryGetModule(&load->module, fatbin->library);
    } else if (!load->tried) {
        load->result = (int)driver.invisible->load(&load->module, fatbin->wrapper);
    }
    load->tried = true;
    *module = load->module;
    return load->result;
}

/* Most failures wait until one of the fatbin's kernels is launched. */
static bool fails_the_context(int result) {
    return result == cudaErrorUnsupportedPtxVersion ||
           (result == cudaErrorInvalidKernelImage && runtime_release <= LAST_RELEASE_STOPPED_BY_A_STRIPPED_FATBIN);
}

int load_ahead_of_use(void) {
    static _Thread_local const char *loading;
    if (!loading) {
        loading = getenv("CUDA_MODULE_LOADING");
        loading = loading ? loading : "LAZY";
    }
    if (runtime_release >= FIRST_LAZY_RELEASE && strcmp(loading, "EAGER") != 0) {
        return 0;
    }
    int failure = 0;
    pthread_mutex_lock(&lock);
    for (Fatbin *fatbin = fatbins; fatbin && !failure; fatbin = fatbin->next) {
        CUmodule module = NULL;
        int result = load_module(fatbin, &module);
        failure = fails_the_context(result) ? result : 0;
    }
    pthread_mutex_unlock(&lock);
    return failure;
}

static Symbol *find_symbol(const void *host_address, Fatbin **owner) {
    for (*owner = fatbins; *owner; *owner = (*owner)->next) {
        for (Symbol *symbol = (*owner)->symbols; symbol; symbol = symbol->next) {
            if (symbol->host_address == host_address) {
                return symbol;
            }
        }
    }
    return NULL;
}

static int look_up_function(Fatbin *fatbin, const char *name, CUfunction *function) {
    if (runtime_release >= FIRST_RELEASE_WITH_KERNEL_HANDLES) {
        int result = load_library(fatbin);
        return result ? result : (int)driver.cuLibraryGetKernel((CUkernel *)function, fatbin->library, name);
    }
    CUmodule module = NULL;
    int result = load_module(fatbin, &module);
    result = result ? result : (int)driver.cuModuleGetFunction(function, module, name);
    return result == cudaErrorSymbolNotFound && !loads_are_visible() ? cudaErrorInvalidDeviceFunction : result;
}

int find_function(const void *host_address, CUfunction *function) {
    int result = enter_context();
    if (result) {
        return result;
    }
    pthread_mutex_lock(&lock);
    Fatbin *fatbin = NULL;
    Symbol *symbol = find_symbol(host_address, &fatbin);
    if (symbol) {
        CUfunction *known = &symbol->functions[current_device()];
        result = *known ? 0 : look_up_function(fatbin, symbol->name, known);
        *function = *known;
    } else if (runtime_release >= FIRST_RELEASE_WITH_KERNEL_HANDLES) {
        *function = (CUfunction)host_address; /* It may be the driver's handle already; if not, the driver says so. */
    } else {
        result = cudaErrorInvalidDeviceFunction;
    }
    pthread_mutex_unlock(&lock);
    return result;
}

int find_variable(const void *host_address, CUdeviceptr *address) {
    int result = enter_context();
    if (result) {
        return result;
    }
    pthread_mutex_lock(&lock);
    Fatbin *fatbin = NULL;
    CUmodule module = NULL;
    const Symbol *symbol = find_symbol(host_address, &fatbin);
    result = symbol ? load_module(fatbin, &module) : cudaErrorInvalidSymbol;
    if (symbol && !result) {
        result = (int)driver.cuModuleGetGlobal(address, NULL, module, symbol->name);
    }
    pthread_mutex_unlock(&lock);
    return result;
}
