#include "cli/summarize/census.h"

#include "cli/commands.h"
#include "cli/summarize/inspections.h"
#include "cli/summarize/release_0_1.h"
#include "core/report/json.h"

#include <stdlib.h>

enum {
    /* How many processes may be writing to one log at once, under one host name and process id. */
    MOST_NAMESAKES = 64
};

#define X(key, title) key,
static const char *const trait_keys[TRAIT_COUNT] = {TRAITS(X)};
#undef X

static void release_index(void *census) {
    json_decref(((Census *)census)->index);
}

Census *census_new(Arena *arena) {
    Census *census = arena_defer(arena, sizeof *census, release_index);
    *census = (Census){.arena = arena, .index = json_object()};
    return census;
}

void *census_thing(Census *census, const char *key, size_t size, bool *is_new) {
    const json_t *known = json_object_get(census->index, key);
    *is_new = !known;
    if (known) {
        return (void *)(intptr_t)json_integer_value(known);
    }
    void *thing = arena_alloc(census->arena, size);
    if (json_object_set_new_nocheck(census->index, key, json_integer((intptr_t)thing)) != 0) {
        exit(complain("out of memory"));
    }
    return thing;
}

bool census_first_sight(Census *census, const char *key) {
    bool is_new = false;
    census_thing(census, key, 0, &is_new);
    return is_new;
}

static void note_traits(Census *census, Arena *scratch, LoggedProcess *process, const json_t *machine) {
    for (size_t i = 0; i < TRAIT_COUNT; i++) {
        const char *text = record_string(machine, trait_keys[i]);
        if (!text || process->traits[i]) {
            continue;
        }
        bool is_new = false;
        Value *value = census_thing(census, text_format(scratch, "value %zu %s", i, text), sizeof *value, &is_new);
        if (is_new) {
            value->text = text_copy(census->arena, text);
            LIST_PUSH(census->arena, &census->values[i], value);
        }
        value->processes++;
        value->failed += process->failed;
        process->traits[i] = value;
    }
}

/* One launcher gives a process one number, but a program may go on to set another launcher's variables. */
static bool has_other_rank(const LoggedProcess *process, const json_t *record) {
    const char *rank = record_string(record, "rank");
    const char *space = rank ? strrchr(rank, ' ') : NULL;
    return space && process->rank && strncmp(rank, process->rank, (size_t)(space - rank) + 1) == 0 &&
           strcmp(rank, process->rank) != 0;
}

static bool may_have_written(const LoggedProcess *process, const json_t *record) {
    if (has_other_rank(process, record)) {
        return false;
    }
    const json_t *machine = json_object_get(record, "machine");
    for (size_t i = 0; i < TRAIT_COUNT; i++) {
        const char *text = process->traits[i] ? record_string(machine, trait_keys[i]) : NULL;
        if (text && strcmp(text, process->traits[i]->text) != 0) {
            return false;
        }
    }
    return true;
}

static const char *host_and_pid(Arena *scratch, const json_t *record) {
    const char *host = record_string(record, "host");
    return text_format(scratch, "%.0f %s", json_number_value(json_object_get(record, "pid")), host ? host : "");
}

/* Containers share host names and reuse process ids. These are the processes of this log that have the record's,
 * oldest first; one that has ended is NULL. */
static LoggedProcesses *namesakes_of(Census *census, Arena *scratch, const json_t *record) {
    bool is_new = false;
    const char *key = text_format(scratch, "namesakes %zu %s", census->lines.logs, host_and_pid(scratch, record));
    return census_thing(census, key, sizeof(LoggedProcesses), &is_new);
}

static size_t first_to_consider(const LoggedProcesses *namesakes) {
    return namesakes->count > MOST_NAMESAKES ? namesakes->count - MOST_NAMESAKES : 0;
}

/* A restarted container appends to the log of its last run. */
static void note_start(Census *census, Arena *scratch, const json_t *record) {
    LoggedProcesses *namesakes = namesakes_of(census, scratch, record);
    for (size_t i = first_to_consider(namesakes); i < namesakes->count; i++) {
        if (namesakes->items[i] && !has_other_rank(namesakes->items[i], record)) {
            namesakes->items[i] = NULL;
        }
    }
}

/* The process whose first record this is. It is known already if the log is a copy of another. */
static LoggedProcess *process_begun_by(Census *census, Arena *scratch, const json_t *record) {
    const char *host = record_string(record, "host");
    const char *rank = record_string(record, "rank");
    const char *time = record_string(record, "time");
    bool is_new = true;
    const char *key =
        text_format(scratch, "process %s %s %s", host_and_pid(scratch, record), time ? time : "", rank ? rank : "");
    LoggedProcess *process = time ? census_thing(census, key, sizeof *process, &is_new) : NULL;
    if (!process || !may_have_written(process, record)) {
        process = ARENA_NEW(census->arena, LoggedProcess);
    } else if (!is_new) {
        return process;
    }
    process->host = host ? text_copy(census->arena, host) : NULL;
    LIST_PUSH(census->arena, &census->processes, process);
    if (host && census_first_sight(census, text_format(scratch, "host %s", host))) {
        LIST_PUSH(census->arena, &census->hosts, process->host);
    }
    return process;
}

static LoggedProcess *note_process(Census *census, Arena *scratch, const json_t *record) {
    LoggedProcesses *namesakes = namesakes_of(census, scratch, record);
    LoggedProcess *process = NULL;
    for (size_t i = namesakes->count; !process && i > first_to_consider(namesakes); i--) {
        LoggedProcess *namesake = namesakes->items[i - 1];
        process = namesake && may_have_written(namesake, record) ? namesake : NULL;
    }
    if (!process) {
        process = process_begun_by(census, scratch, record);
        LIST_PUSH(census->arena, namesakes, process);
    }
    const char *rank = record_string(record, "rank");
    if (rank && !process->rank) {
        process->rank = text_copy(census->arena, rank);
    }
    note_traits(census, scratch, process, json_object_get(record, "machine"));
    return process;
}

static void note_failure(LoggedProcess *process) {
    for (size_t i = 0; i < TRAIT_COUNT && !process->failed; i++) {
        if (process->traits[i]) {
            process->traits[i]->failed++;
        }
    }
    process->failed = true;
}

static void note_finding(Census *census, Arena *scratch, const json_t *record, Heading heading, const char *place) {
    LoggedProcess *process = note_process(census, scratch, record);
    const char *time = record_string(record, "time");
    time = time ? time : "";
    bool is_new = false;
    const char *name = heading.cause && *heading.cause ? heading.cause : release_0_1_cause(scratch, record, heading);
    /* With the code in the key, a record cannot join the findings of another code by naming their cause. */
    const char *key = text_format(scratch, "cause %d %d %s", (int)heading.code, (int)heading.severity, name);
    Cause *cause = census_thing(census, key, sizeof *cause, &is_new);
    if (is_new) {
        LIST_PUSH(census->arena, &census->causes, cause);
    } else if (strcmp(cause->earliest->summary, heading.summary) != 0) {
        cause->varies = true;
    }
    if (is_new || (*time && (!*cause->time || strcmp(time, cause->time) < 0))) {
        Arena *own = is_new ? arena_child(census->arena) : cause->earliest->arena;
        arena_release(own);
        cause->earliest = record_finding(own, record, heading);
        cause->earliest->cause = text_copy(own, name);
        cause->time = text_copy(own, time);
        cause->place = text_copy(own, place);
        cause->process = process;
    }
    if (census_first_sight(census, text_format(scratch, "member %p %p", (void *)cause, (void *)process))) {
        LIST_PUSH(census->arena, &cause->processes, process);
    }
    if (heading.severity == SEVERITY_ERROR) {
        note_failure(process);
    }
}

RecordOutcome census_add(Census *census, const json_t *record, const char *log, size_t line) {
    SCOPED_ARENA(scratch);
    double schema = json_number_value(json_object_get(record, "schema"));
    const char *kind = record_string(record, "kind");
    Heading heading;
    bool is_finding = record_heading(record, &heading);
    /* An earlier summary, saved among the logs, would count as one more process. */
    bool is_summary = json_object_get(json_object_get(record, "facts"), "seen in") != NULL;
    if (schema < JSON_SCHEMA || (!kind && !is_finding) || is_summary) {
        return RECORD_FOREIGN;
    }
    if (schema > JSON_SCHEMA || (is_finding && heading.code == CODE_COUNT)) {
        return is_finding ? RECORD_TOO_NEW : RECORD_FOREIGN;
    }
    if (record_string(record, "inspection")) {
        inspections_add(census, kind, record);
    } else if (is_finding) {
        note_finding(census, &scratch, record, heading, text_format(&scratch, "%s:%zu", log, line));
    } else if (strcmp(kind, "machine") == 0) {
        note_process(census, &scratch, record);
    } else if (strcmp(kind, "active") == 0 || strcmp(kind, "inventory") == 0) {
        note_start(census, &scratch, record);
        census->logs_starts |= strcmp(kind, "active") == 0;
    }
    return RECORD_TAKEN;
}

size_t census_failed(const Census *census) {
    size_t failed = 0;
    FOR_EACH (process, census->processes) {
        failed += (*process)->failed;
    }
    return failed;
}
