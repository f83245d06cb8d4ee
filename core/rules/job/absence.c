#include "core/rules/job/absence.h"

#include <sys/param.h>

enum {
    MOST_NAMED = 1 << 17
};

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

static void name_them(Arena *arena, const Job *job, const Group *group, Absence *absence) {
    Members members = group->members;
    JobPlace peer = members.items->process->place;
    size_t next = 0;
    for (int rank = 0; rank < group->size && absence->ranks.count < MOST_NAMED; rank++) {
        if (next < members.count && members.items[next].name == rank) {
            next++;
            continue;
        }
        if (!absence->ranks.count && peer.size == group->size) {
            absence->latecomer = process_launched_as(job, peer, rank);
        }
        LIST_PUSH(arena, &absence->ranks, text_format(arena, "%d", rank));
    }
}

/* 0 if it is unknown, as for a communicator that reaches beyond what one launcher started. */
static size_t hosts_of(const Group *group) {
    JobPlace place = group->members.items->process->place;
    bool reaches_beyond = (place.size && group->size > place.size) ||
                          LIST_FIND(member, group->members, member->process->place.job != place.job);
    return reaches_beyond || place.hosts < 0 ? 0 : (size_t)place.hosts;
}

/* A host without any of the job's processes may be one that has lost them all, or none of its own. */
static size_t hosts_seen_with(const Job *job, uint64_t launch) {
    size_t count = 0;
    size_t last = 0;
    FOR_EACH (process, job->processes) {
        if ((*process)->place.job == launch && (*process)->host_number && (*process)->host_number != last) {
            last = (*process)->host_number;
            count++;
        }
    }
    return count;
}

Absence absence_in(Arena *arena, const Job *job, const Group *group) {
    group = group->whole ? group->whole : group;
    size_t size = (size_t)MAX(group->size, 0);
    Absence absence = {.count = size - MIN(group->members.count, size), .among = group->size};
    if (!absence.count || LIST_FIND(member, group->members, !member->process->host_number)) {
        return absence;
    }
    if (group->has_the_jobs_ranks) {
        name_them(arena, job, group, &absence);
    }
    const Activity *found = absence.latecomer;
    if (found && (found->may_hide_ranks || !found->is_under_the_shim)) {
        return absence;
    }
    size_t hosts = hosts_of(group);
    uint64_t launch = group->members.items->process->place.job;
    bool has_seen_all = hosts && hosts_seen_with(job, launch) >= hosts;
    absence.latecomer = group->is_set_up ? NULL : found;
    if (absence.latecomer && !has_seen_all) {
        absence.count = absence.ranks.count = 1;
    }
    absence.job_hides_ranks = LIST_FIND(
        process, job->processes,
        (*process)->may_hide_ranks && (!hosts || !launch || !(*process)->place.job || (*process)->place.job == launch));
    if ((absence.latecomer && absence.count == 1) || (has_seen_all && !absence.job_hides_ranks)) {
        absence.certainty = ABSENCE_SURE;
    } else if (job->hosts_covered >= hosts) {
        absence.certainty = ABSENCE_LIKELY;
    }
    return absence;
}
