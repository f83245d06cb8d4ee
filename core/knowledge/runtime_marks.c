#include "core/knowledge/runtime_marks.h"

#include "core/base/list.h"

/* Bindings have every function's name, and tools every error's text, but only a runtime has both.
 * The marks lack their "cu" here, or cudawhy would find a runtime in itself. */
static const char rare_text[] = "daDeviceSynchronize failed because";
static const char rare_function[] = "GraphicsResourceGetMappedMipmappedArray";

/* A runtime names each function that it asks the driver for. These are first named by that release. */
static const struct {
    Version release;
    const char *function;
} firsts[] = {
    {{10, 1, 0, 2}, "StreamBeginCapture_v2"},     {{10, 2, 0, 2}, "GraphExecUpdate"},
    {{11, 0, 0, 1}, "CtxResetPersistingL2Cache"}, {{12, 0, 0, 1}, "LibraryLoadData"},
    {{13, 0, 0, 1}, "MemDiscardBatchAsync"},
};

void runtime_marks_add(RuntimeMarks *seen, Bytes rest) {
    __auto_type first = ARRAY_FIND(each, firsts, bytes_start_with(rest, each->function));
    seen->has_texts |= bytes_start_with(rest, rare_text);
    seen->has_functions |= bytes_start_with(rest, rare_function);
    if (first && version_compare(first->release, seen->release) > 0) {
        seen->release = first->release;
    }
}
