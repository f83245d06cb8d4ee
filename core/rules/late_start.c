#include "core/rules/late_start.h"

#include "core/facts/file.h"

Finding *rule_late_start(Arena *arena) {
    Finding *finding =
        finding_new(arena, CODE_LATE_START, SEVERITY_WARNING, NULL,
                    "CUDA was in use before cudawhy was turned on, so some failures will go unexplained");
    finding_fact(finding, "misses",
                 "which kernel crashed; why a job hangs; bad pointers and broken captures; the PTX fallback; "
                 "calls through a static runtime, or through addresses that were looked up before, as by ctypes");
    finding_fact(finding, "sees",
                 "libraries that fail to load, and failed calls to a CUDA runtime, cuBLAS, cuDNN or NCCL that "
                 "the caller is linked to");
    finding_fix(finding,
                "restart the program or the notebook's kernel, and turn cudawhy on before anything asks for the GPU");
    return finding;
}

Finding *rule_no_room_for_tls(Arena *arena, const char *name) {
    Finding *finding = finding_new(arena, CODE_LATE_START, SEVERITY_WARNING, "tls",
                                   "%s found no room for its thread variables, and cudawhy has taken some of that room",
                                   path_name(name));
    finding_fix(finding, "start the program with 'cudawhy run', as a preloaded shim takes none");
    return finding;
}
