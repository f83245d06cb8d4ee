/* What the program and its descendants were waiting for, when they were interrupted or ended. The text is made while
 * they wait, since a shell prompts again as soon as the program has gone. */
#pragma once

#include "core/base/arena.h"
#include "core/report/handover.h"

typedef struct LastWait LastWait;

/* It lasts for the whole process. */
LastWait *last_wait_new(Handover *handover);

/* Follows the records. What a process was waiting for when it died is kept, in case the job then fails. */
void last_wait_tick(LastWait *last);

/* The job has been told to end. */
void last_wait_interrupted(LastWait *last);

/* `status` is as from waitpid. */
void last_wait_program_ended(LastWait *last, int status);
