#include "core/rules/job/ranks.h"

#include "core/rules/job/disagreement.h"
#include "core/rules/job/stall_text.h"

#define FIX_BY_INSPECTING_ALL                                                                                          \
    "run 'cudawhy inspect --json' on each host of the job, and pipe all of it to 'cudawhy summarize -'"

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

static void fix_by_looking_at(Finding *finding, int name, const Activity *process, const ThreadWait *wait) {
    Arena *arena = finding->arena;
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
    const char *text = text_format(arena, "%s; %s", waiting_text(arena, stall), made_text(arena, stall));
    if (first->shares_its_process) {
        return text;
    }
    return are_in_one_place(arena, culprits)
               ? text_format(arena, "%s, and %s", text, whereabouts(arena, first->process, culprits.count))
               : text_format(arena, "%s, and rank %d %s", text, first->name, whereabouts(arena, first->process, 1));
}

/* Why a healthy job may look like this; NULL if no reason shows. */
static const char *excuse_for(const Stall *stall) {
    const Member *first = stall->culprits.items;
    const CollectiveRun *run = collective_numbered(stall->waiters.items->end, stall->number);
    if (!LIST_FIND(member, stall->culprits, !member->process->is_working || activity_wait(member->process))) {
        return "this is normal while one rank evaluates a model or saves a checkpoint";
    }
    bool is_the_sender = run && run->root == first->end->rank && text_has_word("broadcast scatter", run->name);
    return is_the_sender && stall->culprits.count == 1 && !first->end->is_split && !activity_wait(first->process)
               ? "this is normal for an idle server, whose workers wait to be sent the next request"
               : NULL;
}

static Finding *behind(Arena *arena, const Stall *stall) {
    const Member *first = stall->culprits.items;
    const ThreadWait *own = first->shares_its_process ? NULL : activity_wait(first->process);
    const char *excuse = excuse_for(stall);
    Severity severity = stall_severity(stall, false);
    if (stall->kind == STALL_SLOW || (own && own->kind == WAIT_COMPILING)) {
        severity = SEVERITY_NOTE;
    } else if (excuse) {
        severity = severity == SEVERITY_ERROR ? SEVERITY_WARNING : SEVERITY_NOTE;
    }
    Finding *finding = finding_new(arena, CODE_RANK_BEHIND, severity, place_of(stall), "%s", behind_text(arena, stall));
    add_culprits(finding, stall->culprits);
    add_stalls_wait(finding, stall);
    finding_text(finding, "note", excuse);
    fix_by_looking_at(finding, first->name, first->process, own);
    if (!own && !excuse) {
        finding_fix(finding,
                    "if it skipped that collective, as in a branch on the rank or at the end of its data, mend "
                    "that: " SAME_COLLECTIVES);
    }
    return finding;
}

static Finding *stopped(Arena *arena, const Stall *stall) {
    Finding *finding = finding_new(arena, CODE_RANK_BEHIND, stall_severity(stall, true), "stopped",
                                   "%s; %s %s stopped, by a signal or a debugger", waiting_text(arena, stall),
                                   members_text(arena, stall->culprits), plural(stall->culprits.count, "is", "are"));
    add_culprits(finding, stall->culprits);
    add_stalls_wait(finding, stall);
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
    Finding *finding = finding_new(arena, CODE_RANK_MISSING, stall_severity(stall, true), "closed", "%s; %s",
                                   waiting_text(arena, stall), what);
    add_culprits(finding, stall->culprits);
    add_stalls_wait(finding, stall);
    finding_fix(finding, "read the output of rank %d for an error", stall->culprits.items->name);
    if (stall->group->is_set_up) {
        finding_fix(finding, "if it has none, it ran out of work before the others: give every rank as many steps");
    }
    return finding;
}

static const char *absentees_text(Arena *arena, const Absence *absence) {
    return absence->ranks.count == absence->count
               ? ranks_text(arena, absence->ranks)
               : text_format(arena, "%zu of the communicator's %d ranks", absence->count, absence->among);
}

static const char *absence_text(Arena *arena, const Stall *stall) {
    const Absence *absence = &stall->absence;
    size_t count = absence->count;
    const char *text = text_format(arena, "%s %s %s", absentees_text(arena, absence), plural(count, "has", "have"),
                                   stall->group->is_set_up ? "exited" : "not joined it");
    if (absence->certainty == ABSENCE_SURE) {
        return absence->latecomer && count == 1
                   ? text_format(arena, "%s, and %s", text, whereabouts(arena, absence->latecomer, 1))
                   : text;
    }
    return text_format(arena, "%s, or %s %s", text, plural(count, "runs", "run"),
                       absence->job_hides_ranks ? "without cudawhy or on another host"
                                                : "on a host that was not inspected");
}

static Finding *missing(Arena *arena, const Stall *stall) {
    const Absence *absence = &stall->absence;
    bool has_exited = stall->group->is_set_up;
    /* A rank that has done its share may end while the others go on. Nor is it known which part of a split it was in.
     */
    const RunningKernels *kernels = &stall_longest_waiter(stall)->process->kernels;
    bool is_proven = has_exited && absence->certainty == ABSENCE_SURE && !kernels->has_others && !stall->group->whole;
    Finding *finding =
        finding_new(arena, CODE_RANK_MISSING, stall_severity(stall, is_proven), has_exited ? "exited" : "not-joined",
                    "%s; %s", waiting_text(arena, stall), absence_text(arena, stall));
    if (absence->latecomer) {
        add_culprit(finding, absence->latecomer->place.number, absence->latecomer);
    }
    add_stalls_wait(finding, stall);
    if (has_exited && kernels->has_others) {
        finding_fact(finding, "unless", "the collective has ended, and the wait is for one of these kernels");
        finding_items(finding, "kernels", kernels->lines);
    }
    if (absence->certainty != ABSENCE_SURE) {
        finding_fix(finding, "if there are other hosts, " FIX_BY_INSPECTING_ALL);
    }
    if (absence->latecomer) {
        fix_by_looking_at(finding, absence->latecomer->place.number, absence->latecomer,
                          activity_wait(absence->latecomer));
    } else if (has_exited) {
        finding_fix(
            finding,
            "read the last output of %s; if there is none, look for the out-of-memory killer in the host's dmesg",
            absence->ranks.count == absence->count ? absentees_text(arena, absence) : "the ranks that have gone");
        finding_fix(finding,
                    "if that was not a normal end, start the job again, as NCCL does not go on without a rank");
    } else {
        finding_fix(finding,
                    "check that all %d ranks were started with the same NCCL id, and that none ended before its set-up",
                    stall->group->size);
    }
    return finding;
}

Finding *rule_stall(Arena *arena, const Stall *stall) {
    static Finding *(*const rules[])(Arena *, const Stall *) = {[STALL_SLOW] = behind,
                                                                [STALL_BEHIND] = behind,
                                                                [STALL_STOPPED] = stopped,
                                                                [STALL_LEFT] = left,
                                                                [STALL_MISSING] = missing,
                                                                [STALL_DISAGREE] = rule_different_collectives,
                                                                [STALL_BAD_SET_UP] = rule_bad_set_up};
    return rules[stall->kind](arena, stall);
}

static bool has_all_its_runs(const Membership *end) {
    uint64_t next = end->finished + 1;
    FOR_EACH (run, end->runs) {
        next = next - run->first < run->times ? run->first + run->times : next;
    }
    return next > end->made;
}

/* What keeps the link from being the only suspect left; NULL if nothing does. */
static const char *doubt_about_the_others(Arena *arena, const Stall *stall) {
    const Group *group = stall->group;
    Members closed = LIST_FILTER(arena, member, group->members, member->end->state == COMMUNICATOR_CLOSED);
    if (closed.count) {
        return text_format(arena, "%s %s closed the communicator", members_text(arena, closed),
                           plural(closed.count, "has", "have"));
    }
    if (!(group->whole ? group->whole : group)->size) {
        return "cudawhy does not know how many ranks the communicator has";
    }
    if (group->is_set_up && stall->least_made == UINT64_MAX) {
        return "cudawhy could not count all the ranks' collectives";
    }
    Members behind = LIST_FILTER(arena, member, group->members, member->end->made == stall->least_made);
    if (group->is_set_up && behind.count < group->members.count) {
        return text_format(
            arena, "%s %s made only %s, and may be held up by a kernel, or by the link between the ranks",
            members_text(arena, behind), plural(behind.count, "has", "have"), text_grouped(arena, stall->least_made));
    }
    return LIST_FIND(member, group->members, !has_all_its_runs(member->end))
               ? "all ranks have made as many, but too many are unfinished for cudawhy to compare them all"
               : NULL;
}

void add_unclear_stall(Finding *finding, const Stall *stall, const Member *waiter) {
    Arena *arena = finding->arena;
    const Membership *end = waiter->end;
    const Absence *absence = &stall->absence;
    const char *what = end->is_counted ? collective_text(arena, end, end->finished + 1) : "a collective";
    const char *doubt = absence->count
                            ? text_format(arena, "%zu of the communicator's %d ranks %s not seen", absence->count,
                                          absence->among, plural(absence->count, "was", "were"))
                            : doubt_about_the_others(arena, stall);
    finding_fact(finding, "nccl", "%s is not known to have ended; %s", end->is_set_up ? what : "NCCL's set-up",
                 doubt ? doubt : "every rank has come as far, so none is behind");
    if (absence->count) {
        finding_fix(
            finding,
            "to learn which rank is at fault while it hangs, with every rank under cudawhy: " FIX_BY_INSPECTING_ALL);
    } else if (doubt) {
        finding_fix(finding, "read the other ranks' output for an error, and compare their lines in 'cudawhy inspect'");
    } else {
        finding_fix(finding, "%ssuspect the link between the ranks: run again with NCCL_DEBUG=INFO",
                    end->is_set_up ? "if no rank has a kernel of its own that never ends, " : "");
    }
}
