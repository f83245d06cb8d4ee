#include "shim/hooks/dlerror.h"

#include "core/rules/sonames.h"
#include "shim/hooks/loader.h"
#include "shim/interpose/next.h"
#include "shim/report/said.h"
#include "shim/shim.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static __thread struct {
    char *in_hand;
    char *set_aside;
    int set_aside_errno; /* reading an error also sets errno */
    bool pending;
    char *opened; /* the name in the last call of the loader, if that was a dlopen from `opener` */
    const void *opener;
} texts __attribute__((tls_model("initial-exec")));

static pthread_key_t cleanup_key;

static void at_thread_exit(void *unused) {
    (void)unused;
    loader_thread_ends();
    free(texts.in_hand);
    free(texts.set_aside);
    free(texts.opened);
    memset(&texts, 0, sizeof texts);
}

static void make_cleanup_key(void) {
    pthread_key_create(&cleanup_key, at_thread_exit);
}

/* NULL if there is no memory for the copy. */
static char *keep(char **place, const char *text) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    pthread_once(&once, make_cleanup_key);
    pthread_setspecific(cleanup_key, &texts);
    free(*place);
    *place = strdup(text);
    errno = saved_errno;
    return *place;
}

void dlerror_set_aside(void) {
    errno = 0;
    const char *text = next_functions()->dlerror();
    if (text) {
        texts.set_aside_errno = errno;
        texts.pending = keep(&texts.set_aside, text);
    }
}

void dlerror_discard_ours(void) {
    next_functions()->dlerror();
}

void dlerror_superseded(void) {
    texts.pending = texts.pending && this_thread.diagnosing;
    texts.opener = this_thread.diagnosing ? texts.opener : NULL;
}

void dlerror_note_open(Open open) {
    /* Before the start, it may be an allocator that is opening a library. */
    if (shim_started() || cuda_library_of(open.name)) {
        texts.opener = keep(&texts.opened, open.name) ? open.caller : NULL;
    }
}

EXPORTED char *dlerror(void) {
    char *text = next_functions()->dlerror();
    if (this_thread.diagnosing) {
        return text;
    }
    if (!text && texts.pending) {
        text = texts.set_aside;
        errno = texts.set_aside_errno ? texts.set_aside_errno : errno;
    }
    texts.pending = false;
    Open open = {texts.opened, texts.opener};
    texts.opener = NULL;
    if (!text || !keep(&texts.in_hand, text)) {
        return text;
    }
    /* Other errors may be those of a dlvsym or dlclose after a dlopen that worked. */
    if (open.caller && strstr(texts.in_hand, ": cannot open shared object file")) {
        loader_nothing_to_notice();
    }
    return open.caller ? (char *)annotated(texts.in_hand, open_failed(open, texts.in_hand)) : texts.in_hand;
}
