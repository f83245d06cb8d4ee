#include "cli/summarize/inspections.h"

#include "cli/inspect/wire.h"
#include "cli/summarize/record.h"

#include <limits.h>

/* One run of `cudawhy inspect`. What is missing is empty. */
struct Report {
    LIST_OF(Activity *) processes;
    const char *host;
    const char *time;
    const char *view; /* the same for all that saw the same processes; NULL without its last record */
    bool covers_the_host;
    bool has_ended;
    uint64_t records_sent;
    uint64_t records_seen;
};

static const char *text_or(Arena *arena, const json_t *object, const char *key, const char *otherwise) {
    const char *text = record_string(object, key);
    return text ? text_copy(arena, text) : otherwise;
}

static uint64_t count_in(const json_t *object, const char *key) {
    double number = json_number_value(json_object_get(object, key));
    return number > 0 && number < 0x1p63 ? (uint64_t)number : 0;
}

static int integer_or(const json_t *object, const char *key, int otherwise) {
    const json_t *value = json_object_get(object, key);
    double number = json_number_value(value);
    return json_is_number(value) && number >= INT_MIN && number <= INT_MAX ? (int)number : otherwise;
}

static bool flag_in(const json_t *object, const char *key) {
    return json_is_true(json_object_get(object, key));
}

static uint64_t id_in(const json_t *object, const char *key) {
    const char *text = record_string(object, key);
    return text ? strtoull(text, NULL, 16) : 0;
}

/* The first of them, if it is none. */
static unsigned word_among(const json_t *object, const char *key, const char *const *words, size_t count) {
    const char *text = record_string(object, key);
    const char *const *found = text ? FIND_AMONG(word, words, count, strcmp(*word, text) == 0) : NULL;
    return found ? (unsigned)(found - words) : 0;
}

#define WORD_IN(object, key, words) word_among(object, key, words, COUNT_OF(words))

static ThreadWait wait_in(Arena *arena, const json_t *wait) {
    return (ThreadWait){.kind = WORD_IN(wait, "for", wait_kind_words),
                        .lateness = WORD_IN(wait, "lateness", lateness_words),
                        .call = text_or(arena, wait, "call", "a CUDA call"),
                        .thread = text_or(arena, wait, "thread", NULL),
                        .at = text_or(arena, wait, "at", NULL),
                        .line = text_or(arena, wait, "line", NULL),
                        .length = count_in(wait, "milliseconds"),
                        .longest_before = count_in(wait, "longest_before")};
}

static RunningKernels kernels_in(Arena *arena, const json_t *kernels) {
    const char *suspect = text_or(arena, kernels, "suspect", NULL);
    return (RunningKernels){.lines = record_strings(arena, json_object_get(kernels, "lines")),
                            .count = count_in(kernels, "count"),
                            .suspect = suspect,
                            .suspect_is_alone = suspect && flag_in(kernels, "suspect_is_alone"),
                            .has_own = flag_in(kernels, "has_own"),
                            .has_others = flag_in(kernels, "has_others"),
                            .has_nccls = flag_in(kernels, "has_nccls"),
                            .is_whole = flag_in(kernels, "is_whole")};
}

static Activity *activity_in(Arena *arena, const json_t *record) {
    const json_t *job = json_object_get(record, "job");
    Activity *activity = ARENA_NEW(arena, Activity);
    *activity = (Activity){.host = text_or(arena, record, "host", "an unknown host"),
                           .name = text_or(arena, record, "name", "a process"),
                           .pid = integer_or(record, "pid", 0),
                           .started = count_in(record, "started"),
                           .rank = text_or(arena, record, "rank", NULL),
                           .place = {id_in(job, "id"), integer_or(job, "rank", 0), integer_or(job, "size", 0),
                                     integer_or(job, "hosts", 0)},
                           .is_python = flag_in(record, "is_python"),
                           .is_stopped = flag_in(record, "is_stopped"),
                           .is_working = flag_in(record, "is_working"),
                           .is_under_the_shim = flag_in(record, "is_under_the_shim"),
                           .may_hide_ranks = flag_in(record, "may_hide_ranks"),
                           .last_seen = text_or(arena, record, "last_seen", NULL),
                           .kernels = kernels_in(arena, json_object_get(record, "kernels"))};
    const json_t *waits = json_object_get(record, "waits");
    for (size_t i = 0; i < json_array_size(waits); i++) {
        LIST_PUSH(arena, &activity->waits, wait_in(arena, json_array_get(waits, i)));
    }
    return activity;
}

static CollectiveRun run_in(Arena *arena, const json_t *run) {
    return (CollectiveRun){.first = count_in(run, "first"),
                           .times = count_in(run, "times"),
                           .name = text_or(arena, run, "name", "collective"),
                           .type = text_or(arena, run, "type", "items"),
                           .count = count_in(run, "count"),
                           .root = integer_or(run, "root", -1),
                           .at = text_or(arena, run, "at", NULL),
                           .is_replayed = flag_in(run, "is_replayed")};
}

static void add_membership(Arena *arena, Activity *activity, const json_t *record) {
    Membership read = {.id = id_in(record, "id"),
                       .rank = integer_or(record, "rank", 0),
                       .size = integer_or(record, "size", 0),
                       .colour = integer_or(record, "colour", 0),
                       .state = WORD_IN(record, "state", communicator_state_words),
                       .is_split = json_object_get(record, "colour"),
                       .is_set_up = flag_in(record, "is_set_up"),
                       .is_counted = flag_in(record, "is_counted"),
                       .made = count_in(record, "made"),
                       .finished = count_in(record, "finished"),
                       .quiet = count_in(record, "quiet"),
                       .at = text_or(arena, record, "at", NULL)};
    Membership *end =
        activity->memberships.count ? &activity->memberships.items[activity->memberships.count - 1] : NULL;
    if (!end || end->id != read.id || end->rank != read.rank) {
        LIST_PUSH(arena, &activity->memberships, read);
        end = &activity->memberships.items[activity->memberships.count - 1];
    }
    const json_t *runs = json_object_get(record, "collectives");
    for (size_t i = 0; i < json_array_size(runs); i++) {
        LIST_PUSH(arena, &end->runs, run_in(arena, json_array_get(runs, i)));
    }
}

void inspections_add(Census *census, const char *kind, const json_t *record) {
    SCOPED_ARENA(scratch);
    Arena *arena = census->arena;
    bool is_new = false;
    struct Report *report = census_thing(
        census, text_format(&scratch, "inspection %s", record_string(record, "inspection")), sizeof *report, &is_new);
    if (is_new) {
        report->time = "";
        LIST_PUSH(arena, &census->inspections, report);
    }
    Activity *last = report->processes.count ? report->processes.items[report->processes.count - 1] : NULL;
    /* The rest is a copy of the same output. */
    if (!kind || report->has_ended) {
        return;
    }
    if (strcmp(kind, "process") == 0) {
        LIST_PUSH(arena, &report->processes, activity_in(arena, record));
        report->host = report->processes.items[0]->host;
        report->records_seen++;
    } else if (strcmp(kind, "communicator") == 0 && last && last->pid == integer_or(record, "pid", 0)) {
        add_membership(arena, last, record);
        report->records_seen++;
    } else if (strcmp(kind, "inspection") == 0) {
        report->host = text_or(arena, record, "host", NULL);
        report->time = text_or(arena, record, "time", "");
        report->view = text_or(arena, record, "view", NULL);
        report->covers_the_host = flag_in(record, "covers_the_host");
        report->records_sent = count_in(record, "records");
        report->has_ended = true;
    }
}

static bool is_intact(const struct Report *report) {
    return report->view && report->records_seen == report->records_sent;
}

static int best_first(const void *left, const void *right) {
    const struct Report *one = *(struct Report *const *)left;
    const struct Report *other = *(struct Report *const *)right;
    int order = is_intact(other) - is_intact(one);
    order = order ? order : strcmp(other->time, one->time);
    return order ? order : other->covers_the_host - one->covers_the_host;
}

/* True if it adds any. */
static bool take_processes(Census *census, const struct Report *report, bool covers, Job *job) {
    size_t before = job->processes.count;
    FOR_EACH (process, report->processes) {
        SCOPED_ARENA(scratch);
        const Activity *one = *process;
        if (census_first_sight(
                census, text_format(&scratch, "running %d %ju %s", one->pid, (uintmax_t)one->started, one->host))) {
            (*process)->host_number = covers ? job->hosts_covered : 0;
            /* Its communicators may be among what was lost. */
            (*process)->may_hide_ranks |= !is_intact(report);
            LIST_PUSH(census->arena, &job->processes, *process);
        }
    }
    return job->processes.count > before;
}

static int by_host(const void *left, const void *right) {
    const Activity *one = *(Activity *const *)left;
    const Activity *other = *(Activity *const *)right;
    int order = strverscmp(one->host, other->host);
    order = order ? order : (one->host_number > other->host_number) - (one->host_number < other->host_number);
    return order ? order : (one->pid > other->pid) - (one->pid < other->pid);
}

Job inspections_join(Census *census, StringList *complaints) {
    Arena *arena = census->arena;
    Job job = {0};
    LIST_SORT(census->inspections, best_first);
    FOR_EACH (each, census->inspections) {
        const struct Report *report = *each;
        bool is_new = false;
        bool *is_covered = census_thing(census, text_format(arena, "view %s", report->view ? report->view : ""),
                                        sizeof(bool), &is_new);
        if (*is_covered) {
            continue;
        }
        *is_covered = is_intact(report) && report->covers_the_host;
        job.hosts_covered += *is_covered;
        bool has_added = take_processes(census, report, *is_covered, &job);
        if (!is_intact(report) && (has_added || report->view || !report->processes.count)) {
            LIST_PUSH(arena, complaints,
                      text_format(arena,
                                  "some records from %s were lost or cut on the way, so its ranks may not all "
                                  "be counted; have each host write them to a file of its own",
                                  report->host ? report->host : "one host"));
        }
    }
    LIST_SORT(job.processes, by_host);
    return job;
}
