#include "shim/record/words.h"

#include "shim/process/ask_driver.h"
#include "shim/record/record.h"

#include <stdatomic.h>
#include <stdio.h>

enum {
    LONGEST_DRIVER_WORDS = 512
};

/* Not thread-local, since every thread of every process would pay for that. */
typedef struct {
    uint32_t owner; /* later threads share these with earlier ones */
    int result;     /* 0 while the driver is still giving its reason */
    char driver[LONGEST_DRIVER_WORDS];
    char cudnn[LONGEST_CUDNN_WORDS];
} ThreadWords;

static ThreadWords *own_words(void) {
    static ThreadWords all[RECORD_THREADS];
    ThreadWords *words = &all[this_thread.serial % RECORD_THREADS];
    if (words->owner != this_thread.serial) {
        words->owner = this_thread.serial;
        words->driver[0] = words->cudnn[0] = '\0';
    }
    return words;
}

/* A failure is any lines of reason, and then "Returning 1 (CUDA_ERROR_INVALID_VALUE) from cuMemcpy". The runtime's
 * own failures have no such last line. The driver may hold its locks here. */
static void hear_driver(void *data UNUSED, CUlogLevel level, char *message, size_t length) {
    static const char last_line[] = "Returning ";
    if (level != CU_LOG_LEVEL_ERROR || this_thread.diagnosing || !this_thread.outermost || !record_is_ready()) {
        return;
    }
    int saved_errno = errno;
    ThreadWords *words = own_words();
    this_thread.inner_failed = true; /* so that the end of the call is seen */
    size_t used = words->result ? 0 : strlen(words->driver);
    char line[LONGEST_DRIVER_WORDS];
    snprintf(line, sizeof line, "%.*s", (int)length, message);
    line[strcspn(line, "\n")] = '\0';
    bool is_last = text_starts_with(line, last_line);
    words->result = is_last ? (int)strtol(line + strlen(last_line), NULL, 10) : 0;
    words->driver[used] = '\0';
    if (!is_last) {
        snprintf(words->driver + used, sizeof words->driver - used, "%s%.400s", used ? "; " : "", line);
    }
    errno = saved_errno;
}

void driver_words_listen(void) {
    static atomic_flag is_listening = ATOMIC_FLAG_INIT;
    CUlogsCallbackHandle handle = NULL;
    if (!atomic_flag_test_and_set(&is_listening)) {
        QUICK_DRIVER(cuLogsRegisterCallback, hear_driver, NULL, &handle);
    }
}

const char *driver_words(Diagnosis *diagnosis, const Call *call) {
    const ThreadWords *words = this_thread.slot ? own_words() : NULL;
    bool is_runtimes = call->function->api == API_RUNTIME;
    if (words && *words->driver && (words->result == call->result || (is_runtimes && !words->result))) {
        return text_copy(diagnosis->arena, words->driver);
    }
    return is_runtimes && diagnosis->inner.latest.result == call->result ? diagnosis->inner.words : NULL;
}

void driver_words_forget(void) {
    if (this_thread.slot) {
        own_words()->driver[0] = '\0';
    }
}

void cudnn_words_keep(const char *text) {
    if (record_is_ready()) {
        snprintf(own_words()->cudnn, LONGEST_CUDNN_WORDS, "%s", text);
    }
}

const char *cudnn_words_kept(void) {
    return this_thread.slot ? own_words()->cudnn : "";
}
