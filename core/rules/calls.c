#include "core/rules/calls.h"

Finding *rule_bad_ordinal(Arena *arena, const OrdinalFacts *facts) {
    int count = facts->visible_count;
    if (count <= 0 || (facts->ordinal >= 0 && facts->ordinal < count)) {
        return NULL;
    }
    Finding *finding = finding_new(arena, CODE_BAD_ORDINAL, SEVERITY_ERROR, text_format(arena, "%d", count),
                                   "device %d was asked for, but this process sees %s", facts->ordinal,
                                   text_count(arena, (size_t)count, "GPU"));
    finding->when = WHEN_WORK_FAILS;
    if (facts->visible_devices) {
        finding_fact(finding, "why", "CUDA_VISIBLE_DEVICES=%s%s chooses the GPUs, and CUDA numbers those from 0",
                     facts->visible_devices, facts->under_slurm ? ", in a Slurm job," : "");
    }
    finding_number(finding, "visible_count", (uint64_t)count);
    finding_fix(finding, "use %s, whatever number nvidia-smi shows",
                count == 1 ? "device 0" : text_format(arena, "a device from 0 to %d", count - 1));
    if (facts->under_slurm && facts->ordinal > 0) {
        finding_fix(finding, "or ask Slurm for more GPUs for this task");
    }
    return finding;
}

Finding *rule_fork_after_init(Arena *arena, int parent_pid, bool in_python) {
    Finding *finding =
        finding_new(arena, CODE_FORK_AFTER_INIT, SEVERITY_ERROR, NULL,
                    "this process was forked after its parent had initialised CUDA, so it cannot use CUDA");
    finding->when = WHEN_WORK_FAILS;
    finding_fact(finding, "parent", "pid %d", parent_pid);
    if (in_python) {
        finding_fix(finding, "start workers afresh: multiprocessing.set_start_method(\"spawn\")");
    }
    finding_fix(finding, "fork before the first CUDA call (counting devices is one), or exec after the fork");
    return finding;
}

Finding *rule_no_context(Arena *arena, const char *function, bool another_thread_has_one) {
    Finding *finding = finding_new(arena, CODE_NO_CONTEXT, SEVERITY_ERROR, NULL,
                                   "%s was called on a thread with no CUDA context", function);
    finding->when = WHEN_WORK_FAILS;
    if (another_thread_has_one) {
        finding_fact(finding, "why", "this process has made a context, but each thread must make one current itself");
        finding_fix(finding, "on this thread, first call cuCtxSetCurrent with that context, or cudaSetDevice");
    } else {
        finding_fix(finding, "first call cuDevicePrimaryCtxRetain and cuCtxSetCurrent, or cudaSetDevice");
    }
    return finding;
}

Finding *rule_leftover_error(Arena *arena, const LeftoverFacts *facts) {
    FailedCall reader = facts->reader;
    Finding *finding = finding_new(arena, CODE_LEFTOVER_ERROR, SEVERITY_ERROR,
                                   text_format(arena, "%s/%d", facts->function, reader.result),
                                   "error %d%s is left over from an earlier call, %s", reader.result,
                                   reader.meaning ? text_format(arena, " (%s)", reader.meaning) : "", facts->function);
    const char *line = user_line_phrase(arena, facts->line);
    finding->once_per = text_format(arena, "%s %s", finding->once_per, line ? line : "");
    finding->when = WHEN_PROGRAM_NOTICES;
    finding->may_be_a_probe = true;
    finding->names_its_call = true;
    finding_fact(finding, "earlier", "%s failed%s%s", facts->function, line ? " " : "", line ? line : "");
    finding_text(finding, "because", facts->reason);
    finding_fact(finding, "since", "later calls have succeeded; %s only found the old error", reader.function);
    finding_fix(finding,
                "check the result of that %s; to go on after it has failed, first clear the error with "
                "cudaGetLastError()",
                facts->function);
    return finding;
}

Finding *rule_unexplained(Arena *arena, FailedCall call, const char *words) {
    Finding *finding = finding_new(
        arena, CODE_UNEXPLAINED, SEVERITY_ERROR, text_format(arena, "%s/%d", call.function, call.result),
        "%s failed with %d%s%s", call_name(arena, call.function), call.result,
        call.meaning ? text_format(arena, " (%s)", call.meaning) : "", words ? "" : ", and cudawhy cannot tell why");
    finding->when = WHEN_WORK_FAILS;
    finding->may_be_a_probe = true;
    finding->names_its_call = true;
    finding->call = call;
    if (words && api_is_cudas(call.api)) {
        finding_item(finding, "driver", "%s", words);
    } else {
        finding_words(finding, "reason", words);
    }
    return finding;
}

Finding *rule_bad_setting(Arena *arena, const BadSetting *setting) {
    Finding *finding =
        finding_new(arena, CODE_BAD_SETTING, SEVERITY_WARNING, setting->subject, "%s%s%s", setting->problem,
                    setting->outcome ? ", so " : "", setting->outcome ? setting->outcome : "");
    finding_fix(finding, "%s", setting->fix);
    return finding;
}
