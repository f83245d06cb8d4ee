#include "cli/check/survey.h"

#include "cli/check/image/saved_image.h"
#include "cli/check/walk.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

enum {
    PROGRESS_INTERVAL_NS = 400000000,
    SECOND_NS = 1000000000
};

typedef struct {
    const Request *request;
    DiskFileList files;
    _Atomic size_t taken;
    _Atomic size_t done;
    _Atomic uint64_t bytes_done; /* the sizes of the files that are done */
    uint64_t bytes;
} Backlog;

typedef struct {
    Backlog *work;
    Arena arena; /* holds the harvests of the files that it read */
    pthread_t thread;
    _Atomic uint64_t file_size; /* of the one that it is reading */
    _Atomic uint64_t bytes_read;
} Worker;

typedef LIST_OF(Worker *) WorkerList;

/* With `members`, the file is one of an image's folder. */
static void read_item(Scan *scan, Item item, uint64_t size, Stream stream, TarMembers *members) {
    SCOPED_ARENA(scratch);
    stream.arena = &scratch;
    stream.budget = &scan->budget;
    stream.file_size = size;
    stream.descriptor = open(item.path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    item.stream = &stream;
    if (stream.descriptor < 0) {
        scan_unread(scan, &item, text_format(&scratch, "cannot be read: %s", strerror(errno)));
        return;
    }
    if (members) {
        TarMember member = {.name = item.path + strlen(members->path) + strlen("/")};
        stream.pull = pull_from_disk;
        item.path = text_format(&scratch, "%s!/%s", members->path, member.name);
        item.member = &member;
        scan_member(scan, &item, members);
    } else {
        scan_item(scan, &item);
    }
    close(stream.descriptor);
}

static void read_image_folder(Scan *scan, const DiskFile *folder, Stream stream) {
    SCOPED_ARENA(scratch);
    TarMembers members = members_begin(&scratch, scan->harvest, folder->path);
    FOR_EACH (part, folder->parts) {
        read_item(scan, (Item){.path = (*part)->path, .depth = 1}, (*part)->size, stream, &members);
    }
    if (scan->budget.refusal) {
        saved_images_abandon(scan->harvest, &members);
        return;
    }
    const char *reason = saved_images_assemble(scan->arena, scan->harvest, &members, "");
    if (reason) {
        scan_unread(scan, &(Item){.path = folder->path}, reason);
    }
}

static void read_file(Worker *worker, DiskFile *file, Stream stream) {
    Scan scan = {&worker->arena, worker->work->request, budget_for(file->size), &file->harvest};
    if (file->parts.count) {
        read_image_folder(&scan, file, stream);
    } else {
        read_item(&scan, (Item){.path = file->path, .named = file->named}, file->size, stream, NULL);
    }
    if (scan.budget.refusal) {
        LIST_PUSH(scan.arena, &file->harvest.unread, (Unread){.path = file->path, .reason = scan.budget.refusal});
    }
}

static void *work_through(void *data) {
    SCOPED_ARENA(scratch);
    Worker *worker = data;
    Backlog *work = worker->work;
    Stream blank = {.window = arena_alloc(&scratch, STREAM_WINDOW), .progress = &worker->bytes_read};
    for (size_t next = 0; (next = work->taken++) < work->files.count; work->done++) {
        DiskFile *file = work->files.items[next];
        worker->file_size = file->size;
        if (file->is_regular) {
            read_file(worker, file, blank);
        }
        worker->bytes_read = 0;
        work->bytes_done += file->size;
    }
    return NULL;
}

static void show_progress(const Backlog *work, WorkerList workers) {
    SCOPED_ARENA(scratch);
    uint64_t done = work->bytes_done;
    FOR_EACH (worker, workers) {
        done += MIN((*worker)->bytes_read, (*worker)->file_size);
    }
    fprintf(stderr, "\r\033[Kcudawhy: %zu of %s checked, %s of %s", (size_t)work->done,
            text_count(&scratch, work->files.count, "file"), text_size(&scratch, MIN(done, work->bytes)),
            text_size(&scratch, work->bytes));
}

static void join_showing_progress(const Worker *worker, WorkerList workers) {
    for (bool shown = false;; shown = true) {
        struct timespec deadline;
        clock_gettime(CLOCK_REALTIME, &deadline);
        deadline.tv_sec += (deadline.tv_nsec + PROGRESS_INTERVAL_NS) / SECOND_NS;
        deadline.tv_nsec = (deadline.tv_nsec + PROGRESS_INTERVAL_NS) % SECOND_NS;
        if (pthread_timedjoin_np(worker->thread, NULL, &deadline) != ETIMEDOUT) {
            fputs(shown ? "\r\033[K" : "", stderr);
            return;
        }
        show_progress(worker->work, workers);
    }
}

static void release_worker(void *memory) {
    arena_release(&((Worker *)memory)->arena);
}

static int larger_first(const void *left, const void *right) {
    uint64_t first = (*(DiskFile *const *)left)->size;
    uint64_t second = (*(DiskFile *const *)right)->size;
    return (first < second) - (first > second);
}

static size_t usable_cores(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 1;
}

static void read_files(Arena *arena, const Request *request, DiskFileList files) {
    Backlog work = {.request = request, .files = files};
    /* A large file taken last would leave the other cores idle. */
    work.files.items = (DiskFile **)arena_copy(arena, (void *)files.items, files.count * sizeof(DiskFile *));
    qsort((void *)work.files.items, files.count, sizeof(DiskFile *), larger_first);
    FOR_EACH (file, files) {
        work.bytes += (*file)->size;
    }
    WorkerList workers = {0};
    for (size_t count = MIN(usable_cores(), files.count); count > 0; count--) {
        Worker *worker = arena_defer(arena, sizeof *worker, release_worker);
        worker->work = &work;
        if (pthread_create(&worker->thread, NULL, work_through, worker) == 0) {
            LIST_PUSH(arena, &workers, worker);
        } else {
            work_through(worker);
        }
    }
    FOR_EACH (worker, workers) {
        if (isatty(STDERR_FILENO)) {
            join_showing_progress(*worker, workers);
        } else {
            pthread_join((*worker)->thread, NULL);
        }
    }
}

static bool is_known_to_have_no_code(DiskFileList files) {
    return !LIST_FIND(disk_file, files,
                      any_harmful((*disk_file)->harvest.unread) ||
                          LIST_FIND(file, (*disk_file)->harvest.files, (*file)->counted));
}

Survey survey_paths(Arena *arena, const Request *request) {
    Walk walk = walk_paths(arena, request->paths);
    read_files(arena, request, walk.files);
    Survey survey = {0};
    for (size_t i = 0; i < request->paths.count; i++) {
        if (is_known_to_have_no_code(walk.by_path[i])) {
            strings_add_once(arena, &survey.without_code, request->paths.items[i]);
        }
    }
    Harvest all = {0};
    FOR_EACH (pattern, request->excluded) {
        LIST_PUSH(arena, &survey.exclusions, (Exclusion){*pattern, 0});
    }
    FOR_EACH (disk_file, walk.files) {
        exclusions_apply(arena, survey.exclusions, request->paths.items[(*disk_file)->path_index],
                         &(*disk_file)->harvest);
        harvest_append(arena, &all, (*disk_file)->harvest);
    }
    survey.files = inventories_join_variants(arena, all.files);
    survey.unread = all.unread;
    survey.libraries = all.libraries;
    survey.images = all.images;
    return survey;
}
