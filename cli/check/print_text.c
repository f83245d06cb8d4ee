#include "cli/check/print.h"
#include "cli/commands.h"
#include "core/base/escape.h"
#include "core/rules/gpu_code.h"

#include <stdio.h>
#include <sys/param.h>

enum {
    PASSED_OVER_SHOWN = 3
};

static const char *heading_of(Arena *arena, const Request *request, size_t gpu) {
    FleetGpu given = request->fleet.items[gpu];
    const char *heading = text_printable(arena, gpu_heading(arena, given.gpu));
    if (!given.driver.text ||
        !LIST_FIND(other, request->fleet, version_compare(other->driver.cuda, given.driver.cuda) != 0)) {
        return heading;
    }
    return text_format(arena, "%s @%s", heading,
                       version_text(arena, version_known(given.driver.release)
                                               ? (Version){.major = given.driver.release.major, .parts = 1}
                                               : given.driver.cuda));
}

static const char *cell_text(Arena *arena, const Coverage *coverage) {
    if (!coverage->fatbins && coverage->verdict == VERDICT_NATIVE) {
        return "no kernels";
    }
    if (coverage->verdict != VERDICT_PARTIAL) {
        return verdict_name(coverage->verdict);
    }
    return text_format(arena, "%s %zu/%zu", verdict_name(coverage->verdict), coverage->native + coverage->jit,
                       coverage->fatbins);
}

typedef struct {
    Verdict verdict;
    const char *text;
} TableCell;

/* The file comes last, where a long path disturbs no column. */
static void print_table(Arena *arena, InventoryList files, const Request *request) {
    static const char *const colours[VERDICT_COUNT] = {"\033[32m", "\033[36m", "\033[33m", "\033[1;35m", "\033[1;31m"};
    size_t columns = request->platforms.count;
    TableCell *cells = arena_alloc(arena, files.count * columns * sizeof *cells);
    int *widths = arena_alloc(arena, columns * sizeof *widths);
    for (size_t column = 0; column < columns; column++) {
        const char *heading = heading_of(arena, request, column);
        widths[column] = (int)strlen(heading);
        for (size_t row = 0; row < files.count; row++) {
            Coverage coverage = file_verdict(arena, files.items[row], request, column);
            TableCell cell = cells[row * columns + column] = (TableCell){coverage.verdict, cell_text(arena, &coverage)};
            widths[column] = MAX(widths[column], (int)strlen(cell.text));
        }
        printf("%-*s  ", widths[column], heading);
    }
    puts("file");
    bool colour = output_has_colour();
    for (size_t row = 0; row < files.count; row++) {
        for (size_t column = 0; column < columns; column++) {
            TableCell cell = cells[row * columns + column];
            printf("%s%-*s%s  ", colour ? colours[cell.verdict] : "", widths[column], cell.text,
                   colour ? "\033[0m" : "");
        }
        puts(text_printable(arena, files.items[row]->path));
    }
}

static void print_line(Arena *arena, const char *label, const char *text) {
    if (*text) {
        printf("  %-10s %s\n", text_format(arena, "%s:", label), text_printable(arena, text));
    }
}

static void print_least_driver(Arena *arena, const Support *support) {
    if (support->least_driver) {
        print_line(arena, "driver",
                   text_format(arena, "%s (CUDA %s) or newer", support->least_driver,
                               version_text(arena, support->least_cuda)));
    }
}

static void print_support(Arena *arena, InventoryList files, const Request *request) {
    Support support = support_of(arena, files, request);
    size_t supported = 0;
    for (Verdict verdict = VERDICT_NATIVE; verdict < VERDICT_FAILS; verdict++) {
        print_line(arena, verdict_name(verdict), text_join(arena, support.gpus[verdict], " "));
        supported += support.gpus[verdict].count;
    }
    if (!supported && support.gpus[VERDICT_FAILS].count) {
        print_line(arena, "runs on", request->driver.text ? "no known GPU, with that driver" : "no known GPU");
    }
    print_least_driver(arena, &support);
    print_line(arena, "libraries", text_join(arena, support.libraries, " "));
}

static void print_listing(Arena *arena, InventoryList with_code, InventoryList all, const Request *request) {
    FOR_EACH (file, with_code) {
        printf("%s%s\n", file == with_code.items ? "" : "\n", text_printable(arena, (*file)->path));
        print_line(arena, "contains",
                   text_format(arena, "%s%s",
                               (*file)->counted > 1 ? text_format(arena, "in %zu fatbins, ", (*file)->counted) : "",
                               images_text(arena, inventory_images(arena, *file), (ImageList){0})));
        print_line(arena, "stripped",
                   inventory_is_stripped(*file) ? "the PTX of its code linked with -rdc was removed" : "");
        print_support(arena, (InventoryList){file, 1, 1}, request);
    }
    Support together = support_of(arena, all, request);
    if (with_code.count > 1 ||
        (all.count > with_code.count && (together.libraries.count || (together.least_driver && !with_code.count)))) {
        printf("%sAll the files together\n", with_code.count ? "\n" : "");
        print_support(arena, all, request);
    }
}

static void print_passed_over(Arena *arena, const Survey *survey, bool verbose) {
    size_t count = 0;
    FOR_EACH (unread, survey->unread) {
        if (unread->harmless && (++count <= PASSED_OVER_SHOWN || verbose)) {
            printf("passed over: %s\n",
                   text_printable(arena, text_format(arena, "%s %s", unread->path, unread->reason)));
        }
    }
    if (count > PASSED_OVER_SHOWN && !verbose) {
        printf("passed over: %zu more; --verbose names them\n", count - PASSED_OVER_SHOWN);
    }
}

static bool deserves_a_row(const Inventory *file, const Request *request) {
    SCOPED_ARENA(scratch);
    bool is_wrong = request->verbose || !file_is_nvidias(file->path);
    for (size_t i = 0; i < request->platforms.count && !is_wrong && !file_is_a_spare(file); i++) {
        Verdict verdict = inventory_coverage(&scratch, file, &file_platforms(file, request).items[i], request).verdict;
        is_wrong = !file_meets_requirement(file->path, verdict, request->requirement, false);
    }
    return is_wrong;
}

static void print_verdicts(Arena *arena, InventoryList files, const Request *request) {
    InventoryList judged = LIST_FILTER(arena, file, files, file_has_verdicts(*file, request));
    InventoryList rows = LIST_FILTER(arena, file, judged, deserves_a_row(*file, request));
    if (rows.count) {
        print_table(arena, rows, request);
    }
    if (rows.count < judged.count) {
        printf("nothing is wrong with the GPU code in %zu of NVIDIA's libraries; --verbose lists them\n",
               judged.count - rows.count);
    }
}

void print_survey_as_text(const CheckJudgement *judgement) {
    SCOPED_ARENA(arena);
    const Survey *survey = judgement->survey;
    const Request *request = judgement->request;
    InventoryList files = LIST_FILTER(&arena, file, survey->files, !(*file)->is_repeat);
    if (request->platforms.count) {
        print_verdicts(&arena, files, request);
    } else {
        print_listing(&arena, LIST_FILTER(&arena, file, files, (*file)->counted), files, request);
    }
    FOR_EACH (path, survey->without_code) {
        printf("%s has no GPU code for this platform\n", text_printable(&arena, *path));
    }
    print_passed_over(&arena, survey, request->verbose);
}

static void print_needs(Arena *arena, const ArchiveNeeds *needs) {
    printf("\nFor %s, the machine must provide\n", text_printable(arena, needs->path));
    print_least_driver(arena, &needs->support);
    print_line(arena, "libraries", text_join(arena, needs->libraries, " "));
    print_line(arena, "optional", text_join(arena, needs->optional, " "));
    print_line(arena, "glibc",
               version_known(needs->glibc) ? text_format(arena, "%s or newer", version_text(arena, needs->glibc)) : "");
}

static void print_left_out(Arena *arena, const CheckJudgement *judgement) {
    StringList lines = {0};
    FOR_EACH (exclusion, judgement->survey->exclusions) {
        LIST_PUSH(arena, &lines,
                  text_format(arena, "excluded: %s, by '%s'",
                              exclusion->files ? text_count(arena, exclusion->files, "file") : "nothing",
                              exclusion->pattern));
    }
    for (Code code = 0; code < CODE_COUNT; code++) {
        if (judgement->request->ignored[code]) {
            LIST_PUSH(arena, &lines,
                      text_format(arena, "ignored: %s of %s", text_count(arena, judgement->ignored[code], "finding"),
                                  code_name(code)));
        }
    }
    FOR_EACH (what, judgement->unchecked) {
        LIST_PUSH(arena, &lines, text_format(arena, "not checked: %s", *what));
    }
    FOR_EACH (line, lines) {
        printf("%s%s\n", line == lines.items ? "\n" : "", text_printable(arena, *line));
    }
}

static const char *outcome_text(Arena *arena, const CheckJudgement *judgement, const GpuOutcome *outcome) {
    static const char *const covers[VERDICT_COUNT + 1] = {[VERDICT_NATIVE] = "with machine code",
                                                          [VERDICT_JIT] = "with code that the driver compiles first",
                                                          [VERDICT_PARTIAL] = "but with code that runs only in part",
                                                          [VERDICT_FALLBACK] = "but with code that does not run",
                                                          [VERDICT_FAILS] = "but with code that does not run",
                                                          [VERDICT_COUNT] = "with no GPU code judged"};
    StringList parts = {0};
    if (outcome->errors.count) {
        LIST_PUSH(arena, &parts,
                  text_format(arena, "with %s (%s)", text_count(arena, outcome->counts[SEVERITY_ERROR], "error"),
                              text_join(arena, outcome->errors, ", ")));
    } else {
        LIST_PUSH(arena, &parts, judgement->is_incomplete ? "as something could not be read" : covers[outcome->worst]);
    }
    if (outcome->counts[SEVERITY_WARNING]) {
        LIST_PUSH(arena, &parts, text_count(arena, outcome->counts[SEVERITY_WARNING], "warning"));
    }
    if (outcome->ignored) {
        LIST_PUSH(arena, &parts, text_format(arena, "%zu ignored", outcome->ignored));
    }
    return text_join(arena, parts, "; ");
}

static void print_gpus(Arena *arena, const CheckJudgement *judgement) {
    StringList names = {0};
    int width = 0;
    FOR_EACH (given, judgement->request->fleet) {
        LIST_PUSH(arena, &names, text_printable(arena, text_format(arena, "%s:", fleet_gpu_text(arena, *given))));
        width = MAX(width, (int)strlen(names.items[names.count - 1]));
    }
    for (size_t i = 0; i < names.count; i++) {
        printf("%s%-*s %s, %s\n", i ? "" : "\n", width, names.items[i], gpu_result(judgement, i),
               outcome_text(arena, judgement, &judgement->gpus[i]));
    }
}

void print_conclusion_as_text(const CheckJudgement *judgement) {
    SCOPED_ARENA(arena);
    /* Without a GPU, the listing has said what each file needs. */
    ArchiveNeedsList all_needs =
        judgement->request->fleet.count ? archive_needs(&arena, judgement->survey) : (ArchiveNeedsList){0};
    FOR_EACH (needs, all_needs) {
        print_needs(&arena, needs);
    }
    print_left_out(&arena, judgement);
    print_gpus(&arena, judgement);
}
