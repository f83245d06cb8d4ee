#include "shim/report/report.h"

#include "shim/diagnose/repeats.h"
#include "shim/process/backtrace.h"
#include "shim/report/handover.h"
#include "shim/report/log.h"
#include "shim/report/machine.h"
#include "shim/report/said.h"
#include "shim/report/settings.h"
#include "shim/report/tally.h"

#include <cuda.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_OF_ONE_CODE = 20,
    MOST_HELD = 32
};

typedef struct {
    uint64_t cause;
    Code code;
    Severity severity;
    int result;
} Identity;

/* Written out when it is held, because it may be released where nothing can be allocated. Never freed. */
typedef struct {
    Identity identity;
    atomic_bool gone;
    Said *record;
    char text[];
} Held;

static struct {
    atomic_uint of_code[CODE_COUNT];
    atomic_uint of_severity[SEVERITY_NOTE + 1];
    atomic_int last_explained_result;
    atomic_bool explained_an_error;
    atomic_uint held_count;
    Held *_Atomic held[MOST_HELD];
    atomic_bool ended;
    pid_t pid; /* a child of vfork shares this memory, and must not empty it */
} said;

static Tally causes;

static Identity identity_of(const Finding *finding) {
    uint64_t cause =
        hash_add(hash_add(0, &finding->code, sizeof finding->code), finding->cause, strlen(finding->cause));
    return (Identity){hash_add(cause, &finding->severity, sizeof finding->severity), finding->code, finding->severity,
                      finding->call.result};
}

bool report_has_said(Code code) {
    return said.of_code[code] > 0;
}

/* After a crashed kernel or a fork every call fails, and other failures come back from later calls. Any mistaken
 * argument gives 1, so that number ties nothing together. */
static bool is_echo(Identity identity) {
    return identity.code == CODE_UNEXPLAINED &&
           (report_has_said(CODE_KERNEL_FAULT) || report_has_said(CODE_FORK_AFTER_INIT) ||
            (identity.result > CUDA_ERROR_INVALID_VALUE && identity.result == said.last_explained_result));
}

static void release(int code, int result, bool say_it);

/* True for the one caller that is to write this finding. */
static bool claim(Identity identity) {
    if (is_echo(identity) || said.of_code[identity.code] > MOST_OF_ONE_CODE || tally_add(&causes, identity.cause, 1)) {
        return false;
    }
    if (identity.code != CODE_UNEXPLAINED && identity.severity == SEVERITY_ERROR) {
        said.last_explained_result = identity.result;
        /* Programs recover from this one, so it does not account for what fails later. */
        if (identity.code == CODE_OUT_OF_MEMORY) {
            release(-1, 0, false);
        } else {
            said.explained_an_error = true;
        }
    }
    said.of_severity[identity.severity]++;
    return said.of_code[identity.code]++ <= MOST_OF_ONE_CODE;
}

static bool is_wanted(Identity identity) {
    return !settings.ignored[identity.code] && (int)settings.level >= LEVEL_ERROR + (int)identity.severity;
}

static const char *written_out(const Finding *finding) {
    Origin origin = origin_with_machine(finding->arena);
    return settings.json ? finding_as_json(finding, &origin) : finding_as_text(finding, &origin, false);
}

/* What report_end would say of a failure now. */
static void hand_over_held(void) {
    int saved_errno = errno;
    int file = said.held_count ? handover_open() : -1;
    for (size_t slot = 0; file >= 0 && !said.explained_an_error && slot < MOST_HELD; slot++) {
        const Held *held = said.held[slot];
        if (held && !held->gone && held->identity.code != CODE_UNEXPLAINED && is_wanted(held->identity) &&
            write(file, held->text, strlen(held->text)) < 0) {
            break;
        }
    }
    if (file >= 0) {
        close(file);
    }
    errno = saved_errno;
}

static void say(Diagnosis *diagnosis, Finding *finding, bool with_backtrace) {
    Identity identity = identity_of(finding);
    if (!claim(identity) || settings.ignored[finding->code]) {
        return;
    }
    if (!is_wanted(identity)) {
        said_publish(said_prepare(finding, written_out(finding)));
        return;
    }
    if (said.of_code[finding->code] > MOST_OF_ONE_CODE) {
        log_write(log_remark(diagnosis->arena, "limit",
                             text_format(diagnosis->arena, "%d %s findings were shown; further ones are left out",
                                         MOST_OF_ONE_CODE, code_name(finding->code))));
        return;
    }
    if (with_backtrace) {
        backtrace_add(finding, diagnosis_objects(diagnosis), diagnosis->may_use_loader);
    }
    const char *text = written_out(finding);
    log_write(text);
    said_publish(said_prepare(finding, text));
    hand_over_held();
}

void report_say(Diagnosis *diagnosis, Finding *finding) {
    say(diagnosis, finding, true);
}

void report_say_without_backtrace(Diagnosis *diagnosis, Finding *finding) {
    say(diagnosis, finding, false);
}

static void on_program_exit(int status, void *unused) {
    (void)unused;
    report_end(status != 0);
}

static void watch_for_exit(void) {
    static atomic_flag watching = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&watching)) {
        on_exit(on_program_exit, NULL);
    }
}

/* NULL if all of the first `room` are taken. */
static Held *_Atomic *free_slot(size_t room) {
    for (size_t slot = 0; slot < room; slot++) {
        const Held *held = said.held[slot];
        if (!held || held->gone) {
            return &said.held[slot];
        }
    }
    return NULL;
}

void report_hold(Diagnosis *diagnosis, Finding *finding, const void *caller) {
    Identity identity = identity_of(finding);
    /* Unexplained probes are many, and must leave room for real causes. */
    size_t room = finding->code == CODE_UNEXPLAINED ? MOST_HELD / 2 : MOST_HELD;
    if (tally_add(&causes, ~identity.cause, 1)) {
        return;
    }
    /* A program that goes on to ask for another name was only trying the last. */
    if (finding->code == CODE_KERNEL_NOT_FOUND) {
        report_drop_code(CODE_KERNEL_NOT_FOUND);
    }
    if (!free_slot(room)) {
        return;
    }
    if (settings.level >= LEVEL_NOTE && is_wanted(identity)) {
        log_write(log_remark(diagnosis->arena, "held",
                             text_format(diagnosis->arena, "holding %s, which may be a harmless probe: %s",
                                         code_name(finding->code), finding->summary)));
    }
    finding_fact(finding, "held",
                 "this happened earlier, and may be harmless; it is shown because the program then "
                 "failed, or read the error");
    backtrace_add_caller(finding, diagnosis_objects(diagnosis), caller);
    const char *text = written_out(finding);
    Said *record = settings.ignored[finding->code] ? NULL : said_prepare(finding, text);
    Held *_Atomic *slot = free_slot(room);
    Held *held = slot ? calloc(1, sizeof *held + strlen(text) + 1) : NULL;
    if (held) {
        held->identity = identity;
        held->record = record;
        memcpy(held->text, text, strlen(text) + 1);
        *slot = held;
        said.held_count++;
        watch_for_exit();
        hand_over_held();
    }
}

static void let_go(Held *held, bool say_it) {
    if (atomic_exchange(&held->gone, true)) {
        return;
    }
    if (say_it && claim(held->identity)) {
        said_publish(held->record);
        if (is_wanted(held->identity)) {
            log_write(held->text);
        }
    }
    hand_over_held();
}

/* A negative `code` or a zero `result` matches any. */
static void release(int code, int result, bool say_it) {
    for (size_t slot = 0; slot < MOST_HELD; slot++) {
        Held *held = said.held[slot];
        if (held && (code < 0 || (int)held->identity.code == code) && (!result || held->identity.result == result)) {
            let_go(held, say_it);
        }
    }
}

void report_release_result(int result) {
    if (result && said.held_count) {
        release(-1, result, true);
    }
}

void report_release_code(Code code) {
    release((int)code, 0, true);
}

void report_drop_code(Code code) {
    release((int)code, 0, false);
}

void report_drop(const Finding *finding) {
    uint64_t cause = identity_of(finding).cause;
    for (size_t slot = 0; slot < MOST_HELD; slot++) {
        Held *held = said.held[slot];
        if (held && held->identity.cause == cause) {
            let_go(held, false);
        }
    }
}

static void write_summary(void) {
    char line[256];
    unsigned errors = said.of_severity[SEVERITY_ERROR];
    unsigned warnings = said.of_severity[SEVERITY_WARNING];
    if (settings.json) {
        snprintf(line, sizeof line, "{\"schema\":%d,\"kind\":\"summary\",\"pid\":%d,\"errors\":%u,\"warnings\":%u}\n",
                 JSON_SCHEMA, said.pid, errors, warnings);
    } else {
        snprintf(line, sizeof line, "cudawhy: note: process %d ends with %u error%s and %u warning%s\n", said.pid,
                 errors, errors == 1 ? "" : "s", warnings, warnings == 1 ? "" : "s");
    }
    log_write(line);
}

void report_end(bool in_failure) {
    if (said.pid != getpid() || atomic_exchange(&said.ended, true)) {
        return;
    }
    /* With the cause known, what was only suspected would be noise. */
    if (in_failure && !said.explained_an_error) {
        for (int code = 0; code < CODE_COUNT && said.held_count; code++) {
            release(code, 0, code != CODE_UNEXPLAINED);
        }
    }
    if (settings.level >= LEVEL_NOTE) {
        write_summary();
    }
}

void report_debug(Diagnosis *diagnosis, const char *format, ...) {
    if (settings.level >= LEVEL_DEBUG) {
        va_list arguments;
        va_start(arguments, format);
        const char *message = text_vformat(diagnosis->arena, format, arguments);
        va_end(arguments);
        log_write(log_remark(diagnosis->arena, "debug", message));
    }
}

void report_start(Diagnosis *diagnosis) {
    said.pid = getpid();
    log_start();
    handover_start();
    if (settings.level >= LEVEL_NOTE) {
        log_write(log_remark(diagnosis->arena, "active",
                             text_format(diagnosis->arena, "release " CUDAWHY_VERSION " is watching %s (process %d)",
                                         program_invocation_short_name, said.pid)));
        watch_for_exit();
    }
}

void report_forget(void) {
    memset((void *)&said, 0, sizeof said);
    said.pid = getpid();
    tally_clear(&causes);
    repeats_forget();
    said_forget();
}
