#include "core/report/finding.h"

/* The arguments after `last`, formatted by it. */
#define FORMATTED(arena, last)                                                                                         \
    ({                                                                                                                 \
        va_list arguments_;                                                                                            \
        va_start(arguments_, last);                                                                                    \
        const char *formatted_ = text_vformat(arena, last, arguments_);                                                \
        va_end(arguments_);                                                                                            \
        formatted_;                                                                                                    \
    })

Finding *finding_new(Arena *arena, Code code, Severity severity, const char *summary, ...) {
    Finding *finding = ARENA_NEW(arena, Finding);
    *finding = (Finding){.arena = arena, .code = code, .severity = severity, .summary = FORMATTED(arena, summary)};
    finding->cause = finding->summary;
    return finding;
}

static Fact *fact_labelled(Finding *finding, const char *label, FactKind kind) {
    FOR_EACH (fact, finding->facts) {
        if (strcmp(fact->label, label) == 0) {
            fact->kind = kind;
            return fact;
        }
    }
    LIST_PUSH(finding->arena, &finding->facts, (Fact){.label = label, .kind = kind});
    return &finding->facts.items[finding->facts.count - 1];
}

void finding_fact(Finding *finding, const char *label, const char *format, ...) {
    const char *line = FORMATTED(finding->arena, format);
    Fact *fact = fact_labelled(finding, label, FACT_TEXT);
    fact->lines.count = 0;
    LIST_PUSH(finding->arena, &fact->lines, line);
}

void finding_number(Finding *finding, const char *label, uint64_t number) {
    fact_labelled(finding, label, FACT_NUMBER)->number = number;
}

void finding_item(Finding *finding, const char *label, const char *format, ...) {
    const char *line = FORMATTED(finding->arena, format);
    Fact *fact = fact_labelled(finding, label, FACT_LIST);
    LIST_PUSH(finding->arena, &fact->lines, line);
}

void finding_fix(Finding *finding, const char *format, ...) {
    strings_add_once(finding->arena, &finding->fixes, FORMATTED(finding->arena, format));
}

const char *severity_name(Severity severity) {
    static const char *const names[] = {"error", "warning", "note"};
    return names[severity];
}
