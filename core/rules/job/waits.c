#include "core/rules/job/waits.h"

#include "core/base/amounts.h"
#include "core/base/names.h"
#include "core/rules/job/job.h"

Lateness wait_lateness(const ThreadWait *wait, Patience patience) {
    if (wait->length < patience.warning_after || (patience.heeds_history && wait->length / 2 < wait->longest_before)) {
        return LATENESS_USUAL;
    }
    return wait->length < patience.error_after ? LATENESS_LONG : LATENESS_OVERDUE;
}

static const char *place_text(Arena *arena, const ThreadWait *wait, const char *lead, const char *place) {
    const char *before = wait->kind == WAIT_IN_LAUNCH ? "after the one " : "";
    return place ? text_format(arena, "%s%s%s", lead, before, place) : "";
}

static const char *length_text(Arena *arena, const ThreadWait *wait) {
    return text_format(arena, "%s%s", wait->kind == WAIT_IN_LAUNCH ? "at least " : "",
                       text_duration(arena, wait->length));
}

const char *wait_text(Arena *arena, const ThreadWait *wait) {
    const char *how = wait->kind == WAIT_POLLING ? "by repeating" : "in";
    return text_format(arena, "for %s %s %s%s%s%s", length_text(arena, wait), how, wait->call,
                       wait->kind == WAIT_COMPILING ? ", which compiles GPU code" : "",
                       wait->thread ? text_format(arena, ", on thread %s", wait->thread) : "",
                       place_text(arena, wait, ", ", wait->line));
}

static bool is_same_text(const char *one, const char *other) {
    return one && other ? strcmp(one, other) == 0 : one == other;
}

bool waits_are_alike(const Activity *one, const Activity *other) {
    return is_same_text(one->waits.items->call, other->waits.items->call) &&
           is_same_text(one->waits.items->at, other->waits.items->at) &&
           is_same_text(one->kernels.suspect, other->kernels.suspect);
}

static const char *object_text(Arena *arena, const ThreadWait *wait, const RunningKernels *kernels) {
    if (!kernels->count) {
        return "";
    }
    if (kernels->suspect_is_alone) {
        bool is_sure = kernels->is_whole && wait->kind != WAIT_FOR_RANKS;
        return text_format(arena, is_sure ? " for %s" : "; %s may still be running", kernels->suspect);
    }
    const char *count = text_grouped(arena, kernels->count);
    return kernels->suspect
               ? text_format(arena, "; of %s kernels that may still be running, only %s is the program's own", count,
                             kernels->suspect)
               : text_format(arena, "; %s kernels may still be running", count);
}

static void add_processes(Finding *finding, const Waiting *waiting) {
    Arena *arena = finding->arena;
    const Activity *first = waiting->processes.items[0];
    StringList others = {0};
    for (size_t i = 1; i < waiting->processes.count; i++) {
        const Activity *process = waiting->processes.items[i];
        LIST_PUSH(arena, &others, process->rank ? process->rank : text_format(arena, "pid %d", process->pid));
    }
    finding_fact(finding, "process", "%s%s%s", first->rank ? first->rank : "", first->rank ? ", " : "",
                 process_text(arena, first));
    if (others.count) {
        finding_text(finding, "likewise", names_in_short(arena, names_sorted(arena, others)));
    }
}

static Finding *compilation(Arena *arena, const Waiting *waiting) {
    const Activity *process = waiting->processes.items[0];
    const ThreadWait *wait = process->waits.items;
    Finding *finding = finding_new(arena, CODE_PTX_JIT, SEVERITY_NOTE, "under-way",
                                   "%s%s has been compiling GPU code for %s, which is not a hang", wait->call,
                                   place_text(arena, wait, " ", wait->at), text_duration(arena, wait->length));
    if (process->kernels.count) {
        finding_fact(finding, "unless",
                     "it has finished, and now waits for one of these kernels before it loads the code");
        finding_items(finding, "kernels", process->kernels.lines);
    }
    add_processes(finding, waiting);
    finding_fix(finding, "let it finish; large libraries take minutes");
    if (!text_starts_with(wait->call, "nvrtc")) {
        finding_fix(finding, "to spare later runs the wait, use a build with machine code for this GPU");
    }
    return finding;
}

static void add_fixes(Finding *finding, const ThreadWait *wait, const RunningKernels *kernels,
                      bool is_in_a_collective) {
    if (kernels->has_own || (kernels->count && !kernels->has_nccls)) {
        bool is_named = kernels->suspect && (kernels->suspect_is_alone || kernels->has_own);
        finding_fix(finding,
                    "if %s should have ended by now, look in it for a loop that never ends, or a barrier that "
                    "not all threads reach",
                    is_named ? kernels->suspect : "one of those kernels");
        finding_fix(finding, "to learn the line that it is at, take a dump: cudawhy explain long-wait says how");
    }
    if (wait->kind == WAIT_LOADING && kernels->has_own) {
        finding_fix(finding, "loading a kernel waits for those that run; if one of those waits for it in turn, set "
                             "CUDA_MODULE_LOADING=EAGER");
    }
    if (!is_in_a_collective && (kernels->has_nccls || wait->kind == WAIT_FOR_RANKS)) {
        finding_fix(finding,
                    "it may be waiting for another rank, as in a send or a receive: inspect the other ranks too");
    } else if (!is_in_a_collective && !kernels->count) {
        finding_fix(finding, "check that the GPU still answers: cudawhy doctor");
    }
}

Finding *rule_long_wait(Arena *arena, const Waiting *waiting) {
    const Activity *process = waiting->processes.items[0];
    const ThreadWait *wait = process->waits.items;
    const RunningKernels *kernels = &process->kernels;
    if (wait->kind == WAIT_COMPILING) {
        return compilation(arena, waiting);
    }
    /* A thread may be meant to wait for a kernel that serves the others. */
    bool is_error = wait->lateness == LATENESS_OVERDUE && !process->is_working;
    Finding *finding = finding_new(arena, CODE_LONG_WAIT, is_error ? SEVERITY_ERROR : SEVERITY_WARNING,
                                   kernels->suspect ? kernels->suspect : wait->call, "%s%s has waited %s%s", wait->call,
                                   place_text(arena, wait, " ", wait->at), length_text(arena, wait),
                                   object_text(arena, wait, kernels));
    finding_text(finding, "waiting", wait_text(arena, wait));
    finding_number(finding, "seconds", wait->length / 1000);
    finding_items(finding, "kernels", kernels->lines);
    if (!kernels->is_whole) {
        finding_fact(finding, "unseen", "cudawhy could not record every launch, so the one at fault may not be listed");
    } else if (!kernels->count && wait->kind != WAIT_FOR_RANKS) {
        finding_fact(finding, "kernels",
                     "none was launched since the last successful wait; a copy, a host function or "
                     "another process can hold a stream up too");
    }
    if (wait->longest_before) {
        finding_fact(finding, "before", "the longest earlier wait there took %s",
                     text_duration(arena, wait->longest_before));
    }
    if (process->is_working) {
        finding_fact(finding, "note", "the process's other threads are still working");
    }
    if (wait->length / 2 < wait->longest_before) {
        finding_fix(finding, "likely none is needed, as waits about this long have ended there before");
    } else {
        add_fixes(finding, wait, kernels, waiting->stall);
    }
    if (waiting->stall) {
        add_unclear_stall(finding, waiting->stall, waiting->member);
    }
    add_processes(finding, waiting);
    return finding;
}
