/* The names of the constants that NVIDIA's libraries take, by the name of the parameter in call_parameters. */
#pragma once

#include "core/base/text.h"

enum {
    DATA_TYPE_INT8 = 3
};

/* The number itself if it is no such constant, or an unknown one. */
const char *constant_text(Arena *arena, const char *parameter, int64_t value);
