#include "cli/nvml_probe.h"

#include "cli/child.h"
#include "core/facts/nvml.h"

static void ask_nvml(void *notes) {
    nvml_ask(notes);
}

NvmlReport probe_nvml(Arena *arena, int seconds, bool only_use) {
    NvmlNotes *notes = ARENA_NEW(arena, NvmlNotes);
    notes->only_use = only_use;
    ChildEnd end = child_run(arena, seconds, ask_nvml, notes, sizeof *notes);
    NvmlReport report = {.outcome = notes->outcome};
    for (int i = 0; i < notes->count && i < NVML_MOST_GPUS; i++) {
        LIST_PUSH(arena, &report.gpus, notes->gpus[i]);
    }
    if (notes->outcome == NVML_FAILED) {
        report.detail = text_format(arena, "%s returned %d%s", notes->function, notes->result, notes->reason);
    } else if (notes->outcome == NVML_NOT_ASKED && notes->function) {
        report.outcome = end.ended ? NVML_FAILED : NVML_HUNG;
        report.detail = end.ended
                            ? text_format(arena, "NVML crashed in %s (%s)", notes->function, end.detail)
                            : text_format(arena, "NVML did not return from %s in %s", notes->function, end.detail);
    }
    return report;
}
