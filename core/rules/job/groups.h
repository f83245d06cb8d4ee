/* The communicators of a job, each with the ranks that were found of it. The arena owns the results. */
#pragma once

#include "core/facts/activity.h"

typedef struct {
    const Activity *process;
    size_t index; /* of that process in the job */
    const Membership *end;
    bool shares_its_process; /* with another member, so the process's waits need not be its own */
    int name; /* its rank in the whole job, if that tells the members apart; otherwise in the communicator */
} Member;

typedef LIST_OF(Member) Members;

typedef struct Group {
    Members members;           /* by rank */
    const struct Group *whole; /* for a part of a split, all its parts as one; otherwise NULL */
    int size;                  /* 0 if it is unknown */
    bool is_set_up;
    bool has_the_jobs_ranks; /* so those that are missing can be named too */
} Group;

typedef LIST_OF(Group) Groups;

/* The largest first. */
Groups groups_of(Arena *arena, const Job *job);

/* "rank 7", "ranks 0 to 6". */
const char *ranks_text(Arena *arena, StringList numbers);
StringList members_numbers(Arena *arena, Members members);
const char *members_text(Arena *arena, Members members);

/* "python (pid 41) on node3". */
const char *process_text(Arena *arena, const Activity *process);
