/* cudawhy inspect: why is this job stuck, or not using the GPU? */
#include "cli/commands.h"
#include "cli/inspect/inspection.h"
#include "core/base/clock.h"

#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    MOST_SECONDS = 86400,
    BETWEEN_LOOKS = 20, /* milliseconds */
    GO_ON = -1
};

static const char usage[] =
    "usage: cudawhy inspect [--json] [--after SECONDS] [PID | DUMP]...\n\n"
    "Says what running processes have loaded, which GPU they use, and what they wait for. It never stops or changes "
    "them.\n"
    "Without an argument, it takes all of your processes that have CUDA loaded. Waits and ranks are seen only in\n"
    "those that were started under cudawhy. A DUMP is a file that the driver wrote, at a crash or on request.\n\n"
    "  --after SECONDS   a wait this long is an error. Otherwise an unusual one is a warning after 10, an error after "
    "60\n"
    "  --json            one JSON object a line\n\n"
    "For a job on many hosts, run it with --json on each, and pipe all of it to 'cudawhy summarize -'.\n"
    "Exits with 0 if no error is found, 1 if one is, and 2 if something could not be read.\n";

typedef struct {
    LIST_OF(int) pids;
    StringList dumps;
    Patience patience;
    bool json;
} InspectOptions;

/* Also several in one word, as pgrep prints them. */
static int read_operand(Arena *arena, const char *word, InspectOptions *options) {
    static const char separators[] = ", \t\r\n";
    StringList numbers = text_split(arena, word, separators);
    if (!numbers.count) {
        return complain("an argument is empty; give a process id or a dump");
    }
    if (LIST_FIND(number, numbers, (*number)[strspn(*number, "0123456789")])) {
        strings_add_once(arena, &options->dumps, word);
        return GO_ON;
    }
    FOR_EACH (number, numbers) {
        long long pid = strtoll(*number, NULL, 10);
        if (pid < 1 || pid > INT_MAX) {
            return complain("%s is not a process id", *number);
        }
        if (!LIST_FIND(known, options->pids, *known == pid)) {
            LIST_PUSH(arena, &options->pids, (int)pid);
        }
    }
    return GO_ON;
}

/* GO_ON, or the status to exit with. */
static int read_options(Arena *arena, int argc, char **argv, InspectOptions *options) {
    enum {
        OPTION_JSON = 1, /* below every letter */
        OPTION_AFTER
    };
    static const struct option known[] = {{"after", required_argument, NULL, OPTION_AFTER},
                                          {"json", no_argument, NULL, OPTION_JSON},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    for (int option, seconds = 0; (option = getopt_long(argc, argv, ":h", known, NULL)) != -1;) {
        if (option == 'h') {
            fputs(usage, stdout);
            return EXIT_NOTHING_FOUND;
        }
        if (option == OPTION_JSON) {
            options->json = true;
        } else if (option != OPTION_AFTER) {
            const char *word = optopt > OPTION_AFTER ? text_format(arena, "-%c", optopt) : argv[optind - 1];
            return complain(option == ':' ? "%s needs a value" : "'%s' is not an option; see 'cudawhy inspect --help'",
                            word);
        } else if (read_seconds(arena, "--after", optarg, MOST_SECONDS, &seconds)) {
            options->patience = (Patience){(uint64_t)seconds * 1000, (uint64_t)seconds * 1000, false};
        } else {
            return EXIT_COULD_NOT;
        }
    }
    int status = GO_ON;
    for (int i = optind; i < argc && status == GO_ON; i++) {
        status = read_operand(arena, argv[i], options);
    }
    return status;
}

static int complain_of(Arena *arena, const RunningProcess *process) {
    if (process->error == ESRCH) {
        return complain(process->name ? "process %d has exited" : "there is no process %d", process->pid);
    }
    if (process->user == geteuid()) {
        return complain(
            "process %d may not be read from here; run this command where the process runs, or as root on the host",
            process->pid);
    }
    const struct passwd *user = getpwuid(process->user);
    return complain("process %d belongs to %s; run this command as that user, or as root", process->pid,
                    user ? user->pw_name : text_format(arena, "user %u", process->user));
}

static Inspected *add_process(Arena *arena, InspectedList *all, const RunningProcess *process) {
    Inspected *one = ARENA_NEW(arena, Inspected);
    one->subject = subject_new(arena, process);
    LIST_PUSH(arena, all, one);
    return one;
}

static Inspected *inspected_as(InspectedList all, int pid) {
    Inspected **found = LIST_FIND(one, all, (*one)->subject->process->pid == pid);
    return found ? *found : NULL;
}

/* CUDA does not survive a fork, so such a child of a process that had started it cannot be using the GPU. */
static bool is_a_fork_of(const RunningProcess *child, const RunningProcess *parent) {
    return child->parent == parent->pid && child->record < 0 && parent->devices.count && child->devices.count &&
           child->command.size == parent->command.size && child->command.size &&
           memcmp(child->command.data, parent->command.data, child->command.size) == 0;
}

static void add_users_processes(Arena *arena, Inspection *inspection, uid_t user, bool as_peers) {
    RunningProcesses found = running_with_cuda(arena, user);
    RunningProcesses forks = LIST_FILTER(arena, child, found, LIST_FIND(parent, found, is_a_fork_of(*child, *parent)));
    FOR_EACH (process, found) {
        if (!LIST_FIND(fork, forks, *fork == *process) && !inspected_as(inspection->processes, (*process)->pid)) {
            add_process(arena, &inspection->processes, *process)->is_a_peer = as_peers;
        }
    }
    FOR_EACH (fork, forks) {
        Inspected *parent = inspected_as(inspection->processes, (*fork)->parent);
        if (parent) {
            parent->forks++;
        }
    }
    inspection->covers_the_host = true;
}

/* A launch has no time in the record, so one that blocks is timed from here. True while that has yet to tell. */
static bool look_again(InspectedList all, uint64_t first_look, Patience patience) {
    bool is_timing = false;
    FOR_EACH (one, all) {
        RecordFile *file = (*one)->subject->file;
        if (!file) {
            continue;
        }
        record_file_look(file);
        for (size_t i = 0; i < file->thread_count; i++) {
            uint64_t length = 0;
            bool is_blocked = record_file_wait(file, i, &length) == WAIT_IN_LAUNCH && length &&
                              file->now - length <= first_look + (uint64_t)file->clock_ahead;
            is_timing |= is_blocked && length < MIN(patience.warning_after, USUAL_PATIENCE.warning_after) &&
                         !strchr("Tt", running_state_now((*one)->subject->process));
        }
    }
    return is_timing;
}

static void take_sightings(Arena *arena, InspectedList all, Patience patience) {
    uint64_t first_look = clock_milliseconds();
    if (LIST_FIND(one, all, (*one)->subject->file)) {
        do {
            usleep(BETWEEN_LOOKS * 1000);
        } while (look_again(all, first_look, patience));
    }
    FOR_EACH (one, all) {
        (*one)->sighting = subject_sighting(arena, (*one)->subject, patience);
    }
}

static bool are_of_one_job(const Activity *one, const Activity *other) {
    return (one->place.job && one->place.job == other->place.job) ||
           LIST_FIND(end, one->memberships, LIST_FIND(theirs, other->memberships, theirs->id == end->id));
}

/* A rank's wait is explained by the other ranks, so they are looked at too. */
static void add_peers(Arena *arena, Inspection *inspection, Patience patience) {
    InspectedList asked = LIST_FILTER(arena, one, inspection->processes, (*one)->sighting.activity.memberships.count);
    if (!asked.count) {
        return;
    }
    size_t before = inspection->processes.count;
    add_users_processes(arena, inspection, asked.items[0]->subject->process->user, true);
    InspectedList all = inspection->processes;
    take_sightings(arena, (InspectedList){all.items + before, all.count - before, 0}, patience);
    inspection->processes = LIST_FILTER(
        arena, one, all,
        !(*one)->is_a_peer || (*one)->sighting.activity.may_hide_ranks ||
            LIST_FIND(rank, asked, are_of_one_job(&(*rank)->sighting.activity, &(*one)->sighting.activity)));
}

static int inspect_processes(Arena *arena, const InspectOptions *options) {
    Inspection inspection = {0};
    int status = EXIT_NOTHING_FOUND;
    FOR_EACH (pid, options->pids) {
        const RunningProcess *process = running_read(arena, *pid);
        if (process->error) {
            status = complain_of(arena, process);
        } else {
            add_process(arena, &inspection.processes, process);
        }
    }
    if (!options->pids.count) {
        add_users_processes(arena, &inspection, geteuid(), false);
    } else if (!inspection.processes.count) {
        return status;
    }
    take_sightings(arena, inspection.processes, options->patience);
    if (options->pids.count) {
        add_peers(arena, &inspection, options->patience);
    }
    add_gpus(arena, inspection.processes);
    add_loaded_files(arena, inspection.processes);
    Job job = {.hosts_covered = inspection.covers_the_host};
    FOR_EACH (one, inspection.processes) {
        (*one)->sighting.activity.host_number = inspection.covers_the_host;
        LIST_PUSH(arena, &job.processes, &(*one)->sighting.activity);
    }
    inspection.verdict = judge_job(arena, &job);
    int found = (options->json ? print_inspection_as_json : print_inspection)(arena, &inspection);
    fflush(stdout);
    FOR_EACH (one, inspection.processes) {
        const char *trouble = (*one)->is_a_peer ? NULL : subject_trouble((*one)->subject);
        if (trouble) {
            status =
                complain("the waits of process %d are unknown: its record %s", (*one)->subject->process->pid, trouble);
        }
    }
    /* A launcher ends all its tasks when one fails, and the other hosts' records would be lost. */
    Host own = host_of_this_process(arena);
    return options->json && process_job_place(&own).size > 1 ? EXIT_NOTHING_FOUND : MAX(status, found);
}

int command_inspect(Arena *arena, int argc, char **argv) {
    InspectOptions options = {.patience = USUAL_PATIENCE};
    int status = read_options(arena, argc, argv, &options);
    if (status != GO_ON) {
        return status;
    }
    status = options.pids.count || !options.dumps.count ? inspect_processes(arena, &options) : EXIT_NOTHING_FOUND;
    FOR_EACH (path, options.dumps) {
        int of_dump = inspect_dump(arena, *path, options.json);
        status = MAX(status, of_dump);
    }
    return status;
}
