#include "cli/summarize/census.h"

#include "cli/commands.h"
#include "cli/summarize/record.h"
#include "core/report/json.h"

#include <stdlib.h>

static void release_index(void *census) {
    json_decref(((Census *)census)->index);
}

Census *census_new(Arena *arena) {
    Census *census = arena_defer(arena, sizeof *census, release_index);
    *census = (Census){.arena = arena, .index = json_object()};
    return census;
}

/* The thing with this key. One that is new is zeroed, and sets `is_new`. */
static void *find_or_add(Census *census, const char *key, size_t size, bool *is_new) {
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
    find_or_add(census, key, 0, &is_new);
    return is_new;
}

static void note_traits(Census *census, Arena *scratch, Process *process, const json_t *machine) {
#define X(key, title) key,
    static const char *const keys[TRAIT_COUNT] = {TRAITS(X)};
#undef X
    for (size_t i = 0; i < TRAIT_COUNT; i++) {
        const char *text = record_string(machine, keys[i]);
        if (!text || process->traits[i]) {
            continue;
        }
        bool is_new = false;
        Value *value = find_or_add(census, text_format(scratch, "value %zu %s", i, text), sizeof *value, &is_new);
        if (is_new) {
            value->text = text_copy(census->arena, text);
            LIST_PUSH(census->arena, &census->values[i], value);
        }
        value->processes++;
        process->traits[i] = value;
    }
}

/* Containers on one host share its name and reuse process ids, so a process is also known by its log. */
static Process *note_process(Census *census, Arena *scratch, const json_t *record) {
    const char *host = record_string(record, "host");
    const char *rank = record_string(record, "rank");
    const char *key = text_format(scratch, "process %zu %.0f %s", census->lines.logs,
                                  json_number_value(json_object_get(record, "pid")), host ? host : "");
    bool is_new = false;
    Process *process = find_or_add(census, key, sizeof *process, &is_new);
    if (is_new) {
        process->host = host ? text_copy(census->arena, host) : NULL;
        LIST_PUSH(census->arena, &census->processes, process);
        if (host && census_first_sight(census, text_format(scratch, "host %s", host))) {
            LIST_PUSH(census->arena, &census->hosts, process->host);
        }
    }
    if (rank && !process->rank) {
        process->rank = text_copy(census->arena, rank);
    }
    note_traits(census, scratch, process, json_object_get(record, "machine"));
    return process;
}

static void note_finding(Census *census, Arena *scratch, const json_t *record, Heading heading, const char *place) {
    Process *process = note_process(census, scratch, record);
    const char *time = record_string(record, "time");
    time = time ? time : "";
    bool is_new = false;
    Cause *cause = find_or_add(census, heading_key(scratch, heading), sizeof *cause, &is_new);
    if (is_new) {
        LIST_PUSH(census->arena, &census->causes, cause);
    } else if (strcmp(cause->earliest->summary, heading.summary) != 0) {
        cause->varies = true;
    }
    if (is_new || strcmp(time, cause->time) < 0) {
        Arena *own = is_new ? arena_child(census->arena) : cause->earliest->arena;
        arena_release(own);
        cause->earliest = record_finding(own, record, heading);
        cause->time = text_copy(own, time);
        cause->place = text_copy(own, place);
        cause->process = process;
    }
    if (census_first_sight(census, text_format(scratch, "member %p %p", (void *)cause, (void *)process))) {
        LIST_PUSH(census->arena, &cause->processes, process);
    }
    process->failed |= heading.severity == SEVERITY_ERROR;
}

RecordOutcome census_add(Census *census, const json_t *record, const char *log, size_t line) {
    SCOPED_ARENA(scratch);
    double schema = json_number_value(json_object_get(record, "schema"));
    const char *kind = record_string(record, "kind");
    Heading heading;
    bool is_finding = record_heading(record, &heading);
    if (schema < JSON_SCHEMA || (!kind && !is_finding)) {
        return RECORD_FOREIGN;
    }
    if (schema > JSON_SCHEMA || (is_finding && heading.code == CODE_COUNT)) {
        return is_finding ? RECORD_TOO_NEW : RECORD_FOREIGN;
    }
    if (is_finding) {
        note_finding(census, &scratch, record, heading, text_format(&scratch, "%s:%zu", log, line));
    } else if (strcmp(kind, "machine") == 0) {
        note_process(census, &scratch, record);
    }
    return RECORD_TAKEN;
}
