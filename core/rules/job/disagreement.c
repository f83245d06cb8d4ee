#include "core/rules/job/disagreement.h"

#include "core/rules/job/stall_text.h"

#include <sys/param.h>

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
        if (run && !side && sides.count < MOST_RANK_LINES) {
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

Finding *rule_different_collectives(Arena *arena, const Stall *stall) {
    Sides sides = sides_of(arena, stall);
    /* Agreement is not quite transitive where a type is unknown. */
    const Side *one = sides.items;
    const Side *other = &sides.items[sides.count > 1];
    Finding *finding = finding_new(arena, CODE_RANKS_DISAGREE, stall_severity(stall, true), one->run->at,
                                   "as collective %s, %s, but %s", text_grouped(arena, stall->number),
                                   side_text(arena, one), side_text(arena, other));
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
    add_stalls_wait(finding, &blamed);
    bool is_one_line = one->run->at && other->run->at && strcmp(one->run->at, other->run->at) == 0;
    finding_fix(finding, "%s",
                is_one_line && strcmp(one->run->name, other->run->name) == 0
                    ? "give that collective the same size, type and root in every rank, by padding if need be; if the "
                      "sizes come in turn, look for a rank that has skipped one"
                    : SAME_COLLECTIVES "; look for a branch that only some ranks took before those lines");
    return finding;
}

Finding *rule_bad_set_up(Arena *arena, const Stall *stall) {
    Members members = stall->group->members;
    const Member *odd = LIST_FIND(member, members, member->end->size != members.items->end->size);
    const Member *twin = LIST_FIND(member, members, member != members.items && member->name == member[-1].name);
    const Member *one = odd || !twin ? members.items : twin - 1;
    const Member *other = odd ? odd : twin;
    Finding *finding = finding_new(arena, CODE_RANKS_DISAGREE, stall_severity(stall, true), "set-up",
                                   "NCCL's set-up cannot end, as %s",
                                   odd ? "its ranks disagree about how many they are"
                                       : text_format(arena, "two processes have joined it as rank %d", one->end->rank));
    const Member *both[] = {one, other ? other : one};
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        finding_item(finding, "joined", "%s, as rank %d of %d", process_text(arena, both[i]->process),
                     both[i]->end->rank, both[i]->end->size);
    }
    add_stalls_wait(finding, stall);
    finding_fix(finding, "give every process the same number of ranks, and a rank of its own from 0 up");
    return finding;
}

Finding *rule_deadlock(Arena *arena, const Stall *const *stalls, size_t count) {
    /* A rank may have left its collective to end in the background, and wait for a kernel. */
    bool is_proven = !FIND_AMONG(stall, stalls, count, stall_longest_waiter(*stall)->process->kernels.has_others);
    Finding *finding =
        finding_new(arena, CODE_RANKS_DISAGREE, stall_severity(stalls[0], is_proven), "order",
                    "the ranks %s for each other in different communicators", is_proven ? "wait" : "likely wait");
    for (size_t i = 0; i < MIN(count, MOST_RANK_LINES); i++) {
        const char *set_up = stalls[i]->waiters.items->end->at;
        finding_item(finding, "circle", "%s, which %s %s not made%s%s", waiting_text(arena, stalls[i]),
                     members_text(arena, stalls[i]->culprits), plural(stalls[i]->culprits.count, "has", "have"),
                     set_up ? "; that communicator was set up " : "", set_up ? set_up : "");
    }
    finding_fix(finding, "make every rank use those communicators in the same order");
    return finding;
}
