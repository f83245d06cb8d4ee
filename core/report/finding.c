#include "core/report/finding.h"

#include "core/base/mangled.h"

/* A number this long becomes "#" in a cause, as the JVM gives its temporary libraries random ones. */
enum {
    RANDOM_DIGITS = 7
};

enum {
    LONGEST_WORDS = 400
};

static const char *cause_of(Arena *arena, Code code, const char *detail) {
    Text cause = {.arena = arena};
    text_add(&cause, "%s%s", code_name(code), detail ? "/" : "");
    for (size_t length = 0; detail && *detail; detail += length) {
        size_t digits = strspn(detail, "0123456789");
        length = digits ? digits : strcspn(detail, "0123456789");
        text_add_bytes(&cause, digits >= RANDOM_DIGITS ? bytes_of_string("#") : bytes_of(detail, length));
    }
    return text_string(&cause);
}

Finding *finding_new(Arena *arena, Code code, Severity severity, const char *detail, const char *summary, ...) {
    Finding *finding = ARENA_NEW(arena, Finding);
    *finding =
        (Finding){.arena = arena, .code = code, .severity = severity, .summary = TEXT_OF_ARGUMENTS(arena, summary)};
    finding->cause = cause_of(arena, code, detail);
    finding->once_per = text_copy(arena, detail ? detail : "");
    return finding;
}

void findings_add(FindingList *findings, Finding *finding) {
    if (finding) {
        LIST_PUSH(finding->arena, findings, finding);
    }
}

static Fact *fact_labelled(Finding *finding, const char *label, FactKind kind) {
    Fact *known = LIST_FIND(fact, finding->facts, strcmp(fact->label, label) == 0);
    if (known) {
        known->kind = kind;
        return known;
    }
    LIST_PUSH(finding->arena, &finding->facts, (Fact){.label = label, .kind = kind});
    return &finding->facts.items[finding->facts.count - 1];
}

void finding_fact(Finding *finding, const char *label, const char *format, ...) {
    const char *line = TEXT_OF_ARGUMENTS(finding->arena, format);
    Fact *fact = fact_labelled(finding, label, FACT_TEXT);
    fact->lines.count = 0;
    LIST_PUSH(finding->arena, &fact->lines, line);
}

void finding_text(Finding *finding, const char *label, const char *text) {
    if (text) {
        finding_fact(finding, label, "%s", text);
    }
}

void finding_kernel(Finding *finding, const char *label, const char *demangled) {
    if (demangled) {
        finding_text(finding, label, demangled);
        fact_labelled(finding, label, FACT_TEXT)->brief = name_short(finding->arena, demangled);
    }
}

void finding_words(Finding *finding, const char *label, const char *words) {
    if (words) {
        const char *line = text_join(finding->arena, text_split(finding->arena, words, "\r\n"), "; ");
        finding_text(finding, label, line);
        fact_labelled(finding, label, FACT_TEXT)->brief = text_shortened(finding->arena, line, LONGEST_WORDS);
    }
}

void finding_keep_for_json(Finding *finding, const char *label) {
    Fact *known = LIST_FIND(fact, finding->facts, strcmp(fact->label, label) == 0);
    if (known) {
        known->only_in_json = true;
    }
}

void finding_number(Finding *finding, const char *label, uint64_t number) {
    fact_labelled(finding, label, FACT_NUMBER)->number = number;
}

void finding_item(Finding *finding, const char *label, const char *format, ...) {
    const char *line = TEXT_OF_ARGUMENTS(finding->arena, format);
    Fact *fact = fact_labelled(finding, label, FACT_LIST);
    LIST_PUSH(finding->arena, &fact->lines, line);
}

void finding_items(Finding *finding, const char *label, StringList lines) {
    FOR_EACH (line, lines) {
        finding_item(finding, label, "%s", *line);
    }
}

void finding_fix(Finding *finding, const char *format, ...) {
    strings_add_once(finding->arena, &finding->fixes, TEXT_OF_ARGUMENTS(finding->arena, format));
}

const char *severity_name(Severity severity) {
    static const char *const names[] = {"error", "warning", "note"};
    return names[severity];
}

const char *call_name(Arena *arena, const char *function) {
    /* nvcc writes these calls, and the reader has never seen their names. */
    if (text_starts_with(function, "__cuda")) {
        return text_format(arena, "a kernel launch: %s", function);
    }
    /* Its header calls __nvJitLinkCreate_13_0 for nvJitLinkCreate. */
    return text_starts_with(function, "__nv") ? text_split(arena, function, "_").items[0] : function;
}
