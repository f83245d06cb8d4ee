#include "core/report/writer.h"

#include "core/base/escape.h"

enum {
    LABEL_WIDTH = 9
};

static void add_headline(Text *text, const Finding *finding, bool colour) {
    static const char *const colours[] = {"\033[1;31m", "\033[1;33m", "\033[1;36m"};
    text_add(text, "cudawhy: %s%s[%s]%s: ", colour ? colours[finding->severity] : "", severity_name(finding->severity),
             code_name(finding->code), colour ? "\033[0m" : "");
    text_add_printable(text, finding->summary);
}

/* A NULL label continues the one above. */
static void add_line(Text *text, const char *label, const char *line) {
    text_add(text, "  %-*s ", LABEL_WIDTH, label ? text_format(text->arena, "%s:", label) : "");
    text_add_printable(text, line);
    text_add(text, "\n");
}

static const char *call_text(Arena *arena, FailedCall call) {
    Text text = {.arena = arena};
    text_add(&text, "%s", call_name(arena, call.function));
    if (call.result) {
        text_add(&text, " returned %d", call.result);
    }
    if (call.meaning) {
        text_add(&text, " (%s)", call.meaning);
    }
    return text_string(&text);
}

const char *finding_headline(const Finding *finding) {
    Text text = {.arena = finding->arena};
    add_headline(&text, finding, false);
    return text_string(&text);
}

const char *finding_as_text(const Finding *finding, const Origin *origin, bool colour) {
    Arena *arena = finding->arena;
    Text text = {.arena = arena};
    add_headline(&text, finding, colour);
    text_add(&text, "\n");
    if (finding->at && !finding->tells_its_call) {
        add_line(&text, "at", finding->at);
    }
    if (!finding->tells_its_call && !finding->names_its_call && finding->call.function &&
        (finding->call.result || finding->call.meaning)) {
        add_line(&text, "failed", call_text(arena, finding->call));
    }
    FOR_EACH (fact, finding->facts) {
        for (size_t i = 0; i < fact->lines.count && !fact->only_in_json; i++) {
            add_line(&text, i ? NULL : fact->label, fact->brief ? fact->brief : fact->lines.items[i]);
        }
    }
    FOR_EACH (fix, finding->fixes) {
        add_line(&text, "fix", *fix);
    }
    if (origin && origin->rank) {
        add_line(&text, "process", text_format(arena, "%s, pid %d on %s", origin->rank, origin->pid, origin->host));
    }
    add_line(&text, "more", text_format(arena, "cudawhy explain %s", code_name(finding->code)));
    return text_string(&text);
}

static void put_facts(Json *json, const Finding *finding) {
    json_open(json, "facts", '{');
    FOR_EACH (fact, finding->facts) {
        switch (fact->kind) {
        case FACT_TEXT:
            json_put_string(json, fact->label, fact->lines.items[0]);
            break;
        case FACT_LIST:
            json_put_strings(json, fact->label, fact->lines);
            break;
        case FACT_NUMBER:
            json_put_unsigned(json, fact->label, fact->number);
            break;
        }
    }
    json_close(json, '}');
}

static void put_call(Json *json, FailedCall call) {
    if (!call.function) {
        json_put_string(json, "call", NULL);
        return;
    }
    json_open(json, "call", '{');
    json_put_string(json, "function", call.function);
    json_put_integer(json, "result", call.result);
    json_put_string(json, "meaning", call.meaning);
    json_close(json, '}');
}

void json_put_origin(Json *json, const Origin *origin) {
    json_put_integer(json, "pid", origin->pid);
    json_put_string(json, "host", origin->host);
    json_put_string(json, "time", origin->time);
    if (origin->rank) {
        json_put_string(json, "rank", origin->rank);
    }
    if (origin->machine.count) {
        json_open(json, "machine", '{');
        FOR_EACH (trait, origin->machine) {
            json_put_string(json, trait->name, trait->value);
        }
        json_close(json, '}');
    }
}

const char *finding_as_json(const Finding *finding, const Origin *origin) {
    Json json = {.text.arena = finding->arena};
    json_begin_record(&json, NULL);
    json_put_string(&json, "code", code_name(finding->code));
    json_put_string(&json, "cause", finding->cause);
    json_put_string(&json, "severity", severity_name(finding->severity));
    json_put_string(&json, "summary", finding->summary);
    put_facts(&json, finding);
    json_put_strings(&json, "fixes", finding->fixes);
    if (origin) {
        json_put_origin(&json, origin);
        put_call(&json, finding->call);
        json_put_string(&json, "at", finding->at);
        json_put_strings(&json, "backtrace", finding->backtrace);
    }
    return json_end_record(&json);
}
