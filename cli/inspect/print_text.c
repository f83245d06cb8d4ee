/* An inspection for people: each process, and then the verdict on them all. */
#include "cli/commands.h"
#include "cli/inspect/inspection.h"
#include "core/base/amounts.h"
#include "core/base/escape.h"

#include <stdio.h>
#include <sys/param.h>

enum {
    MOST_COMMUNICATORS = 6
};

static void print_lines(Arena *arena, const char *label, StringList lines) {
    FOR_EACH (line, lines) {
        printf("  %-9s %s\n", line == lines.items ? text_format(arena, "%s:", label) : "",
               text_printable(arena, *line));
    }
}

static void print_line(Arena *arena, const char *label, const char *line) {
    print_lines(arena, label, (StringList){&line, 1, 1});
}

static StringList gpu_lines(Arena *arena, const Inspected *one) {
    StringList lines = {0};
    uint64_t allocated = one->sighting.allocated;
    FOR_EACH (used, one->gpus) {
        const char *name = used->gpu.sm ? gpu_text(arena, used->gpu) : used->gpu.name;
        const char *memory =
            used->knows_memory ? text_format(arena, "; it holds %s there", text_size(arena, used->memory)) : "";
        LIST_PUSH(arena, &lines,
                  text_format(arena, "%s%s%s%s%s", name ? name : "one", used->bus ? " at " : "",
                              used->bus ? used->bus : "", memory,
                              one->uses_a_gpu ? "" : "; whether the process has it open cannot be seen"));
    }
    if (!lines.count && one->uses_a_gpu) {
        StringList nodes = one->subject->process->devices;
        LIST_PUSH(arena, &lines,
                  nodes.count ? text_format(arena, "it has %s open", text_series(arena, nodes, "and"))
                              : "it has started CUDA");
    } else if (!lines.count) {
        LIST_PUSH(arena, &lines,
                  !one->libraries.count     ? "none is open, and no CUDA library is loaded"
                  : one->machine_has_no_gpu ? "none is open, and this machine has no NVIDIA GPU"
                                            : "none is open: it has not started CUDA, or could not");
    }
    if (one->uses_a_gpu && !LIST_FIND(used, one->gpus, used->knows_memory)) {
        LIST_PUSH(arena, &lines,
                  allocated ? text_format(arena, "it has allocated at least %s", text_size(arena, allocated))
                            : "the driver reports no memory under its process id");
    }
    return lines;
}

/* The parts of one product that lie together are one line. */
static StringList library_lines(Arena *arena, const Inspected *one) {
    StringList titles = {0};
    FOR_EACH (library, one->libraries) {
        LIST_PUSH(arena, &titles,
                  text_format(arena, "%s%s%s%s, from %s", library->product, library->version ? " " : "",
                              library->version ? library->version : "",
                              library->is_replaced ? " (deleted or replaced since)" : "",
                              path_folder(arena, library->path)));
    }
    StringList lines = {0};
    for (size_t i = 0; i < titles.count; i++) {
        const char *title = titles.items[i];
        size_t files = LIST_FILTER(arena, other, titles, strcmp(*other, title) == 0).count;
        strings_add_once(arena, &lines,
                         files > 1 ? text_format(arena, "%s (%zu files)", title, files)
                                   : text_format(arena, "%s/%s", title, path_name(one->libraries.items[i].path)));
    }
    return lines;
}

static const char *membership_text(Arena *arena, const Membership *end) {
    const char *who = end->is_split ? text_format(arena, "in part %d of a split", end->colour)
                                    : text_format(arena, "rank %d of %d", end->rank, end->size);
    who = end->at && end->state == COMMUNICATOR_OPEN ? text_format(arena, "%s, set up %s", who, end->at) : who;
    if (!end->is_set_up) {
        return text_format(arena, "%s; the set-up has not ended", who);
    }
    if (!end->is_counted) {
        return text_format(arena, "%s; cudawhy could not count all its collectives", who);
    }
    return end->made
               ? text_format(arena, "%s; the last that it made is %s", who, collective_text(arena, end, end->made))
               : text_format(arena, "%s; it has made no collective", who);
}

static StringList membership_lines(Arena *arena, const Activity *activity) {
    StringList lines = {0};
    size_t open = 0;
    FOR_EACH (end, activity->memberships) {
        if (end->state != COMMUNICATOR_CLOSED && open++ < MOST_COMMUNICATORS) {
            LIST_PUSH(arena, &lines, membership_text(arena, end));
        }
    }
    if (open > lines.count) {
        LIST_PUSH(arena, &lines,
                  text_format(arena, "and %s", text_count(arena, open - lines.count, "more communicator")));
    }
    return lines;
}

static void print_activity(Arena *arena, const Inspected *one) {
    const Activity *activity = &one->sighting.activity;
    const char *seen = activity->last_seen ? text_format(arena, "; last seen %s", activity->last_seen) : "";
    if (activity->is_stopped) {
        print_line(arena, "now", text_format(arena, "stopped, by a signal or a debugger%s", seen));
    } else if (activity->is_working || (one->sighting.has_started_cuda && !activity->waits.count)) {
        print_line(arena, "now",
                   text_format(arena, "%s%s", activity->is_working ? "working" : "in no CUDA call", seen));
    }
    StringList waits = {0};
    FOR_EACH (wait, activity->waits) {
        LIST_PUSH(arena, &waits, wait_text(arena, wait));
        if (wait->longest_before) {
            LIST_PUSH(arena, &waits,
                      text_format(arena, "an earlier wait there took %s", text_duration(arena, wait->longest_before)));
        }
    }
    print_lines(arena, "waiting", waits);
    if (activity->kernels.count && (activity->waits.count || !activity->is_working)) {
        StringList lines = {0};
        LIST_PUSH(arena, &lines, "no wait has shown that these have ended:");
        LIST_APPEND(arena, &lines, activity->kernels.lines)
        print_lines(arena, "kernels", lines);
    }
    print_lines(arena, "nccl", membership_lines(arena, activity));
    if (!activity->is_under_the_shim && one->libraries.count) {
        print_line(arena, "waiting", "not seen; for that, start the program with cudawhy run");
    }
}

static void print_held(Arena *arena, StringList held) {
    FOR_EACH (text, held) {
        StringList lines = {0};
        LIST_PUSH(arena, &lines, "this has not been printed, as it may be harmless:");
        char *rest = text_copy(arena, *text);
        for (const char *line; (line = strsep(&rest, "\n")) && *line;) {
            LIST_PUSH(arena, &lines, text_starts_with(line, "cudawhy: ") ? line + strlen("cudawhy: ") : line);
        }
        print_lines(arena, "held", lines);
    }
}

/* What ranks have in common is shown once. */
typedef struct {
    const char *text;
    int pid;
} Shown;

typedef LIST_OF(Shown) ShownList;

/* The process that it was shown for; 0 the first time. */
static int shown_for(Arena *arena, ShownList *shown, const char *text, int pid) {
    const Shown *earlier = LIST_FIND(known, *shown, strcmp(known->text, text) == 0);
    if (earlier) {
        return earlier->pid;
    }
    LIST_PUSH(arena, shown, (Shown){text, pid});
    return 0;
}

static int print_process(Arena *arena, const Inspected *one, ShownList *shown) {
    const Activity *activity = &one->sighting.activity;
    const char *forks =
        one->forks ? text_format(arena, ", with %s", text_count(arena, one->forks, "forked worker")) : "";
    printf("%s\n",
           text_printable(arena, text_format(arena, "%s (pid %d)%s%s%s", activity->name, activity->pid,
                                             activity->rank ? ", " : "", activity->rank ? activity->rank : "", forks)));
    print_lines(arena, "gpu", gpu_lines(arena, one));
    StringList libraries = library_lines(arena, one);
    int twin = libraries.count > 1 ? shown_for(arena, shown, text_join(arena, libraries, "\n"), activity->pid) : 0;
    if (twin) {
        print_line(arena, "loaded", text_format(arena, "the same as pid %d", twin));
    } else {
        print_lines(arena, "loaded", libraries);
    }
    print_activity(arena, one);
    print_held(arena, one->sighting.held);
    FindingList fresh = {0};
    FOR_EACH (finding, one->findings) {
        twin = shown_for(arena, shown, finding_as_text(*finding, NULL, false), activity->pid);
        if (twin) {
            print_line(arena, "also", text_format(arena, "%s, as for pid %d", code_name((*finding)->code), twin));
        } else {
            findings_add(&fresh, *finding);
        }
    }
    return print_findings(fresh, false);
}

int print_inspection(Arena *arena, const Inspection *inspection) {
    ShownList shown = {0};
    int status = EXIT_NOTHING_FOUND;
    FOR_EACH (one, inspection->processes) {
        if (!(*one)->is_a_peer) {
            fputs(one == inspection->processes.items ? "" : "\n", stdout);
            int own = print_process(arena, *one, &shown);
            status = MAX(status, own);
        }
    }
    print_remarks(arena, inspection->verdict.remarks);
    int of_job = print_findings(inspection->verdict.findings, false);
    if (!inspection->processes.count) {
        puts("None of your processes has CUDA loaded. For another user's, such as one in a container, give its process "
             "id.");
    } else if (!inspection->verdict.findings.count && !inspection->verdict.remarks.count &&
               !LIST_FIND(one, inspection->processes,
                          (*one)->findings.count || (*one)->sighting.held.count ||
                              activity_wait(&(*one)->sighting.activity) || subject_trouble((*one)->subject))) {
        puts("\nNothing wrong found.");
    }
    return MAX(status, of_job);
}
