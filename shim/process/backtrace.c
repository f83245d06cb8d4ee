#include "shim/process/backtrace.h"

#include "core/base/file.h"
#include "core/rules/frameworks.h"
#include "shim/hooks/dlerror.h"
#include "shim/interpose/next.h"
#include "shim/process/symbols.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <unwind.h>

enum {
    UNWOUND_FRAMES = 48,
    SHOWN_FRAMES = 16,
    LONGEST_NAME = 160
};

typedef struct {
    void *frames[UNWOUND_FRAMES];
    size_t count;
    __typeof__(_Unwind_GetIP) *address_of;
} Trace;

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *frame, void *context) {
    Trace *trace = context;
    trace->frames[trace->count] = (void *)trace->address_of(frame);
    trace->count += trace->frames[trace->count] != NULL;
    return trace->count < UNWOUND_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/* libunwind is opened privately: as a dependency, it would put a second _Unwind_RaiseException in the host.
 * It serves one finding only. It keeps a pipe and writes to it by number, and by a later finding the program may have
 * closed that and opened its own file there. Its unw_backtrace is not used, as the cache that it leaves on the thread
 * crashes ThreadSanitizer when the thread ends. */
static bool unwind_with_libunwind(Trace *trace) {
    static atomic_flag used = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&used)) {
        return false;
    }
    const NextFunctions *next = next_functions();
    dlerror_set_aside();
    void *library = next->dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
    __typeof__(_Unwind_Backtrace) *walk = library ? next->dlsym(library, "_Unwind_Backtrace") : NULL;
    if (walk) {
        trace->address_of = next->dlsym(library, "_Unwind_GetIP");
        walk(add_frame, trace);
    }
    dlerror_discard_ours();
    return walk;
}

/* Frames of a static runtime, and the stubs that nvcc writes, tell the reader nothing. */
static bool is_generated(const char *name) {
    static const char *const patterns[] = {"cuda[A-Z]*",  "__cuda*",        "libcudart_static_*", "*__device_stub*",
                                           "_ZN6cudart*", "_Z*cudaLaunch*", "_Z*cudaMalloc*"};
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        if (fnmatch(patterns[i], name, 0) == 0) {
            return true;
        }
    }
    return false;
}

static const char *frame_text(Arena *arena, const Object *object, const void *address, const char *name) {
    if (!object) {
        return text_format(arena, "%p", address);
    }
    if (!name) {
        return text_format(arena, "%s+0x%" PRIxPTR, path_name(object->path), (uintptr_t)address - object->base);
    }
    const char *readable = demangle(arena, name);
    return text_format(arena, "%.*s%s (%s)", LONGEST_NAME, readable, strlen(readable) > LONGEST_NAME ? "..." : "",
                       path_name(object->path));
}

static void describe(Finding *finding, ObjectList objects, void *const *frames, size_t frame_count) {
    Arena *arena = finding->arena;
    const Object *shim = object_at(objects, (const void *)describe);
    const void *calls[SHOWN_FRAMES];
    const Object *owners[SHOWN_FRAMES];
    const char *names[SHOWN_FRAMES] = {0};
    size_t count = 0;
    for (size_t i = 0; i < frame_count && count < SHOWN_FRAMES; i++) {
        /* A return address may already belong to the next function. */
        calls[count] = (const char *)frames[i] - 1;
        owners[count] = object_at(objects, calls[count]);
        count += owners[count] != shim;
    }
    FOR_EACH (object, objects) {
        size_t first = 0;
        while (first < count && owners[first] != object) {
            first++;
        }
        if (first < count) {
            symbols_name(arena, object, calls + first, names + first, count - first);
        }
    }
    for (size_t i = 0; i < count; i++) {
        const char *text = frame_text(arena, owners[i], calls[i], names[i]);
        LIST_PUSH(arena, &finding->backtrace, text);
        if (!finding->at && names[i] && !is_generated(names[i]) && !file_is_nvidias(owners[i]->path) &&
            !text_starts_with(owners[i]->soname, "libc.so")) {
            finding->at = text;
        }
    }
}

void backtrace_add(Finding *finding, ObjectList objects, bool may_use_loader) {
    Trace trace = {.address_of = _Unwind_GetIP};
    /* The compiler's unwinder is linked in and hidden. glibc's backtrace would load it. */
    if (!may_use_loader || !unwind_with_libunwind(&trace)) {
        _Unwind_Backtrace(add_frame, &trace);
    }
    describe(finding, objects, trace.frames, trace.count);
}

void backtrace_add_caller(Finding *finding, ObjectList objects, const void *caller) {
    describe(finding, objects, (void *[]){(void *)caller}, caller ? 1 : 0);
}
