/* Asks the kernel what may be done at an address. That needs no descriptor, signal handler or /proc, and keeps errno.
 */
#pragma once

#include <stdbool.h>

/* No page is smaller. */
enum {
    PAGE_STEP = 4096
};

bool page_is_readable(const void *address);

/* The address must be aligned. What it holds stays as it is. */
bool word_is_writable(void *address);
