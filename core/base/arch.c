#include "core/base/arch.h"

#include "core/base/text.h"
#include "core/base/version.h"

static const char *after(const char *text, const char *prefix) {
    return text_starts_with(text, prefix) ? text + strlen(prefix) : text;
}

Arch arch_parse(const char *text) {
    const char *end = NULL;
    Version number = version_read(after(after(after(text, "compute"), "sm"), "_"), &end);
    Arch arch = {.sm = number.parts == 2 ? number.major * 10 + number.minor : number.major};
    if (*end == 'a' || *end == 'f') {
        arch.suffix = *end++;
    }
    bool valid = !*end && number.parts <= 2 && number.minor <= 9 && arch.sm >= 10 && arch.sm <= 999;
    return valid ? arch : (Arch){0};
}

const char *arch_text(Arena *arena, const char *prefix, Arch arch) {
    return text_format(arena, "%s_%d%s", prefix, arch.sm, (char[]){arch.suffix, 0});
}

const char *arch_dotted(Arena *arena, Arch arch) {
    return text_format(arena, "%d.%d%s", arch.sm / 10, arch.sm % 10, (char[]){arch.suffix, 0});
}
