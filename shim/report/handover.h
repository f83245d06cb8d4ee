/* A signal that kills a process takes its held findings with it. So the program that `cudawhy run` starts keeps a copy
 * of them in memory that it shares with that command's watcher. */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

/* The program's process id, a colon, and the path of the memory. */
#define HANDOVER_VARIABLE "CUDAWHY_HANDOVER"

typedef struct {
    /* Robust, and held by the program once there is something to say. The kernel lets go of it at the very start of the
     * program's end, well before the parent learns of that. */
    pthread_mutex_t lifeline;
    sem_t lifeline_taken; /* again if its thread has ended, or after an exec */
    bool watcher_has_own_text;
    atomic_size_t length;
    char text[128 << 10];
} Handover;

void handover_start(void);

/* NULL unless this process is the one that `cudawhy run` started. */
Handover *handover(void);

void handover_take_lifeline(void);

void handover_forget(void);
