/* The shim's own list of the loaded files. dl_iterate_phdr cannot serve: its lock may be held by a thread that waits
 * for this one, or, in a forked child, by a thread that is gone. Readers of this list take no lock. */
#pragma once

#include "shim/process/object.h"

typedef struct Listed Listed;

/* Pins the first entry from `*position` on, which starts at 0, and moves that past it. NULL at the end.
 * An entry is a copy, so a pin does not delay the file's unloading. */
Listed *listing_pin_next(size_t *position);
void listing_unpin(Listed *listed);
const Object *listed_object(const Listed *listed);

/* Pins the entry of the file that holds this address. NULL if there is none. */
Listed *listing_pin_at(const void *address);

/* Keeps a pinned entry's file in memory, by making its unloading wait. So until it is let go, call neither the loader
 * nor anything that may wait for it. False if the file is gone, or if the shim would not see it unload. */
bool listed_keep_loaded(Listed *listed);
void listed_let_go(Listed *listed);
bool listed_can_be_kept(const Listed *listed);

/* Changes whenever an address may come to belong to another file. */
extern unsigned listing_files_ended;

/* Whether that file may still be in memory. */
bool listing_has(uint64_t serial);

/* Whether an update would tell nothing new of this handle from dlopen. */
bool listing_knows(const void *handle);

/* Whether the address is in a file that the first update found. */
bool listing_began_with(const void *address);

/* False if this C library keeps its own list in a way that is not understood. */
bool listing_start(void);

/* Gets each new file, and returns whether listing_file_ends will be called for it. */
typedef bool Notice(const Object *object, bool may_end);

/* Call it with the loader locked. `ready` is NULL, or an address in a file whose constructors are about to run.
 * False if no file was new. */
bool listing_update(const void *ready, Notice *notice);

/* Only inside a Notice. Whether a file whose name starts so exports this function, even one that is yet to be listed.
 */
bool listing_any_exports(const char *file_prefix, const char *name);

/* Likewise. The function, if just one file exports that name, and its soname is among those; otherwise NULL. */
void *listing_only_export(const char *name, StringList sonames);

/* The file that holds this address has run its destructors. Waits for those who keep it loaded. */
void listing_file_ends(const void *address);

void listing_after_fork(void);
