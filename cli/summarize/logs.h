/* Reading logs, line by line, into a census. */
#pragma once

#include "cli/summarize/census.h"

/* Reads each file, each file under a folder, and standard input for "-".
 * Returns a complaint for each log that may hold findings which were not counted. The census's arena owns them. */
StringList logs_read(Census *census, StringList paths);
