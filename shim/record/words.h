/* What the driver and cuDNN have said of this thread's latest failure. Nothing here allocates, except in the arena. */
#pragma once

#include "shim/record/call.h"

/* Has the driver report its failures to the shim, if it can, from CUDA 12.9 on. Call it once CUDA has started. */
void driver_words_listen(void);

/* The reason that was logged for this failure of the driver or the runtime, or NULL. */
const char *driver_words(Diagnosis *diagnosis, const Call *call);

/* The program's own call has ended. */
void driver_words_forget(void);

enum {
    LONGEST_CUDNN_WORDS = 8192 /* with the NUL */
};

/* cuDNN forgets its reason once that is read. So the shim keeps what it has read, until the program asks. */
void cudnn_words_keep(const char *text);

/* Empty if there are none. They last until this thread next keeps some. */
const char *cudnn_words_kept(void);
