#include "core/rules/job/stall_text.h"

#include <sys/param.h>

enum {
    LONG_ENOUGH_FOR_A_PROVEN_FAULT = 3000
};

const char *collective_text(Arena *arena, const Membership *membership, uint64_t number) {
    const CollectiveRun *run = collective_numbered(membership, number);
    const char *at = run ? run->at : NULL;
    return text_format(arena, "%s %s%s%s%s%s", run ? run->name : "collective", text_grouped(arena, number),
                       run && run->is_replayed ? " of a graph" : "", at && run->is_replayed ? " captured" : "",
                       at ? " " : "", at ? at : "");
}

const char *waiting_text(Arena *arena, const Stall *stall) {
    const Member *known = LIST_FIND(member, stall->waiters, collective_numbered(member->end, stall->number));
    const Membership *end = (known ? known : stall->waiters.items)->end;
    const char *what = stall->number ? collective_text(arena, end, stall->number) : "a collective";
    if (stall->kind == STALL_MISSING && stall->number && stall->number < end->made) {
        what = text_format(arena, "%s, or in a later one", what);
    }
    if (!stall->group->is_set_up) {
        what = text_format(arena, "NCCL's set-up%s%s", end->at ? " " : "", end->at ? end->at : "");
    }
    return text_format(arena, "%s %s in %s", members_text(arena, stall->waiters),
                       plural(stall->waiters.count, "waits", "wait"), what);
}

Severity stall_severity(const Stall *stall, bool is_proven) {
    static const Severity by_lateness[LATENESS_COUNT] = {SEVERITY_NOTE, SEVERITY_WARNING, SEVERITY_ERROR};
    const ThreadWait *wait = stall_longest_waiter(stall)->process->waits.items;
    bool is_enough = wait->lateness || wait->length >= LONG_ENOUGH_FOR_A_PROVEN_FAULT;
    return is_proven && is_enough ? SEVERITY_ERROR : by_lateness[wait->lateness];
}

static void add_ranks_for_json(Finding *finding, const char *label, StringList numbers) {
    finding_items(finding, label, numbers);
    finding_keep_for_json(finding, label);
}

void add_stalls_wait(Finding *finding, const Stall *stall) {
    Arena *arena = finding->arena;
    const Member *longest = stall_longest_waiter(stall);
    const ThreadWait *wait = longest->process->waits.items;
    finding_fact(finding, "waiting", "rank %d, %s", longest->name, wait_text(arena, wait));
    finding_number(finding, "seconds", wait->length / 1000);
    if (stall->number) {
        finding_number(finding, "collective", stall->number);
    }
    add_ranks_for_json(finding, "waiting ranks", members_numbers(arena, stall->waiters));
    add_ranks_for_json(finding, "at fault",
                       stall->kind == STALL_MISSING ? stall->absence.ranks : members_numbers(arena, stall->culprits));
}

void add_culprit(Finding *finding, int name, const Activity *process) {
    finding_item(finding, "culprit", "rank %d is %s", name, process_text(finding->arena, process));
}

void add_culprits(Finding *finding, Members culprits) {
    for (size_t i = 0; i < MIN(culprits.count, MOST_RANK_LINES); i++) {
        add_culprit(finding, culprits.items[i].name, culprits.items[i].process);
    }
}
