#include "cli/inspect/subject.h"

#include "cli/inspect/memberships.h"
#include "core/base/mangled.h"
#include "core/rules/candidates.h"

#include <sys/utsname.h>

enum {
    MOST_WAITS = 8,
    MOST_KERNELS = 2048
};

Subject *subject_new(Arena *arena, const RunningProcess *process) {
    Subject *subject = ARENA_NEW(arena, Subject);
    *subject = (Subject){.process = process,
                         .was_stopped = state_is_stopped(process->state),
                         .sites = {.arena = arena, .process = process}};
    if (process->record >= 0) {
        subject->file = record_file_open(arena, process->pid, process->record, process->clock_ahead);
    }
    return subject;
}

const char *subject_trouble(const Subject *subject) {
    if (subject->file) {
        return subject->file->trouble;
    }
    return subject->process->maps_a_record ? "cannot be opened, as the program has closed its descriptor" : NULL;
}

static void add_suspects_lines(Subject *subject, const ProcessRecord *record, Suspect *suspect) {
    const Unfinished *launch = &suspect->launch;
    bool is_in_framework = launch->python_before && (suspect->package || launch->is_from_no_file);
    suspect->launched = site_read(&subject->sites, record, launch->site, launch->kernel);
    suspect->launched = is_in_framework && !suspect->launched.file ? (UserLine){0} : suspect->launched;
    suspect->replayed = is_in_framework ? (UserLine){0} : site_read(&subject->sites, record, launch->replay_site, NULL);
    suspect->python_before = site_read(&subject->sites, record, launch->python_before, NULL);
}

/* The oldest first, since the later ones of a stream wait for it. */
static UnfinishedWork oldest_work(Arena *arena, const ProcessRecord *record) {
    UnfinishedWork newest_first = record_unfinished(arena, record, false);
    UnfinishedWork work = {.is_whole = newest_first.is_whole && newest_first.launches.count <= MOST_KERNELS};
    for (size_t i = newest_first.launches.count; i && work.launches.count < MOST_KERNELS; i--) {
        LIST_PUSH(arena, &work.launches, newest_first.launches.items[i - 1]);
    }
    return work;
}

static RunningKernels running_kernels(Arena *arena, Subject *subject, const ProcessRecord *record) {
    UnfinishedWork work = oldest_work(arena, record);
    SuspectList suspects = suspects_among(arena, &work);
    RunningKernels kernels = {.is_whole = work.is_whole};
    FOR_EACH (suspect, suspects) {
        const Suspect *first = LIST_FIND(other, suspects, other->launch.kernel_id == suspect->launch.kernel_id);
        suspect->name = first && first != suspect ? first->name : name_readable(arena, suspect->launch.kernel);
        /* Also where NCCL is linked into the program. */
        if (suspect->name && text_matches("nccl*Kernel*", name_short(arena, suspect->name))) {
            suspect->owner = OWNER_NVIDIA;
            suspect->package = "NCCL";
            kernels.has_nccls = true;
        } else {
            kernels.has_others = true;
        }
        if (suspect - suspects.items < MOST_SUSPECTS_PLACED) {
            add_suspects_lines(subject, record, suspect);
        }
    }
    Candidates candidates = candidates_of(arena, suspects);
    kernels.lines = candidates_lines(arena, &candidates, true);
    kernels.count = candidates.count + candidates.unplaced.count;
    kernels.has_own = candidates.own_names.count;
    kernels.suspect_is_alone = candidates.names.count == 1;
    StringList names = kernels.suspect_is_alone ? candidates.names : candidates.own_names;
    kernels.suspect = names.count == 1 ? names.items[0] : NULL;
    return kernels;
}

/* One that asks again and again is mostly a framework's helper, whose line tells nothing. */
static int most_telling_first(const void *left, const void *right) {
    const ThreadWait *one = left;
    const ThreadWait *other = right;
    int ranks[] = {(int)one->lateness - (int)other->lateness,
                   (one->length >= SHORTEST_TELLING_WAIT) - (other->length >= SHORTEST_TELLING_WAIT),
                   (other->kind == WAIT_POLLING) - (one->kind == WAIT_POLLING),
                   (one->length > other->length) - (one->length < other->length)};
    const int *deciding = ARRAY_FIND(rank, ranks, *rank);
    return deciding ? -*deciding : 0;
}

static ThreadWait wait_of(Arena *arena, Subject *subject, const ProcessRecord *record, size_t thread) {
    const ThreadSlot *slot = &subject->file->threads[thread];
    ThreadWait wait = {0};
    wait.kind = record_file_wait(subject->file, thread, &wait.length);
    if (wait.kind) {
        bool is_a_launch = wait.kind == WAIT_IN_LAUNCH;
        const char *call = is_a_launch ? "a launch" : record_text(arena, record, slot->call);
        UserLine line = site_read(&subject->sites, record, is_a_launch ? slot->last_site : slot->site, NULL);
        wait.call = call && *call ? call : "a CUDA call";
        wait.at = user_line_brief(arena, line);
        wait.line = user_line_phrase(arena, line);
        wait.longest_before = is_a_launch ? 0 : slot->longest;
    }
    return wait;
}

/* The driver loads its compiler only when it needs it. With no kernel to wait for, a busy thread is in there. */
static bool is_compiling(const Subject *subject, const Activity *activity, const RunningThread *thread) {
    return thread->is_running && !activity->kernels.count &&
           running_file(subject->process, "libnvidia-ptxjitcompiler*");
}

static void add_waits(Arena *arena, Subject *subject, const ProcessRecord *record, Activity *activity) {
    RunningThreads threads = {0};
    for (size_t i = 0; i < subject->file->thread_count; i++) {
        ThreadWait wait = wait_of(arena, subject, record, i);
        if (wait.length >= SHORTEST_TELLING_WAIT) {
            threads = threads.count ? threads : running_threads(arena, subject->process);
            const RunningThread *thread = LIST_FIND(known, threads, known->own_id == subject->file->threads[i].id);
            /* It was cancelled in its call. */
            wait.kind = threads.count && !thread ? WAIT_NONE : wait.kind;
            wait.thread = thread && !thread->is_first ? thread->name : NULL;
            if (thread && wait.kind == WAIT_LOADING && is_compiling(subject, activity, thread)) {
                wait.kind = WAIT_COMPILING;
            }
        }
        if (wait.kind) {
            LIST_PUSH(arena, &activity->waits, wait);
        }
    }
}

static void judge_waits(Activity *activity, Patience patience) {
    FOR_EACH (wait, activity->waits) {
        wait->lateness = activity->is_stopped ? LATENESS_USUAL : wait_lateness(wait, patience);
    }
    LIST_SORT(activity->waits, most_telling_first);
    activity->waits.count = activity->waits.count < MOST_WAITS ? activity->waits.count : MOST_WAITS;
}

/* Of the first thread that runs Python, or else of the one that has launched most. */
static const char *last_seen(Arena *arena, Subject *subject, const ProcessRecord *record) {
    const RecordFile *file = subject->file;
    const ThreadSlot *best = NULL;
    bool is_python = false;
    for (const ThreadSlot *slot = file->threads; slot < file->threads + file->thread_count && !is_python; slot++) {
        is_python = bytes_u32(record_entry(record, slot->last_site), 0) == ENTRY_PYTHON_SITE;
        bool is_busier = !best || slot->launches > best->launches;
        best = is_python || (slot->last_site && is_busier) ? slot : best;
    }
    return best ? user_line_brief(arena, site_read(&subject->sites, record, best->last_site, NULL)) : NULL;
}

static void read_record(Arena *arena, Subject *subject, const ProcessRecord *record, Sighting *sighting) {
    const RecordFile *file = subject->file;
    Activity *activity = &sighting->activity;
    activity->kernels = running_kernels(arena, subject, record);
    add_waits(arena, subject, record, activity);
    activity->last_seen = last_seen(arena, subject, record);
    activity->is_working = file->has_moved || FIND_AMONG(thread, file->threads, file->thread_count,
                                                         thread->since + SHORTEST_TELLING_WAIT > file->now);
    activity->may_hide_ranks = record->has_dropped_communicators;
    memberships_read(arena, &subject->sites, record, file->now, activity);
    sighting->has_started_cuda = record->healthy_at;
    for (size_t i = 0; i < RECORD_ALLOCATIONS; i++) {
        const AllocationSlot *live = &record->allocations[i];
        sighting->allocated += live->address > KEY_BEING_WRITTEN && live->kind < MEMORY_MANAGED ? live->size : 0;
    }
    for (const HeldSlot *held = record->held; held < record->held + RECORD_HELD; held++) {
        if (held->key && (held->progress == UINT64_MAX || held->progress == file->progress)) {
            LIST_PUSH(arena, &sighting->held, text_of_bytes(arena, bytes_of(held->text, sizeof held->text)));
        }
    }
}

Sighting subject_sighting(Arena *arena, Subject *subject, Patience patience) {
    const RunningProcess *process = subject->process;
    struct utsname *machine = ARENA_NEW(arena, struct utsname);
    uname(machine);
    Host host = process->host;
    host.arena = arena;
    /* A tracer stops it for moments all the time. */
    bool was_stopped = subject->was_stopped;
    subject->was_stopped = state_is_stopped(running_state_now(process));
    Sighting sighting = {.activity = {.host = machine->nodename,
                                      .name = process->name,
                                      .pid = process->pid,
                                      .started = process->started,
                                      .rank = process_rank(&host),
                                      .place = process_job_place(&host),
                                      .is_python = running_file(process, "python* libpython*"),
                                      .is_stopped = was_stopped && subject->was_stopped,
                                      .is_under_the_shim = subject->file || running_file(process, "libcudawhy.so*"),
                                      .kernels.is_whole = true}};
    SCOPED_ARENA(scratch);
    const ProcessRecord *record = subject->file ? record_file_copy(&scratch, subject->file) : NULL;
    if (record) {
        read_record(arena, subject, record, &sighting);
        judge_waits(&sighting.activity, patience);
    } else if (subject_trouble(subject) || !sighting.activity.is_under_the_shim) {
        sighting.activity.may_hide_ranks = running_file(process, "libnccl*") && running_file(process, "libcuda.so*");
    }
    return sighting;
}
