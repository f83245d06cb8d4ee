/* A rank that holds others up may itself be held up in another communicator. Only the end of such a chain is blamed. */
#include "core/rules/job/job.h"

#include "core/rules/job/disagreement.h"
#include "core/rules/job/waits.h"

enum {
    MOST_FINDINGS = 20
};

typedef struct {
    bool is_held_up;   /* by a rank that can be named */
    bool is_explained; /* by a finding or a remark */
    bool is_blamed;
    const Stall *unclear;
    const Member *member; /* in that */
} Suspicion;

typedef LIST_OF(const Stall *) Stalls;

typedef struct {
    Arena *arena;
    const Job *job;
    Suspicion *of; /* each process */
    JobVerdict verdict;
} Judgement;

static void add(Judgement *judgement, Finding *finding) {
    JobVerdict *verdict = &judgement->verdict;
    if (finding->severity != SEVERITY_NOTE || finding->code == CODE_PTX_JIT) {
        findings_add(&verdict->findings, verdict->findings.count < MOST_FINDINGS ? finding : NULL);
    } else if (verdict->remarks.count < MOST_FINDINGS) {
        LIST_PUSH(judgement->arena, &verdict->remarks, finding->summary);
    }
}

static Stalls stalls_with_culprits(Judgement *judgement) {
    Arena *arena = judgement->arena;
    Groups groups = groups_of(arena, judgement->job);
    Stalls stalls = {0};
    FOR_EACH (group, groups) {
        Stall found = stall_of(arena, judgement->job, group);
        const Stall *stall = found.kind ? arena_copy(arena, &found, sizeof found) : NULL;
        for (size_t i = 0; stall && i < stall->waiters.count; i++) {
            Suspicion *waiter = &judgement->of[stall->waiters.items[i].index];
            waiter->is_held_up |= stall->kind != STALL_UNCLEAR && !stall->waiters.items[i].shares_its_process;
            if (stall->kind == STALL_UNCLEAR && !waiter->unclear) {
                waiter->unclear = stall;
                waiter->member = &stall->waiters.items[i];
            }
        }
        if (stall && stall->kind != STALL_UNCLEAR) {
            LIST_PUSH(arena, &stalls, stall);
        }
    }
    return stalls;
}

static void explain_members(Judgement *judgement, Members members) {
    FOR_EACH (member, members) {
        judgement->of[member->index].is_explained = true;
    }
}

static bool has_said_missing(const Judgement *judgement, const Stall *stall) {
    return LIST_FIND(member, stall->group->members, judgement->of[member->index].is_blamed);
}

/* One rank holds up each communicator that it is in, and is blamed once. */
static void blame(Judgement *judgement, const Stall *stall) {
    Members marked = stall->culprits.count ? stall->culprits : stall->group->members;
    bool is_new = stall->culprits.count ? LIST_FIND(member, marked, !judgement->of[member->index].is_blamed) != NULL
                                        : stall->kind != STALL_MISSING || !has_said_missing(judgement, stall);
    if (is_new && judgement->verdict.findings.count + judgement->verdict.remarks.count < (size_t)2 * MOST_FINDINGS) {
        add(judgement, rule_stall(judgement->arena, stall));
    }
    FOR_EACH (member, marked) {
        judgement->of[member->index].is_blamed = true;
    }
    explain_members(judgement, stall->waiters);
    explain_members(judgement, stall->culprits);
}

/* Those whose culprits do not wait for others in turn. Returns the rest. */
static Stalls blame_the_roots(Judgement *judgement, Stalls stalls) {
    Arena *arena = judgement->arena;
    Stalls rest = {0};
    FOR_EACH (stall, stalls) {
        Stall root = **stall;
        bool may_pass_on = root.kind == STALL_BEHIND;
        if (may_pass_on) {
            root.culprits = LIST_FILTER(arena, member, (*stall)->culprits, !judgement->of[member->index].is_held_up);
        }
        if (root.culprits.count || !may_pass_on) {
            blame(judgement, &root);
        } else {
            LIST_PUSH(arena, &rest, *stall);
        }
    }
    return rest;
}

/* Returns those that lead to no root, and so into a circle. */
static Stalls follow_chains(Judgement *judgement, Stalls stalls) {
    for (size_t before = 0; before != stalls.count;) {
        before = stalls.count;
        stalls.count = 0;
        for (size_t i = 0; i < before; i++) {
            const Stall *stall = stalls.items[i];
            if (LIST_FIND(member, stall->culprits, judgement->of[member->index].is_explained)) {
                explain_members(judgement, stall->waiters);
            } else {
                stalls.items[stalls.count++] = stall;
            }
        }
    }
    return stalls;
}

static void judge_other_waits(Judgement *judgement) {
    Arena *arena = judgement->arena;
    LIST_OF(Waiting) all = {0};
    for (size_t i = 0; i < judgement->job->processes.count; i++) {
        const Activity *process = judgement->job->processes.items[i];
        const ThreadWait *wait = activity_wait(process);
        if (!wait || !wait->lateness || judgement->of[i].is_explained) {
            continue;
        }
        Waiting *alike = LIST_FIND(known, all, waits_are_alike(known->processes.items[0], process));
        if (!alike && all.count < MOST_FINDINGS) {
            LIST_PUSH(arena, &all, (Waiting){0});
            alike = &all.items[all.count - 1];
        }
        if (alike) {
            LIST_PUSH(arena, &alike->processes, process);
        }
        if (alike && wait->length >= alike->processes.items[0]->waits.items->length) {
            alike->processes.items[alike->processes.count - 1] = alike->processes.items[0];
            alike->processes.items[0] = process;
            alike->stall = judgement->of[i].unclear;
            alike->member = judgement->of[i].member;
        }
    }
    FOR_EACH (waiting, all) {
        add(judgement, rule_long_wait(arena, waiting));
    }
}

JobVerdict judge_job(Arena *arena, const Job *job) {
    Judgement judgement = {arena, job, arena_alloc(arena, job->processes.count * sizeof(Suspicion)), {{0}, {0}}};
    Stalls circle = follow_chains(&judgement, blame_the_roots(&judgement, stalls_with_culprits(&judgement)));
    if (circle.count) {
        add(&judgement, rule_deadlock(arena, circle.items, circle.count));
    }
    FOR_EACH (stall, circle) {
        explain_members(&judgement, (*stall)->waiters);
    }
    judge_other_waits(&judgement);
    return judgement.verdict;
}
