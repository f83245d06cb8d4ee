/* What sets the processes with one cause apart from the rest. */
#pragma once

#include "cli/summarize/census.h"

/* A sentence for each trait in which they stand out; one that says so if they do in none; or none at all if there is
 * no other process to compare with. The census's arena owns them. */
StringList contrast_of(const Census *census, const Cause *cause);
