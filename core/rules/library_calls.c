#include "core/rules/library_calls.h"

#include "core/knowledge/constants.h"
#include "core/rules/calls.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
    INT8_ALIGNMENT = 4,
    LAST_OPERATION = 2,
    MOST_FFT_DIMENSIONS = 3
};

static const GivenValue *given_value(const Given *given, const char *name) {
    return LIST_FIND(value, given->values, strcmp(value->name, name) == 0);
}

static int64_t number_or(const Given *given, const char *name, int64_t otherwise) {
    const GivenValue *value = given_value(given, name);
    return value ? value->value : otherwise;
}

static const char *matrix_text(Arena *arena, const GivenMatrix *matrix) {
    return text_format(arena, "%c: %s %" PRId64 " x %" PRId64 ", ld=%" PRId64 "%s%s%s", matrix->name,
                       constant_text(arena, "type", matrix->type), matrix->rows, matrix->columns, matrix->leading,
                       matrix->is_row_major ? ", by rows" : "", matrix->is_transposed ? ", transposed" : "",
                       matrix->batch > 1 ? text_format(arena, ", batch of %" PRId64, matrix->batch) : "");
}

static Finding *about_call(Arena *arena, const LibraryCallFacts *facts, Code code, const char *cause,
                           const char *summary) {
    const Given *given = &facts->given;
    Finding *finding = finding_new(arena, code, SEVERITY_ERROR,
                                   text_format(arena, "%s/%s", facts->call.function, cause), "%s", summary);
    finding->when = WHEN_WORK_FAILS;
    finding->may_be_a_probe = true;
    finding_words(finding, "reason", facts->words);
    StringList values = {0};
    FOR_EACH (value, given->values) {
        LIST_PUSH(arena, &values, text_format(arena, "%s=%s", value->name, value->text));
    }
    FOR_EACH (matrix, given->matrices) {
        finding_item(finding, "given", "%s", matrix_text(arena, matrix));
    }
    finding_items(finding, "given", given->tensors);
    if (values.count) {
        finding_item(finding, "given", "%s", text_join(arena, values, ", "));
    }
    return finding;
}

static Finding *broken_rule(Arena *arena, const LibraryCallFacts *facts, const char *cause, const char *what,
                            const char *fix) {
    Finding *finding = about_call(arena, facts, CODE_BAD_ARGUMENT, cause,
                                  text_format(arena, "%s was given %s", facts->call.function, what));
    finding->is_a_mistake = true;
    finding_fix(finding, "%s", fix);
    return finding;
}

static Finding *bad_value(Arena *arena, const LibraryCallFacts *facts, const GivenValue *value) {
    const char *shown = text_format(arena, "%s=%s", value->name, value->text);
    bool is_blas = facts->call.api == API_CUBLAS;
    if (text_matches("m n[xyz] n k c h w dims batch batchCount", value->name) && value->value < !is_blas) {
        return broken_rule(arena, facts, value->name,
                           text_format(arena, "%s, but a size must be %s", shown, is_blas ? "0 or more" : "1 or more"),
                           value->value ? "correct the size; if an int overflowed, work in smaller pieces"
                                        : "leave the call out when its input is empty");
    }
    if (text_matches("trans trans[ab]", value->name) && (uint64_t)value->value > LAST_OPERATION) {
        return broken_rule(arena, facts, value->name, text_format(arena, "%s, which is no operation", shown),
                           "give CUBLAS_OP_N, CUBLAS_OP_T or CUBLAS_OP_C, and not a letter");
    }
    if (facts->call.api == API_CUFFT && strcmp(value->name, "rank") == 0 &&
        (value->value < 1 || value->value > MOST_FFT_DIMENSIONS)) {
        return broken_rule(arena, facts, value->name, text_format(arena, "%s, but it takes 1 to 3", shown),
                           "transform at most three dimensions at a time");
    }
    return NULL;
}

/* Of the classic products, in which the sizes are those after the operation. */
static GivenMatrix matrix_by_sizes(const Given *given, char name, const char *rows, const char *columns) {
    char lower = (char)(name - 'A' + 'a');
    bool is_transposed = number_or(given, (char[]){'t', 'r', 'a', 'n', 's', lower, 0}, 0);
    return (GivenMatrix){name,
                         number_or(given, is_transposed ? columns : rows, 0),
                         number_or(given, is_transposed ? rows : columns, 0),
                         number_or(given, (char[]){'l', 'd', lower, 0}, INT64_MAX / 2 + 1),
                         number_or(given, (char[]){name, 't', 'y', 'p', 'e', 0}, -1),
                         1,
                         is_transposed,
                         false};
}

static Finding *bad_matrix(Arena *arena, const LibraryCallFacts *facts, GivenMatrix matrix, bool is_classic) {
    const char *leading = text_format(arena, "ld%c", matrix.name - 'A' + 'a');
    int64_t least = MAX(matrix.is_row_major ? matrix.columns : matrix.rows, 1);
    if (matrix.leading < least && status_blame(API_CUBLAS, facts->call.result) == BLAMES_ARGUMENTS) {
        return broken_rule(
            arena, facts, leading,
            text_format(arena, "%s=%" PRId64 ", but it must be at least %" PRId64 ", the %s of %c as it is stored",
                        leading, matrix.leading, least, matrix.is_row_major ? "columns" : "rows", matrix.name),
            matrix.is_row_major
                ? "give the distance from one row to the next, in elements"
                : "give the distance from one column to the next, in elements; cuBLAS stores by columns, "
                  "so it sees a row-major matrix as its transpose");
    }
    if (is_classic && matrix.type == DATA_TYPE_INT8 && matrix.name != 'C' && matrix.leading % INT8_ALIGNMENT) {
        return broken_rule(
            arena, facts, leading,
            text_format(arena, "%s=%" PRId64 ", but with int8 it must be a multiple of 4", leading, matrix.leading),
            "pad the matrices to multiples of 4");
    }
    return NULL;
}

static Finding *unequal_sizes(Arena *arena, const LibraryCallFacts *facts) {
    const GivenMatrix *a = &facts->given.matrices.items[0];
    const GivenMatrix *b = a + 1;
    int64_t columns = a->is_transposed ? a->rows : a->columns;
    int64_t rows = b->is_transposed ? b->columns : b->rows;
    return columns == rows
               ? NULL
               : broken_rule(arena, facts, "sizes",
                             text_format(arena, "an A of %" PRId64 " columns to multiply by a B of %" PRId64 " rows",
                                         columns, rows),
                             "give each layout's size as it is stored, before it is transposed");
}

Finding *rule_bad_argument(Arena *arena, const LibraryCallFacts *facts) {
    const Given *given = &facts->given;
    StatusBlame blame = status_blame(facts->call.api, facts->call.result);
    Finding *finding = NULL;
    if (blame != BLAMES_ARGUMENTS && blame != BLAMES_SUPPORT) {
        return NULL;
    }
    for (size_t i = 0; i < given->values.count && !finding; i++) {
        finding = bad_value(arena, facts, &given->values.items[i]);
    }
    GivenMatrix classic[] = {matrix_by_sizes(given, 'A', "m", "k"), matrix_by_sizes(given, 'B', "k", "n"),
                             matrix_by_sizes(given, 'C', "m", "n")};
    for (size_t i = 0; i < COUNT_OF(classic) && !finding; i++) {
        finding = bad_matrix(arena, facts, classic[i], true);
    }
    for (size_t i = 0; i < given->matrices.count && !finding; i++) {
        finding = bad_matrix(arena, facts, given->matrices.items[i], false);
    }
    bool has_both = given->matrices.count >= 2 && given->matrices.items[1].name == 'B';
    return finding || !has_both ? finding : unequal_sizes(arena, facts);
}

static bool is_of_eight_bits(Arena *arena, const Given *given) {
    int64_t type = given->matrices.count ? given->matrices.items->type : number_or(given, "Atype", -1);
    return text_matches("int8 fp8*", constant_text(arena, "type", type));
}

static const char *advice_for(Arena *arena, const LibraryCallFacts *facts, StatusBlame blame) {
    if (facts->call.api == API_NVJITLINK) {
        bool is_too_old =
            facts->words && (strstr(facts->words, "Unsupported .version") || strstr(facts->words, "OUTDATED_LIBRARY") ||
                             strstr(facts->words, "newer than"));
        return is_too_old ? "use an nvJitLink that is no older than the compiler that made this code"
                          : "correct the code or the option that the reason names";
    }
    switch (blame) {
    case BLAMES_SUPPORT:
        if (facts->call.api == API_CUBLAS && is_of_eight_bits(arena, &facts->given)) {
            return "with 8-bit types, transpose A and not B, make every size and leading dimension a multiple of 16, "
                   "and check that the output's type goes with them";
        }
        return number_or(&facts->given, "Atype", 0) != number_or(&facts->given, "Btype", 0)
                   ? "give A and B the same type"
                   : "try a more common type, contiguous data or smaller sizes";
    case BLAMES_MEMORY:
        return "work in smaller pieces, or free memory first";
    case BLAMES_ARGUMENTS:
        return facts->words ? "correct what the reason names"
                            : "check those values, and that no pointer or handle is null";
    default:
        return NULL;
    }
}

Finding *rule_library_refused(Arena *arena, const LibraryCallFacts *facts) {
    static const char *const complaints[] = {[BLAMES_NOTHING] = "failed in",
                                             [BLAMES_ARGUMENTS] = "refused the arguments of",
                                             [BLAMES_SUPPORT] = "does not support what was asked of",
                                             [BLAMES_MEMORY] = "could not get the memory for"};
    const Given *given = &facts->given;
    FailedCall call = facts->call;
    StatusBlame blame = status_blame(call.api, call.result);
    /* Calls fail inside a library as it looks around, and tell nothing if it has a complaint of its own. */
    const char *inner = NULL;
    if (blame == BLAMES_NOTHING && facts->inner.function) {
        inner = text_format(arena, "inside it, %s returned %d (%s)%s%s", facts->inner.function, facts->inner.result,
                            facts->inner.meaning ? facts->inner.meaning : "unknown", facts->inner_words ? ": " : "",
                            facts->inner_words ? facts->inner_words : "");
    }
    bool has_shapes = given->values.count || given->matrices.count || given->tensors.count;
    if (call.api == API_NCCL || (!has_shapes && !facts->words)) {
        return rule_unexplained(arena, call, facts->words ? facts->words : inner);
    }
    Finding *finding = about_call(
        arena, facts, CODE_LIBRARY_REFUSED, text_format(arena, "%d", call.result),
        text_format(arena, "%s %s %s", api_name(call.api), complaints[blame], call_name(arena, call.function)));
    /* Programs fall back on another type, or make room and ask again. */
    finding->when = blame == BLAMES_SUPPORT || blame == BLAMES_MEMORY ? WHEN_PROGRAM_NOTICES : WHEN_WORK_FAILS;
    finding_words(finding, "cuda", inner);
    if (blame == BLAMES_MEMORY && facts->total) {
        finding_fact(finding, "memory", "%s free of %s", text_size(arena, facts->free), text_size(arena, facts->total));
    }
    if (call.api == API_NVJITLINK) {
        finding_text(finding, "file", facts->file);
    }
    const char *advice = advice_for(arena, facts, blame);
    if (advice) {
        finding_fix(finding, "%s", advice);
    }
    return finding;
}
