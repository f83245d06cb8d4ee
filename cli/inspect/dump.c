/* A dump that the driver has written, read after the event. */
#include "cli/commands.h"
#include "cli/inspect/inspection.h"
#include "core/base/escape.h"
#include "core/facts/file.h"
#include "core/rules/crash.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

static DumpFacts facts_of(Arena *arena, const Dump *dump, const char *path, time_t written) {
    DumpFacts exact = {
        .is_read_later = true, .dump = dump, .kept_at = path, .kernel = name_readable(arena, dump->kernel)};
    dump_add_lines(arena, &exact, written);
    return exact;
}

int inspect_dump(Arena *arena, const char *path, bool json) {
    struct stat status;
    Bytes bytes;
    if (stat(path, &status) != 0) {
        return errno == ENOENT ? complain("'%s' is neither a process id nor a file", path)
                               : complain("cannot read %s: %s", path, strerror(errno));
    }
    if (!file_map(arena, path, &bytes)) {
        return complain("cannot read %s: %s", path, errno == EINVAL ? "it is not a regular file" : strerror(errno));
    }
    Dump dump = dump_read(arena, bytes);
    if (dump.damage) {
        return complain("cannot read %s as a dump: %s", path, dump.damage);
    }
    FindingList findings = {0};
    if (dump.kind != CRASH_NONE) {
        findings_add(&findings,
                     rule_kernel_fault(arena, &(CrashFacts){.exact = facts_of(arena, &dump, path, status.st_mtime)}));
    }
    RunningGrids grids = findings.count ? (RunningGrids){0} : dump_read_running(arena, bytes);
    FOR_EACH (grid, grids) {
        DumpFacts exact = facts_of(arena, &grid->place, path, status.st_mtime);
        findings_add(&findings, rule_running_kernel(arena, &exact, grid->warps));
    }
    if (!findings.count && !json) {
        printf("%s: no kernel had crashed or was running when this dump was made.\n", text_printable(arena, path));
    }
    return print_findings(findings, json);
}
