/* Failures that come before the shim is running, or that end the process from inside the loader. */
#include "cli/run/run.h"
#include "core/base/file.h"
#include "core/rules/driver.h"
#include "core/rules/loading.h"
#include "shim/report/log.h"
#include "shim/report/settings.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static void log_findings(Arena *arena, FindingList findings) {
    Origin origin = log_origin(arena);
    FOR_EACH (finding, findings) {
        if (settings.level >= LEVEL_ERROR && !settings.ignored[(*finding)->code]) {
            log_write(settings.json ? finding_as_json(*finding, &origin) : finding_as_text(*finding, NULL, false));
        }
    }
}

static LoadFacts start_facts(Arena *arena, const char *program) {
    Loader *loader = loader_new(arena, NULL, getenv("LD_LIBRARY_PATH"));
    loader->preloads = text_split(arena, getenv("LD_PRELOAD") ? getenv("LD_PRELOAD") : "", ": ");
    return load_facts_gather(loader, loader_start(loader, program), NULL);
}

static FindingList absent_driver(Arena *arena) {
    Host host = host_of_this_process(arena);
    Loader *loader = loader_new(arena, NULL, getenv("LD_LIBRARY_PATH"));
    DriverFacts facts = driver_facts_gather(&host, loader, (DriverTrial){.outcome = TRIAL_NOT_LOADED});
    Finding *finding = rule_failed_start(arena, &facts);
    FindingList findings = {0};
    if (finding) {
        LIST_PUSH(arena, &findings, finding);
    }
    return findings;
}

/* The program that a script or an ELF file names to run it; NULL if it names none. */
static const char *interpreter_of(Arena *arena, const char *program) {
    Bytes bytes;
    Dynamic dynamic;
    if (!file_map(arena, program, &bytes)) {
        return NULL;
    }
    if (bytes_start_with(bytes, "#!")) {
        char *line = text_of_bytes(arena, bytes_at_most(bytes_from(bytes, 2), 256));
        line += strspn(line, " \t");
        return strsep(&line, " \t\n");
    }
    return dynamic_read(arena, bytes, &dynamic) ? dynamic.interpreter : NULL;
}

int explain_failed_exec(Arena *arena, const char *program, int error) {
    const char *interpreter = error == ENOENT ? interpreter_of(arena, program) : NULL;
    if (interpreter && text_ends_with(interpreter, "\r")) {
        complain("cannot run %s: it has Windows line endings; remove them with: sed -i 's/\\r$//' %s", program,
                 text_shell_quote(arena, program));
    } else if (interpreter) {
        complain("cannot run %s: its interpreter, %s, does not exist", program, interpreter);
    } else {
        complain("cannot run %s: %s", program, strerror(error));
    }
    if (error == ENOEXEC) {
        LoadFacts facts = start_facts(arena, program);
        log_findings(arena, facts.needs.items[0].flaw == FLAW_OTHER_PROCESSOR ? rule_loading(arena, &facts)
                                                                              : (FindingList){0});
    }
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
}

/* The loader ends with 1 for a missing symbol version, and with 127 for a missing file or symbol. */
static bool loader_would_end_with(const LoadFacts *facts, int status) {
    bool would = false;
    FOR_EACH (absent, facts->absent) {
        would |= status == (absent->need->found ? EXIT_FAILURE : EXIT_NOT_FOUND);
    }
    FOR_EACH (unmet, facts->unmet) {
        would |= status == (unmet->version ? EXIT_FAILURE : EXIT_NOT_FOUND);
    }
    return would;
}

void explain_exit_status(Arena *arena, const char *program, int status) {
    Bytes bytes;
    if ((status != EXIT_FAILURE && status != EXIT_NOT_FOUND) || !file_map(arena, program, &bytes)) {
        return;
    }
    const char *started = elf_has_magic(bytes) ? program : interpreter_of(arena, program);
    LoadFacts facts = started ? start_facts(arena, started) : (LoadFacts){0};
    if (started && facts.needs.items[0].found && loader_would_end_with(&facts, status)) {
        log_findings(arena, rule_loading(arena, &facts));
    }
    if (status == EXIT_NOT_FOUND && needs_lack_driver(facts.needs)) {
        log_findings(arena, absent_driver(arena));
    }
}
