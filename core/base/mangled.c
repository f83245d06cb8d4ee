#include "core/base/mangled.h"

#include "core/base/text.h"

#include <stdlib.h>

const char *mangled_outline(Arena *arena, const char *name) {
    if (!text_starts_with(name, "_Z")) {
        return name;
    }
    bool nested = name[2] == 'N';
    const char *rest = name + 2 + nested;
    StringList parts = {0};
    do {
        char *word = NULL;
        rest += *rest == 'L'; /* static */
        size_t length = *rest >= '1' && *rest <= '9' ? strtoul(rest, &word, 10) : 0;
        if (!length || strnlen(word, length) < length) {
            return name;
        }
        LIST_PUSH(arena, &parts, text_of_bytes(arena, bytes_of(word, length)));
        rest = word + length;
    } while (nested && *rest != 'E' && *rest != 'I');
    return text_format(arena, "%s%s(...)", text_join(arena, parts, "::"), *rest == 'I' ? "<...>" : "");
}
