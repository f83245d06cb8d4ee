/* What an errno means. Unlike strerror it takes no lock and loads no translation, so it is safe in a signal handler. */
#pragma once

const char *error_meaning(int error);
