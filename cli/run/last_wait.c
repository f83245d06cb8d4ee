#include "cli/run/last_wait.h"

#include "cli/inspect/subject.h"
#include "core/base/clock.h"
#include "core/report/log.h"
#include "core/report/settings.h"

#include <sys/param.h>

enum {
    LONG_WAIT = 3000, /* milliseconds */
    FRESH_FOR = 1000,
    STALE_SHARE = 50 /* of the wait, so that a wait of hours costs little */
};

typedef struct {
    Arena arena;
    Subject *subject;
    bool has_ended;
} Followed;

struct LastWait {
    Arena arena;
    Handover *handover;
    LIST_OF(Followed *) followed;
    Arena prepared;
    const char *text;
    uint64_t prepared_for; /* the waits that the text is about */
    uint64_t stale_at;
    uint64_t said_at;
    bool is_kept; /* the text is of a wait in which a process died, and has yet to be said */
    Arena of_the_dead;
    LIST_OF(Activity *) dead; /* ranks that the living may be waiting for */
};

/* The long waits that have begun since the watcher last spoke, or kept a text. */
typedef struct {
    uint64_t key; /* 0 if there are none */
    uint64_t longest;
    bool one_has_died;
} LongWaits;

LastWait *last_wait_new(Handover *handover) {
    static LastWait last;
    last.handover = handover;
    return &last;
}

static void take_new_records(LastWait *last) {
    for (size_t i = 0; i < MOST_RECORDS_OFFERED; i++) {
        int pid = last->handover->records[i] ? atomic_exchange(&last->handover->records[i], 0) : 0;
        Followed *one = pid ? calloc(1, sizeof *one) : NULL;
        if (one) {
            one->subject = subject_new(&one->arena, running_read(&one->arena, pid));
            one->has_ended = !one->subject->file;
            LIST_PUSH(&last->arena, &last->followed, one);
        }
    }
}

static void look_at(Followed *one, uint64_t said_ago, LongWaits *waits) {
    RecordFile *file = one->subject->file;
    /* In this order: a process says that it ends well before it ends. */
    char state = running_state_now(one->subject->process);
    record_file_look(file);
    one->has_ended = !state || file->trouble;
    for (size_t i = 0; i < file->thread_count && !file->needs_no_last_word && !state_is_stopped(state); i++) {
        uint64_t length = 0;
        if (record_file_wait(file, i, &length) && length >= LONG_WAIT && length < said_ago) {
            waits->key = hash_word(hash_word(waits->key, (uintptr_t)&file->threads[i]), file->threads[i].since) | 1;
            waits->longest = MAX(waits->longest, length);
            waits->one_has_died |= !state;
        }
    }
}

static LongWaits look(LastWait *last) {
    LongWaits waits = {0};
    take_new_records(last);
    FOR_EACH (one, last->followed) {
        if (!(*one)->has_ended) {
            look_at(*one, last->said_at ? clock_milliseconds() - last->said_at : UINT64_MAX, &waits);
        }
    }
    return waits;
}

static Activity *activity_of(Arena *arena, Followed *one) {
    Activity activity =
        subject_sighting(arena, one->subject, (Patience){LONG_WAIT, USUAL_PATIENCE.error_after, false}).activity;
    activity.name = text_copy(arena, activity.name);
    return arena_copy(arena, &activity, sizeof activity);
}

static void remember_dead_rank(LastWait *last, Followed *one) {
    Activity *activity =
        one->subject->file && last->dead.count < MOST_RECORDS_OFFERED ? activity_of(&last->of_the_dead, one) : NULL;
    if (activity && activity->memberships.count) {
        activity->has_exited = true;
        LIST_PUSH(&last->of_the_dead, &last->dead, activity);
    }
}

static void forget_the_ended(LastWait *last) {
    bool any_lives = LIST_FIND(one, last->followed, !(*one)->has_ended);
    if (!any_lives) {
        arena_release(&last->of_the_dead);
        memset(&last->dead, 0, sizeof last->dead);
    }
    size_t kept = 0;
    FOR_EACH (one, last->followed) {
        if ((*one)->has_ended) {
            if (any_lives) {
                remember_dead_rank(last, *one);
            }
            arena_release(&(*one)->arena);
            free(*one);
        } else {
            last->followed.items[kept++] = *one;
        }
    }
    last->followed.count = kept;
}

static void prepare(LastWait *last, LongWaits waits) {
    Arena *arena = &last->prepared;
    arena_release(arena);
    Job job = {0};
    FOR_EACH (one, last->followed) {
        if ((*one)->subject->file) {
            LIST_PUSH(arena, &job.processes, activity_of(arena, *one));
        }
    }
    LIST_APPEND(arena, &job.processes, last->dead)
    Origin origin = log_origin(arena);
    const Activity *const *waiter = (const Activity *const *)LIST_FIND(process, job.processes, activity_wait(*process));
    origin.pid = waiter ? (*waiter)->pid : origin.pid;
    origin.rank = waiter ? (*waiter)->rank : NULL;
    Text text = {.arena = arena};
    FindingList findings = judge_job(arena, &job).findings;
    FOR_EACH (finding, findings) {
        /* The user is asking, so a compilation is worth as much as a warning. */
        if (settings_want((*finding)->code, MIN((*finding)->severity, SEVERITY_WARNING))) {
            text_add(&text, "%s",
                     settings.json ? finding_as_json(*finding, &origin) : finding_as_text(*finding, NULL, false));
        }
    }
    last->text = text_string(&text);
    last->prepared_for = waits.key;
    last->stale_at = clock_milliseconds() + MAX(FRESH_FOR, waits.longest / STALE_SHARE);
}

static void update(LastWait *last, bool speaks) {
    LongWaits waits = look(last);
    bool is_stale =
        waits.key != last->prepared_for || (!speaks && !waits.one_has_died && clock_milliseconds() >= last->stale_at);
    if (waits.key && is_stale) {
        prepare(last, waits);
    }
    last->is_kept = waits.key ? waits.one_has_died : last->is_kept;
    if (speaks && (waits.key || last->is_kept) && *last->text) {
        log_write(last->text);
    }
    last->is_kept &= !speaks;
    if (waits.key && (speaks || waits.one_has_died)) {
        last->said_at = clock_milliseconds();
    }
    forget_the_ended(last);
}

void last_wait_tick(LastWait *last) {
    update(last, false);
}

void last_wait_interrupted(LastWait *last) {
    update(last, true);
}

void last_wait_program_ended(LastWait *last, int status) {
    update(last, status != 0 || !last->handover->has_ended_well);
}
