/* The shim's own list of the loaded files. dl_iterate_phdr cannot serve: its lock may be held by a thread that waits
 * for this one, or, in a forked child, by a thread that is gone.
 * Readers take no lock. They pin one file at a time, and the unloading of that file waits for them. */
#pragma once

#include "shim/process/object.h"

typedef struct Listed Listed;

/* Pins the first file from `*position` on, which starts at 0, and moves that past it. NULL at the end.
 * Until it is unpinned, do not call the loader, nor anything that may wait for a thread that is unloading. */
Listed *listing_pin_next(size_t *position);
void listing_unpin(Listed *listed);
const Object *listed_object(const Listed *listed);

/* Whether that file may still be in memory. */
bool listing_has(uint64_t serial);

/* Whether an update would tell nothing new of this handle from dlopen. */
bool listing_knows(const void *handle);

/* Whether the address is in a file that the first update found. */
bool listing_began_with(const void *address);

/* False if this C library keeps its own list in a way that is not understood. */
bool listing_start(void);

/* Call it with the loader locked. `ready` is NULL, or an address in a file whose constructors are about to run.
 * `notice` gets each new file. False if there was none. */
bool listing_update(const void *ready, void (*notice)(const Object *object));

/* The file that holds this address has run its destructors. Waits for its readers. */
void listing_file_ends(const void *address);

/* Around a dlclose, for the files that do not tell of their end. Update the list before the second. */
void listing_close_begins(void);
void listing_close_ends(void);

/* From here on destructors run, but nothing is unloaded. */
void listing_process_exits(void);

void listing_after_fork(void);
