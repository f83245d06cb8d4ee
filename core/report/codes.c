#include "core/report/codes.h"

#include <string.h>

static const char *const names[] = {
#define X(constant, name) name,
    FINDING_CODES(X)
#undef X
};

const char *code_name(Code code) {
    return names[code];
}

bool code_parse(const char *name, Code *code) {
    for (int i = 0; i < CODE_COUNT; i++) {
        if (strcmp(names[i], name) == 0) {
            *code = (Code)i;
            return true;
        }
    }
    return false;
}

const char *codes_near(Arena *arena, const char *name) {
    StringList nearest = text_nearest(arena, name, (StringList){(const char **)names, CODE_COUNT, CODE_COUNT}, 3);
    return nearest.count ? text_series(arena, nearest, "or") : "the code that a finding shows in brackets";
}
