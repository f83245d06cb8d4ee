#include "core/rules/job/groups.h"

#include "core/base/names.h"

#define COMPARE(left, right) (((left) > (right)) - ((left) < (right)))

/* By its launcher, unless it is in a communicator that is larger than the launcher knows of. */
static JobPlace place_in_job(const Activity *process) {
    JobPlace place = process->place;
    FOR_EACH (end, process->memberships) {
        if (end->size > place.size) {
            place.size = end->size;
            place.number = end->rank;
        }
    }
    return place;
}

static int by_communicator(const void *left, const void *right) {
    const Membership *one = ((const Member *)left)->end;
    const Membership *other = ((const Member *)right)->end;
    if (one->id != other->id) {
        return COMPARE(one->id, other->id);
    }
    return one->colour != other->colour ? COMPARE(one->colour, other->colour) : COMPARE(one->rank, other->rank);
}

static int by_name(const void *left, const void *right) {
    return COMPARE(((const Member *)left)->name, ((const Member *)right)->name);
}

static bool has_namesakes(Members sorted) {
    return LIST_FIND(member, sorted, member != sorted.items && member->name == member[-1].name);
}

static int by_process(const void *left, const void *right) {
    return COMPARE(((const Member *)left)->index, ((const Member *)right)->index);
}

static Group group_of(Members members, int size, bool is_set_up) {
    Group group = {members, NULL, size, is_set_up, true};
    LIST_SORT(members, by_process);
    FOR_EACH (member, members) {
        JobPlace place = place_in_job(member->process);
        member->name = place.number;
        group.has_the_jobs_ranks &= place.number == member->end->rank && place.size == group.size;
        if (member != members.items && member->index == member[-1].index) {
            member->shares_its_process = member[-1].shares_its_process = true;
        }
    }
    LIST_SORT(members, by_name);
    if (has_namesakes(members)) {
        FOR_EACH (member, members) {
            member->name = member->end->rank;
        }
        LIST_SORT(members, by_name);
    }
    return group;
}

static int largest_first(const void *left, const void *right) {
    const Group *one = left;
    const Group *other = right;
    return one->members.count != other->members.count ? COMPARE(other->members.count, one->members.count)
                                                      : by_communicator(one->members.items, other->members.items);
}

/* How many from `start` on share its communicator, or only its split. */
static Members run_from(Members all, size_t start, bool by_colour) {
    Members run = {all.items + start, 1, 1};
    while (start + run.count < all.count && run.items[run.count].end->id == run.items->end->id &&
           (!by_colour || run.items[run.count].end->colour == run.items->end->colour)) {
        run.capacity = ++run.count;
    }
    return run;
}

Groups groups_of(Arena *arena, const Job *job) {
    Members all = {0};
    for (size_t i = 0; i < job->processes.count; i++) {
        FOR_EACH (end, job->processes.items[i]->memberships) {
            LIST_PUSH(arena, &all, (Member){.process = job->processes.items[i], .index = i, .end = end});
        }
    }
    LIST_SORT(all, by_communicator);
    Groups groups = {0};
    for (size_t start = 0; start < all.count;) {
        /* Until a split has ended, all its ranks wait for each other, whatever their colour. */
        Members family = run_from(all, start, false);
        bool is_set_up = LIST_FIND(member, family, member->end->is_set_up);
        Group whole = group_of(LIST_FILTER(arena, member, family, true), family.items->end->size, is_set_up);
        if (!is_set_up || !family.items->end->is_split) {
            LIST_PUSH(arena, &groups, whole);
            start += family.count;
            continue;
        }
        const Group *kept = arena_copy(arena, &whole, sizeof whole);
        for (size_t end = start + family.count; start < end;) {
            Group part = group_of(run_from(all, start, true), 0, true);
            part.whole = kept;
            start += part.members.count;
            LIST_PUSH(arena, &groups, part);
        }
    }
    LIST_SORT(groups, largest_first);
    return groups;
}

const char *ranks_text(Arena *arena, StringList numbers) {
    return text_format(arena, "rank%s %s", numbers.count == 1 ? "" : "s", names_in_short(arena, numbers));
}

StringList members_numbers(Arena *arena, Members members) {
    StringList numbers = {0};
    FOR_EACH (member, members) {
        LIST_PUSH(arena, &numbers, text_format(arena, "%d", member->name));
    }
    return numbers;
}

const char *members_text(Arena *arena, Members members) {
    return ranks_text(arena, members_numbers(arena, members));
}

const char *process_text(Arena *arena, const Activity *process) {
    return text_format(arena, "%s (pid %d) on %s", process->name, process->pid, process->host);
}
