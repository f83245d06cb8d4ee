/* An inspection for programs, and for `cudawhy summarize`. docs/inspect.md lists the fields. Records are kept short, as
 * a launcher cuts a long line more than once. */
#include "cli/commands.h"
#include "cli/inspect/inspection.h"
#include "cli/inspect/wire.h"
#include "cli/seal.h"
#include "core/base/clock.h"
#include "core/facts/root.h"
#include "core/report/log.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

enum {
    RUNS_A_RECORD = 8,
    LONGEST_LINE_SHOWN = 160
};

typedef struct {
    Arena *arena;
    Origin origin;  /* of this command */
    const char *id; /* of this inspection */
    size_t records; /* that a verdict depends on */
} Printer;

static const char *hex(Arena *arena, uint64_t number) {
    return text_format(arena, "%016" PRIx64, number);
}

static void print_sealed(Arena *arena, const char *record) {
    fputs(seal_record(arena, record), stdout);
    fflush(stdout);
}

static Json begin(const Printer *printer, const char *kind) {
    Json json = {.text.arena = printer->arena};
    json_begin_record(&json, kind);
    json_put_string(&json, "inspection", printer->id);
    return json;
}

static void end(Json *json) {
    print_sealed(json->text.arena, json_end_record(json));
}

/* What is left out is null, or false. */
static void put_text(Json *json, const char *key, const char *text) {
    if (text) {
        json_put_string(json, key, text_shortened(json->text.arena, text, LONGEST_LINE_SHOWN));
    }
}

static void put_flag(Json *json, const char *key, bool flag) {
    if (flag) {
        json_put_boolean(json, key, true);
    }
}

static void put_waits(Json *json, const Activity *activity) {
    json_open(json, "waits", '[');
    FOR_EACH (wait, activity->waits) {
        json_open(json, NULL, '{');
        json_put_string(json, "for", wait_kind_words[wait->kind]);
        json_put_string(json, "lateness", lateness_words[wait->lateness]);
        put_text(json, "call", wait->call);
        put_text(json, "thread", wait->thread);
        put_text(json, "at", wait->at);
        put_text(json, "line", wait->line);
        json_put_unsigned(json, "milliseconds", wait->length);
        json_put_unsigned(json, "longest_before", wait->longest_before);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_kernels(Json *json, const RunningKernels *kernels) {
    json_open(json, "kernels", '{');
    json_put_unsigned(json, "count", kernels->count);
    json_open(json, "lines", '[');
    FOR_EACH (line, kernels->lines) {
        put_text(json, NULL, *line);
    }
    json_close(json, ']');
    put_text(json, "suspect", kernels->suspect);
    put_flag(json, "suspect_is_alone", kernels->suspect_is_alone);
    put_flag(json, "has_own", kernels->has_own);
    put_flag(json, "has_others", kernels->has_others);
    put_flag(json, "has_nccls", kernels->has_nccls);
    put_flag(json, "is_whole", kernels->is_whole);
    json_close(json, '}');
}

static void put_gpus(Json *json, const Inspected *one) {
    json_put_boolean(json, "uses_gpu", one->uses_a_gpu);
    json_open(json, "gpus", '[');
    FOR_EACH (used, one->gpus) {
        json_open(json, NULL, '{');
        put_text(json, "name", used->gpu.name);
        put_text(json, "bus", used->bus);
        json_put_integer(json, "sm", used->gpu.sm);
        if (used->knows_memory) {
            json_put_unsigned(json, "memory", used->memory);
        }
        json_close(json, '}');
    }
    json_close(json, ']');
    json_put_unsigned(json, "allocated", one->sighting.allocated);
}

static Origin origin_of(const Printer *printer, const Activity *activity) {
    return (Origin){.pid = activity->pid, .host = activity->host, .time = printer->origin.time, .rank = activity->rank};
}

static void print_process(Printer *printer, const Inspected *one) {
    const Activity *activity = &one->sighting.activity;
    Json json = begin(printer, "process");
    Origin origin = origin_of(printer, activity);
    json_put_origin(&json, &origin);
    put_text(&json, "name", activity->name);
    json_put_unsigned(&json, "started", activity->started);
    json_open(&json, "job", '{');
    put_text(&json, "id", activity->place.job ? hex(printer->arena, activity->place.job) : NULL);
    json_put_integer(&json, "rank", activity->place.number);
    json_put_integer(&json, "size", activity->place.size);
    json_put_integer(&json, "hosts", activity->place.hosts);
    json_close(&json, '}');
    put_flag(&json, "is_python", activity->is_python);
    put_flag(&json, "is_stopped", activity->is_stopped);
    put_flag(&json, "is_working", activity->is_working);
    put_flag(&json, "is_under_the_shim", activity->is_under_the_shim);
    put_flag(&json, "may_hide_ranks", activity->may_hide_ranks);
    put_text(&json, "last_seen", activity->last_seen);
    put_gpus(&json, one);
    put_waits(&json, activity);
    put_kernels(&json, &activity->kernels);
    end(&json);
    printer->records++;
}

static void put_run(Json *json, const CollectiveRun *run) {
    json_open(json, NULL, '{');
    json_put_unsigned(json, "first", run->first);
    json_put_unsigned(json, "times", run->times);
    put_text(json, "name", run->name);
    json_put_unsigned(json, "count", run->count);
    put_text(json, "type", run->type);
    if (run->root >= 0) {
        json_put_integer(json, "root", run->root);
    }
    put_text(json, "at", run->at);
    put_flag(json, "is_replayed", run->is_replayed);
    json_close(json, '}');
}

/* One with many collectives is repeated, with the next of them. */
static void print_membership(Printer *printer, int pid, const Membership *own) {
    for (size_t first = 0; first < MAX(own->runs.count, 1); first += RUNS_A_RECORD) {
        Json json = begin(printer, "communicator");
        json_put_integer(&json, "pid", pid);
        put_text(&json, "id", hex(printer->arena, own->id));
        json_put_integer(&json, "rank", own->rank);
        json_put_integer(&json, "size", own->size);
        if (own->is_split) {
            json_put_integer(&json, "colour", own->colour);
        }
        put_text(&json, "state", communicator_state_words[own->state]);
        put_flag(&json, "is_set_up", own->is_set_up);
        put_flag(&json, "is_counted", own->is_counted);
        json_put_unsigned(&json, "made", own->made);
        json_put_unsigned(&json, "finished", own->finished);
        json_put_unsigned(&json, "quiet", own->quiet);
        put_text(&json, "at", own->at);
        json_open(&json, "collectives", '[');
        for (size_t i = first; i < MIN(first + RUNS_A_RECORD, own->runs.count); i++) {
            put_run(&json, &own->runs.items[i]);
        }
        json_close(&json, ']');
        end(&json);
        printer->records++;
    }
}

static void print_held(const Printer *printer, const Inspected *one) {
    FOR_EACH (text, one->sighting.held) {
        Json json = begin(printer, "held");
        json_put_integer(&json, "pid", one->sighting.activity.pid);
        json_put_string(&json, "message", *text);
        end(&json);
    }
}

static bool has_loaded(const Inspected *one, const LoadedLibrary *wanted) {
    return LIST_FIND(library, one->libraries,
                     strcmp(library->path, wanted->path) == 0 && library->is_replaced == wanted->is_replaced &&
                         strcmp(library->version ? library->version : "", wanted->version ? wanted->version : "") == 0);
}

/* Once for all the processes that have it. */
static void print_library(const Printer *printer, InspectedList all, const LoadedLibrary *library) {
    Json json = begin(printer, "loaded");
    put_text(&json, "product", library->product);
    json_put_string(&json, "path", library->path);
    put_text(&json, "version", library->version);
    put_flag(&json, "is_replaced", library->is_replaced);
    json_open(&json, "pids", '[');
    FOR_EACH (one, all) {
        if (has_loaded(*one, library)) {
            json_put_integer(&json, NULL, (*one)->sighting.activity.pid);
        }
    }
    json_close(&json, ']');
    end(&json);
}

/* A verdict on the job has no origin. It names its inspection, as `summarize` judges anew with the other hosts. */
static int print_sealed_findings(const Printer *printer, FindingList findings, const Origin *origin) {
    FOR_EACH (finding, findings) {
        const char *line = finding_as_json(*finding, origin);
        print_sealed(printer->arena, origin ? line
                                            : text_format(printer->arena, "%.*s,\"inspection\":\"%s\"}\n",
                                                          (int)(strlen(line) - strlen("}\n")), line, printer->id));
    }
    return LIST_FIND(finding, findings, (*finding)->severity == SEVERITY_ERROR) ? EXIT_ERROR_FOUND : EXIT_NOTHING_FOUND;
}

/* Containers may share a host's name, and still not see each other's processes. */
static const char *view_of_this_process(Arena *arena, const char *host) {
    const char *boot = root_text(arena, NULL, "/proc/sys/kernel/random/boot_id");
    const char *processes = root_link_target(arena, NULL, "/proc/self/ns/pid");
    const char *all = text_format(arena, "%s %s %s", host, boot ? boot : "", processes ? processes : "");
    return hex(arena, hash_add(0, all, strlen(all)));
}

int print_inspection_as_json(Arena *arena, const Inspection *inspection) {
    Printer printer = {arena, log_origin(arena), NULL, 0};
    const char *view = view_of_this_process(arena, printer.origin.host);
    printer.id = hex(arena, hash_word(hash_word(hash_add(0, view, strlen(view)), clock_milliseconds()),
                                      (uint64_t)printer.origin.pid));
    InspectedList all = inspection->processes;
    int status = EXIT_NOTHING_FOUND;
    FOR_EACH (one, all) {
        const Activity *activity = &(*one)->sighting.activity;
        print_process(&printer, *one);
        FOR_EACH (own, activity->memberships) {
            print_membership(&printer, activity->pid, own);
        }
        FOR_EACH (library, (*one)->libraries) {
            if (LIST_FIND(first, all, has_loaded(*first, library)) == one) {
                print_library(&printer, all, library);
            }
        }
        print_held(&printer, *one);
        Origin origin = origin_of(&printer, activity);
        status |= print_sealed_findings(&printer, (*one)->findings, &origin);
    }
    status |= print_sealed_findings(&printer, inspection->verdict.findings, NULL);
    Json json = begin(&printer, "inspection");
    put_text(&json, "host", printer.origin.host);
    put_text(&json, "time", printer.origin.time);
    put_text(&json, "view", view);
    json_put_boolean(&json, "covers_the_host", inspection->covers_the_host);
    json_put_unsigned(&json, "records", printer.records);
    json_put_strings(&json, "remarks", inspection->verdict.remarks);
    end(&json);
    return status;
}
