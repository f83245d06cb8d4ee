#include "core/rules/job/ranks.h"

#include "core/base/amounts.h"
#include "core/rules/job/job.h"

#include <sys/param.h>

enum {
    MOST_LINES = 6,
    LONG_ENOUGH_FOR_A_PROVEN_FAULT = 3000
};

const char *collective_text(Arena *arena, const Membership *membership, uint64_t number) {
    const CollectiveRun *run = collective_numbered(membership, number);
    const char *at = run ? run->at : NULL;
    return text_format(arena, "%s %s%s%s%s%s", run ? run->name : "collective", text_grouped(arena, number),
                       run && run->is_replayed ? " of a graph" : "", at && run->is_replayed ? " captured" : "",
                       at ? " " : "", at ? at : "");
}

static const char *plural(size_t count, const char *one, const char *several) {
    return count == 1 ? one : several;
}

/* "ranks 0 to 6 wait in all-reduce 1,042 at train.py:88". */
static const char *waiting_text(Arena *arena, const Stall *stall) {
    const Member *known = LIST_FIND(member, stall->waiters, collective_numbered(member->end, stall->number));
    const Membership *end = (known ? known : stall->waiters.items)->end;
    const char *what = stall->number ? collective_text(arena, end, stall->number) : "a collective";
    if (!stall->group->is_set_up) {
        what = text_format(arena, "NCCL's set-up%s%s", end->at ? " " : "", end->at ? end->at : "");
    }
    return text_format(arena, "%s %s in %s", members_text(arena, stall->waiters),
                       plural(stall->waiters.count, "waits", "wait"), what);
}

/* A rank may be only slow, so time decides. What can never end is an error soon. */
static Severity severity_of(const Stall *stall, bool is_proven) {
    static const Severity by_lateness[LATENESS_COUNT] = {SEVERITY_NOTE, SEVERITY_WARNING, SEVERITY_ERROR};
    const ThreadWait *wait = stall_longest_waiter(stall)->process->waits.items;
    bool is_enough = wait->lateness || wait->length >= LONG_ENOUGH_FOR_A_PROVEN_FAULT;
    return is_proven && is_enough ? SEVERITY_ERROR : by_lateness[wait->lateness];
}

static void add_ranks_for_json(Finding *finding, const char *label, StringList numbers) {
    finding_items(finding, label, numbers);
    finding_keep_for_json(finding, label);
}

static void add_wait(Finding *finding, const Stall *stall) {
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
                       stall->kind == STALL_MISSING ? stall->missing_ranks : members_numbers(arena, stall->culprits));
}

/* "was last seen at data.py:31". */
static const char *whereabouts(Arena *arena, const Activity *process, size_t count) {
    const ThreadWait *wait = activity_wait(process);
    if (wait) {
        return text_format(arena, "%s %s%s%s", plural(count, "is", "are"),
                           wait->kind == WAIT_COMPILING ? "compiling GPU code" : "waiting too", wait->at ? " " : "",
                           wait->at ? wait->at : "");
    }
    if (!process->last_seen) {
        return text_format(arena, "%s in no CUDA call", plural(count, "is", "are"));
    }
    const char *verb = process->is_working ? plural(count, "is still working", "are still working")
                                           : plural(count, "was last seen", "were last seen");
    return text_format(arena, "%s %s", verb, process->last_seen);
}

static void add_culprit(Finding *finding, int name, const Activity *process) {
    finding_item(finding, "culprit", "rank %d is %s", name, process_text(finding->arena, process));
}

static void add_culprits(Finding *finding, Members culprits) {
    for (size_t i = 0; i < MIN(culprits.count, MOST_LINES); i++) {
        add_culprit(finding, culprits.items[i].name, culprits.items[i].process);
    }
}

static void fix_by_looking_at(Finding *finding, int name, const Activity *process) {
    Arena *arena = finding->arena;
    const ThreadWait *wait = activity_wait(process);
    if (wait) {
        finding_fact(finding, "its wait", "%s", wait_text(arena, wait));
        finding_items(finding, "kernels", process->kernels.lines);
    }
    if (wait && wait->kind == WAIT_COMPILING) {
        finding_fix(finding, "wait for rank %d to finish compiling; that is not a hang", name);
    } else if (wait && wait->kind != WAIT_FOR_RANKS && process->kernels.count) {
        finding_fix(finding, "find out why those kernels of rank %d have not ended", name);
    } else {
        finding_fix(finding, "see what rank %d is doing, on its host: %s %d", name,
                    process->is_python ? "py-spy dump --pid" : "gdb -batch -ex 'thread apply all bt' -p", process->pid);
    }
}

static const char *place_of(const Stall *stall) {
    const CollectiveRun *run = collective_numbered(stall->waiters.items->end, stall->number);
    return run ? run->at : NULL;
}

static bool are_in_one_place(Arena *arena, Members members) {
    const char *first = whereabouts(arena, members.items->process, 1);
    return !LIST_FIND(member, members, strcmp(whereabouts(arena, member->process, 1), first) != 0);
}

static const char *made_text(Arena *arena, const Stall *stall) {
    return text_format(arena, "%s %s made %s", members_text(arena, stall->culprits),
                       plural(stall->culprits.count, "has", "have"),
                       stall->least_made ? text_grouped(arena, stall->least_made) : "none");
}

static const char *behind_text(Arena *arena, const Stall *stall) {
    Members culprits = stall->culprits;
    const Member *first = culprits.items;
    const char *where = are_in_one_place(arena, culprits)
                            ? whereabouts(arena, first->process, culprits.count)
                            : text_format(arena, "rank %d %s", first->name, whereabouts(arena, first->process, 1));
    return text_format(arena, "%s; %s, and %s", waiting_text(arena, stall), made_text(arena, stall), where);
}

#define SAME_COLLECTIVES "every rank must make the same collectives in the same order"

static Finding *behind(Arena *arena, const Stall *stall) {
    const Member *first = stall->culprits.items;
    const ThreadWait *own = activity_wait(first->process);
    bool is_compiling = own && own->kind == WAIT_COMPILING;
    Severity severity = stall->kind == STALL_SLOW || is_compiling ? SEVERITY_NOTE : severity_of(stall, false);
    Finding *finding = finding_new(arena, CODE_RANK_BEHIND, severity, place_of(stall), "%s", behind_text(arena, stall));
    add_culprits(finding, stall->culprits);
    add_wait(finding, stall);
    fix_by_looking_at(finding, first->name, first->process);
    if (!own) {
        finding_fix(finding, "if it skipped that line, as in a branch on the rank or at the end of its data, mend "
                             "that: " SAME_COLLECTIVES);
    }
    return finding;
}

static Finding *stopped(Arena *arena, const Stall *stall) {
    Finding *finding = finding_new(arena, CODE_RANK_BEHIND, severity_of(stall, true), "stopped",
                                   "%s; %s %s stopped, by a signal or a debugger", waiting_text(arena, stall),
                                   members_text(arena, stall->culprits), plural(stall->culprits.count, "is", "are"));
    add_culprits(finding, stall->culprits);
    add_wait(finding, stall);
    finding_fix(finding, "continue it in its debugger, or else on its host: kill -CONT %d",
                stall->culprits.items->process->pid);
    return finding;
}

static Finding *left(Arena *arena, const Stall *stall) {
    const Membership *end = stall->culprits.items->end;
    const char *what = stall->group->is_set_up
                           ? text_format(arena, "%s, and then closed the communicator%s%s", made_text(arena, stall),
                                         end->at ? " " : "", end->at ? end->at : "")
                           : text_format(arena, "it has failed for %s", members_text(arena, stall->culprits));
    Finding *finding = finding_new(arena, CODE_RANK_MISSING, severity_of(stall, true), "closed", "%s; %s",
                                   waiting_text(arena, stall), what);
    add_culprits(finding, stall->culprits);
    add_wait(finding, stall);
    finding_fix(finding, "read the output of rank %d for an error", stall->culprits.items->name);
    if (stall->group->is_set_up) {
        finding_fix(finding, "if it has none, it ran out of work before the others: give every rank as many steps");
    }
    return finding;
}

static const char *absence_text(Arena *arena, const Stall *stall) {
    size_t count = stall->missing;
    const char *who = stall->missing_ranks.count == count
                          ? ranks_text(arena, stall->missing_ranks)
                          : text_format(arena, "%zu of the communicator's %d ranks", count, stall->group->size);
    const char *text = text_format(arena, "%s %s %s", who, plural(count, "has", "have"),
                                   stall->group->is_set_up ? "exited" : "not joined it");
    if (stall->is_sure) {
        return stall->latecomer && count == 1
                   ? text_format(arena, "%s, and %s", text, whereabouts(arena, stall->latecomer, 1))
                   : text;
    }
    return text_format(arena, "%s, or %s %s", text, plural(count, "runs", "run"),
                       stall->job_hides_ranks ? "without cudawhy or on another host"
                                              : "on a host that was not inspected");
}

#define FIX_BY_INSPECTING_ALL                                                                                          \
    "inspect every host of the job at once, as in: srun --overlap cudawhy inspect --json | cudawhy summarize -"

static Finding *missing(Arena *arena, const Stall *stall) {
    bool has_exited = stall->group->is_set_up;
    /* A rank that had done its share may end while the others run a kernel of their own. */
    const RunningKernels *kernels = &stall_longest_waiter(stall)->process->kernels;
    bool may_be_a_kernel = has_exited && kernels->has_own;
    Finding *finding = finding_new(
        arena, CODE_RANK_MISSING, severity_of(stall, has_exited && stall->is_sure && !may_be_a_kernel),
        has_exited ? "exited" : "not-joined", "%s; %s", waiting_text(arena, stall), absence_text(arena, stall));
    if (stall->latecomer) {
        add_culprit(finding, stall->latecomer->place.number, stall->latecomer);
    }
    add_wait(finding, stall);
    if (may_be_a_kernel) {
        finding_fact(finding, "unless", "the collective has ended, and the wait is for one of these kernels");
        finding_items(finding, "kernels", kernels->lines);
    }
    if (!stall->is_sure) {
        finding_fix(finding, "if there are other hosts, " FIX_BY_INSPECTING_ALL);
    }
    if (stall->latecomer) {
        fix_by_looking_at(finding, stall->latecomer->place.number, stall->latecomer);
    } else if (has_exited) {
        finding_fix(finding, "read the last output of what has exited; if there is none, look for the kernel's "
                             "out-of-memory killer in dmesg on its host");
        finding_fix(finding, "then start the job again, as the ranks that wait cannot go on");
    } else {
        finding_fix(finding,
                    "check that all %d ranks were started with the same NCCL id, and that none ended before its set-up",
                    stall->group->size);
    }
    return finding;
}

typedef struct {
    const CollectiveRun *run;
    Members members;
} Side;

typedef LIST_OF(Side) Sides;

static Sides sides_of(Arena *arena, const Stall *stall) {
    Sides sides = {0};
    LIST_PUSH(arena, &sides, (Side){.run = collective_numbered(stall->waiters.items->end, stall->number)});
    FOR_EACH (member, stall->group->members) {
        const CollectiveRun *run = collective_numbered(member->end, stall->number);
        Side *side = run ? LIST_FIND(known, sides, collectives_agree(known->run, run)) : NULL;
        if (run && !side && sides.count < MOST_LINES) {
            LIST_PUSH(arena, &sides, (Side){.run = run});
            side = &sides.items[sides.count - 1];
        }
        if (side) {
            LIST_PUSH(arena, &side->members, *member);
        }
    }
    /* The largest side first. */
    FOR_EACH (side, sides) {
        Side first = *sides.items;
        if (side->members.count > first.members.count) {
            *sides.items = *side;
            *side = first;
        }
    }
    return sides;
}

static const char *side_text(Arena *arena, const Side *side) {
    const CollectiveRun *run = side->run;
    return text_format(arena, "%s made %s %s of %s %s%s%s%s", members_text(arena, side->members),
                       *run->name == 'a' ? "an" : "a", run->name, text_grouped(arena, run->count), run->type,
                       run->root >= 0 ? text_format(arena, " with root %d", run->root) : "", run->at ? " " : "",
                       run->at ? run->at : "");
}

static Finding *disagreement(Arena *arena, const Stall *stall) {
    Sides sides = sides_of(arena, stall);
    /* Agreement is not quite transitive where a type is unknown. */
    const Side *one = sides.items;
    const Side *other = &sides.items[sides.count > 1];
    Finding *finding =
        finding_new(arena, CODE_RANKS_DISAGREE, severity_of(stall, true), one->run->at, "as collective %s, %s, but %s",
                    text_grouped(arena, stall->number), side_text(arena, one), side_text(arena, other));
    Stall blamed = *stall;
    for (size_t i = 1; i < sides.count; i++) {
        if (i > 1) {
            finding_item(finding, "also", "%s", side_text(arena, &sides.items[i]));
        }
        if (sides.items[i].members.count < one->members.count) {
            LIST_APPEND(arena, &blamed.culprits, sides.items[i].members)
        }
    }
    add_culprits(finding, blamed.culprits);
    add_wait(finding, &blamed);
    bool is_one_line = one->run->at && other->run->at && strcmp(one->run->at, other->run->at) == 0;
    finding_fix(finding, "%s",
                is_one_line && strcmp(one->run->name, other->run->name) == 0
                    ? "give that collective the same size, type and root in every rank, by padding if need be; if the "
                      "sizes come in turn, look for a rank that has skipped one"
                    : SAME_COLLECTIVES "; look for a branch that only some ranks took before those lines");
    return finding;
}

static Finding *bad_set_up(Arena *arena, const Stall *stall) {
    Members members = stall->group->members;
    const Member *odd = LIST_FIND(member, members, member->end->size != members.items->end->size);
    const Member *twin = LIST_FIND(member, members, member != members.items && member->name == member[-1].name);
    const Member *one = odd || !twin ? members.items : twin - 1;
    const Member *other = odd ? odd : twin;
    Finding *finding =
        finding_new(arena, CODE_RANKS_DISAGREE, severity_of(stall, true), "set-up", "NCCL's set-up cannot end, as %s",
                    odd ? "its ranks disagree about how many they are"
                        : text_format(arena, "two processes have joined it as rank %d", one->end->rank));
    const Member *both[] = {one, other ? other : one};
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        finding_item(finding, "joined", "%s, as rank %d of %d", process_text(arena, both[i]->process),
                     both[i]->end->rank, both[i]->end->size);
    }
    add_wait(finding, stall);
    finding_fix(finding, "give every process the same number of ranks, and a rank of its own from 0 up");
    return finding;
}

Finding *rule_stall(Arena *arena, const Stall *stall) {
    static Finding *(*const rules[])(Arena *, const Stall *) = {
        [STALL_SLOW] = behind,     [STALL_BEHIND] = behind,         [STALL_STOPPED] = stopped,      [STALL_LEFT] = left,
        [STALL_MISSING] = missing, [STALL_DISAGREE] = disagreement, [STALL_BAD_SET_UP] = bad_set_up};
    return rules[stall->kind](arena, stall);
}

Finding *rule_deadlock(Arena *arena, const Stall *const *stalls, size_t count) {
    Finding *finding = finding_new(arena, CODE_RANKS_DISAGREE, severity_of(stalls[0], true), "order",
                                   "the ranks wait for each other in different communicators");
    for (size_t i = 0; i < MIN(count, MOST_LINES); i++) {
        finding_item(finding, "circle", "%s, which %s %s not made", waiting_text(arena, stalls[i]),
                     members_text(arena, stalls[i]->culprits), plural(stalls[i]->culprits.count, "has", "have"));
    }
    finding_fix(finding, "make every rank use those communicators in the same order");
    return finding;
}

void add_unclear_stall(Finding *finding, const Stall *stall, const Member *waiter) {
    Arena *arena = finding->arena;
    const Membership *end = waiter->end;
    const char *what = end->is_counted ? collective_text(arena, end, end->finished + 1) : "a collective";
    what = end->is_set_up ? what : "its set-up";
    if (stall->missing) {
        finding_fact(finding, "nccl", "%s is not known to have ended, and %zu of its %d ranks %s not seen", what,
                     stall->missing, stall->group->size, plural(stall->missing, "was", "were"));
        finding_fix(finding, "to learn which rank is at fault, run them all under cudawhy, and " FIX_BY_INSPECTING_ALL);
    } else if (end->is_set_up && stall->least_made == UINT64_MAX) {
        finding_fact(finding, "nccl", "the ranks cannot be compared, as cudawhy could not count all their collectives");
    } else if (!end->is_set_up || end->finished < stall->least_made) {
        finding_fact(finding, "nccl", "%s ranks have %s %s, so none is behind",
                     stall->group->size ? "all" : "all the inspected", end->is_set_up ? "made" : "joined", what);
        finding_fix(finding, "%ssuspect the link between the ranks: run again with NCCL_DEBUG=INFO",
                    end->is_set_up ? "if no rank has a kernel of its own that never ends, " : "");
    }
}
