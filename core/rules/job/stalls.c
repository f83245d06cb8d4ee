#include "core/rules/job/stalls.h"

#include <sys/param.h>

enum {
    LONGEST_PAUSE_OF_A_SLOW_RANK = 5000
};

static bool waits_in_it(const Member *member) {
    const ThreadWait *wait = activity_wait(member->process);
    const Membership *end = member->end;
    if (!wait || end->state == COMMUNICATOR_CLOSED) {
        return false;
    }
    if (!end->is_set_up) {
        return wait->kind == WAIT_FOR_RANKS;
    }
    return wait->kind != WAIT_COMPILING &&
           (end->is_counted ? end->finished < end->made : member->process->kernels.has_nccls);
}

const Member *stall_longest_waiter(const Stall *stall) {
    const Member *longest = stall->waiters.items;
    FOR_EACH (member, stall->waiters) {
        const ThreadWait *wait = member->process->waits.items;
        const ThreadWait *best = longest->process->waits.items;
        bool is_longer =
            wait->lateness != best->lateness ? wait->lateness > best->lateness : wait->length > best->length;
        longest = is_longer ? member : longest;
    }
    return longest;
}

bool collectives_agree(const CollectiveRun *one, const CollectiveRun *other) {
    if (strcmp(one->name, other->name) != 0 || one->root != other->root) {
        return false;
    }
    if (strcmp(one->type, other->type) == 0) {
        return one->count == other->count;
    }
    return !collective_reduces(one->name) &&
           one->count * nccl_type_size(one->type) == other->count * nccl_type_size(other->type);
}

/* UINT64_MAX if there is none. */
static uint64_t first_disagreement(const Membership *left, const Membership *right) {
    for (size_t i = 0, k = 0; i < left->runs.count && k < right->runs.count;) {
        const CollectiveRun *one = &left->runs.items[i];
        const CollectiveRun *other = &right->runs.items[k];
        uint64_t start = MAX(one->first, other->first);
        if (start - one->first < one->times && start - other->first < other->times && !collectives_agree(one, other)) {
            return start;
        }
        bool is_first_to_end = one->first + one->times <= other->first + other->times;
        i += is_first_to_end;
        k += !is_first_to_end;
    }
    return UINT64_MAX;
}

static bool find_disagreement(Stall *stall) {
    uint64_t number = UINT64_MAX;
    const Membership *reference = stall->waiters.items->end;
    FOR_EACH (member, stall->group->members) {
        number = MIN(number, first_disagreement(reference, member->end));
    }
    stall->number = number == UINT64_MAX ? stall->number : number;
    return number != UINT64_MAX;
}

/* A rank that waits in a collective of this communicator is held up like the rest, however far it got on the host. It
 * waits for something else if another rank has seen all its collectives end. */
static StallKind find_laggards(Arena *arena, Stall *stall) {
    bool have_ended = LIST_FIND(member, stall->group->members, member->end->finished >= stall->least_made);
    Members ahead = LIST_FILTER(arena, member, stall->waiters, member->end->made > stall->least_made);
    Members behind = LIST_FILTER(arena, member, stall->group->members,
                                 member->end->made == stall->least_made && (have_ended || !waits_in_it(member)));
    if (!ahead.count || !behind.count) {
        return STALL_UNCLEAR;
    }
    stall->waiters = ahead;
    stall->number = stall->least_made + 1;
    stall->culprits = LIST_FILTER(arena, member, behind, member->end->state != COMMUNICATOR_OPEN);
    if (stall->culprits.count) {
        return STALL_LEFT;
    }
    uint64_t pause = MIN(stall_longest_waiter(stall)->process->waits.items->length / 2, LONGEST_PAUSE_OF_A_SLOW_RANK);
    Members still = LIST_FILTER(arena, member, behind, member->end->quiet >= pause);
    stall->culprits = still.count ? still : behind;
    return still.count ? STALL_BEHIND : STALL_SLOW;
}

static bool is_ill_formed(const Group *group) {
    Members members = group->members;
    return LIST_FIND(member, members,
                     member != members.items &&
                         (member->name == member[-1].name || member->end->size != member[-1].end->size));
}

static StallKind judge_set_up(Arena *arena, const Job *job, Stall *stall) {
    if (is_ill_formed(stall->group)) {
        return STALL_BAD_SET_UP;
    }
    stall->culprits = LIST_FILTER(arena, member, stall->group->members, member->end->state != COMMUNICATOR_OPEN);
    if (stall->culprits.count && stall->culprits.count < stall->group->members.count) {
        return STALL_LEFT;
    }
    stall->culprits.count = 0;
    stall->absence = absence_in(arena, job, stall->group);
    return stall->absence.certainty ? STALL_MISSING : STALL_UNCLEAR;
}

/* Those that are known to have exited with their share undone. */
static bool find_the_dead(Arena *arena, Stall *stall) {
    uint64_t needed = stall_longest_waiter(stall)->end->made;
    Members dead = LIST_FILTER(arena, member, stall->group->members,
                               member->process->has_exited && member->end->finished < needed);
    if (dead.count) {
        stall->absence = (Absence){dead.count, .ranks = members_numbers(arena, dead), .certainty = ABSENCE_SURE};
    }
    return dead.count;
}

static StallKind judge_collectives(Arena *arena, const Job *job, Stall *stall) {
    Members members = stall->group->members;
    /* Two jobs that were given one id. */
    if (is_ill_formed(stall->group)) {
        return STALL_UNCLEAR;
    }
    bool is_counted = !LIST_FIND(member, members, !member->end->is_counted);
    FOR_EACH (member, members) {
        stall->least_made = is_counted ? MIN(stall->least_made, member->end->made) : UINT64_MAX;
    }
    stall->number = is_counted ? stall_longest_waiter(stall)->end->finished + 1 : 0;
    if (is_counted && find_disagreement(stall)) {
        return STALL_DISAGREE;
    }
    stall->absence = absence_in(arena, job, stall->group);
    bool has_lost_one =
        (stall->absence.certainty == ABSENCE_SURE && !stall->group->whole) || find_the_dead(arena, stall);
    StallKind kind = is_counted && !has_lost_one ? find_laggards(arena, stall) : STALL_UNCLEAR;
    return kind == STALL_UNCLEAR && stall->absence.certainty ? STALL_MISSING : kind;
}

Stall stall_of(Arena *arena, const Job *job, const Group *group) {
    Stall stall = {.group = group, .least_made = UINT64_MAX};
    stall.waiters = LIST_FILTER(arena, member, group->members, waits_in_it(member));
    /* A communicator of one rank waits for nobody. */
    if (!stall.waiters.count || group->size == 1) {
        return stall;
    }
    stall.kind = (group->is_set_up ? judge_collectives : judge_set_up)(arena, job, &stall);
    /* Its own threads carry its share of a collective, so it holds the others up even if it has made that. */
    Members stopped = LIST_FILTER(arena, member, group->members,
                                  member->process->is_stopped && member->end->state != COMMUNICATOR_CLOSED);
    if (stopped.count && stall.kind <= STALL_BEHIND) {
        stall.kind = STALL_STOPPED;
        stall.culprits = stopped;
    }
    return stall;
}
