#include "shim/deliver/said.h"

#include "core/report/settings.h"
#include "core/report/writer.h"
#include "shim/process/signals.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_ANNOTATIONS = 256
};

struct Said {
    Said *older;
    Code code;
    Severity severity;
    FailedCall call; /* its strings are static */
    Api broken_library;
    const char *once_per;
    const char *headline;
    char text[];
};

static Said *_Atomic newest;
static Said *_Atomic last_taken;

Said *said_prepare(const Finding *finding, const char *text) {
    const char *headline = finding_headline(finding);
    size_t size = sizeof(Said) + strlen(text) + strlen(headline) + strlen(finding->once_per) + 3;
    Said *record = finding->severity == SEVERITY_NOTE ? NULL : malloc(size);
    if (record) {
        *record = (Said){.code = finding->code,
                         .severity = finding->severity,
                         .call = finding->call,
                         .broken_library = finding->broken_library};
        char *headline_copy = stpcpy(record->text, text) + 1;
        char *key_copy = stpcpy(headline_copy, headline) + 1;
        stpcpy(key_copy, finding->once_per);
        record->headline = headline_copy;
        record->once_per = key_copy;
    }
    return record;
}

void said_publish(Said *record) {
    while (record && !atomic_compare_exchange_weak(&newest, &record->older, record)) {
    }
}

const char *said_headline_in(const Said *record) {
    return record ? record->headline : NULL;
}

const char *said_headline(const Finding *finding) {
    for (const Said *record = newest; record; record = record->older) {
        if (record->code == finding->code && strcmp(record->once_per, finding->once_per) == 0) {
            return record->headline;
        }
    }
    return NULL;
}

const char *said_headline_of_result(Api api, int result) {
    for (const Said *record = newest; result && record; record = record->older) {
        bool same_api = api_is_cudas(api) ? api_is_cudas(record->call.api) : record->call.api == api;
        /* A fault in the library itself stands for whichever of its calls fails. */
        if ((same_api && record->call.result == result) || (!api_is_cudas(api) && record->broken_library == api)) {
            return record->code == CODE_UNEXPLAINED ? NULL : record->headline;
        }
    }
    return NULL;
}

bool said_breaks_library(Api api) {
    const Said *record = newest;
    while (record && record->broken_library != api) {
        record = record->older;
    }
    return record;
}

static const char *join_once(const char *text, const char *headline) {
    static char *_Atomic made[MOST_ANNOTATIONS];
    char *joined = NULL;
    if (asprintf(&joined, "%s [%s]", text, headline) < 0) {
        return text;
    }
    for (size_t i = 0; i < MOST_ANNOTATIONS; i++) {
        char *known = NULL;
        if (atomic_compare_exchange_strong(&made[i], &known, joined)) {
            return joined;
        }
        if (strcmp(known, joined) == 0) {
            text = known;
            break;
        }
    }
    free(joined);
    return text;
}

const char *annotated(const char *text, const char *headline) {
    if (settings.annotate && text && headline) {
        int saved_errno = errno;
        signals_defer();
        text = join_once(text, headline);
        signals_resume();
        errno = saved_errno;
    }
    return text;
}

const char *said_newest_text(void) {
    const Said *record = newest;
    return record ? record->text : "";
}

const char *said_take_new_texts(Arena *arena) {
    Said *latest = newest;
    const Said *taken = atomic_exchange(&last_taken, latest);
    const char *texts = "";
    for (const Said *record = latest; record && record != taken; record = record->older) {
        if (settings_want(record->code, record->severity)) {
            texts = text_format(arena, "%s%s", record->text, texts);
        }
    }
    return texts;
}

bool said_has_new_texts(void) {
    return newest && newest != last_taken;
}

void said_forget(void) {
    newest = NULL;
}
