#include "core/rules/job/stalls.h"

#include <sys/param.h>

enum {
    LONGEST_PAUSE_OF_A_SLOW_RANK = 5000,
    MOST_MISSING_NAMED = 1 << 17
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

/* A rank that waits in a collective of this communicator is held up like the rest, however far it got on the host. */
static StallKind find_laggards(Arena *arena, Stall *stall) {
    Members ahead = LIST_FILTER(arena, member, stall->waiters, member->end->made > stall->least_made);
    Members behind = LIST_FILTER(arena, member, stall->group->members,
                                 member->end->made == stall->least_made && !waits_in_it(member));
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

/* NULL unless there is exactly one. */
static const Activity *process_launched_as(const Job *job, JobPlace peer, int rank) {
    const Activity *found = NULL;
    size_t count = 0;
    FOR_EACH (process, job->processes) {
        if (peer.job && (*process)->place.job == peer.job && (*process)->place.number == rank) {
            found = *process;
            count++;
        }
    }
    return count == 1 ? found : NULL;
}

static void name_missing(Arena *arena, const Job *job, Stall *stall) {
    Members members = stall->group->members;
    JobPlace peer = members.items->process->place;
    size_t next = 0;
    for (int rank = 0; rank < stall->group->size && stall->missing_ranks.count < MOST_MISSING_NAMED; rank++) {
        if (next < members.count && members.items[next].name == rank) {
            next++;
            continue;
        }
        if (!stall->missing_ranks.count && peer.size == stall->group->size) {
            stall->latecomer = process_launched_as(job, peer, rank);
        }
        LIST_PUSH(arena, &stall->missing_ranks, text_format(arena, "%d", rank));
    }
}

/* False if none is missing, or if they are more likely out of sight. */
static bool find_missing(Arena *arena, const Job *job, Stall *stall) {
    const Group *group = stall->group;
    stall->missing = group->size > 0 ? (size_t)group->size - MIN(group->members.count, (size_t)group->size) : 0;
    size_t hosts = (size_t)group->members.items->process->place.hosts;
    if (!stall->missing || LIST_FIND(member, group->members, !member->process->host_is_covered)) {
        return false;
    }
    if (group->has_the_jobs_ranks) {
        name_missing(arena, job, stall);
    }
    const Activity *latecomer = stall->latecomer;
    if (latecomer && (latecomer->may_hide_ranks || !latecomer->is_under_the_shim)) {
        return false;
    }
    if (latecomer && !group->is_set_up && job->hosts_covered < hosts) {
        stall->missing = stall->missing_ranks.count = 1;
    }
    stall->latecomer = group->is_set_up ? NULL : latecomer;
    stall->job_hides_ranks = LIST_FIND(process, job->processes, (*process)->may_hide_ranks);
    stall->is_sure =
        (stall->latecomer && stall->missing == 1) || (hosts && job->hosts_covered >= hosts && !stall->job_hides_ranks);
    return stall->is_sure || job->hosts_covered >= hosts;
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
    return find_missing(arena, job, stall) ? STALL_MISSING : STALL_UNCLEAR;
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
    bool seems_missing = find_missing(arena, job, stall);
    StallKind kind = is_counted && !stall->is_sure ? find_laggards(arena, stall) : STALL_UNCLEAR;
    return kind == STALL_UNCLEAR && seems_missing ? STALL_MISSING : kind;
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
